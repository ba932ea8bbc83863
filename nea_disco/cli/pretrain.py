"""Pre-train an encoder on unscored essays."""

import argparse
from dataclasses import replace

from nea_disco.cli.options import add_original, add_training_arguments, encoder_of, names, with_schedule_flags
from nea_disco.cli.printing import print_captioned
from nea_disco.cli.reading import (
    ESSAYS_HELP,
    LEAVE_OUT_HELP,
    add_reading_arguments,
    layout_of,
)
from nea_disco.config import KINDS, PRETRAIN_PRESETS
from nea_disco.pretrained import named_encoder
from nea_disco.progress import log


def _kinds(text: str) -> tuple[str, ...]:
    kinds = names(text)
    for kind in kinds:
        if kind not in KINDS:
            raise argparse.ArgumentTypeError(f'"{kind}" is not a kind of shuffle; choose from {", ".join(KINDS)}')
    return kinds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    default_kinds = ",".join(PRETRAIN_PRESETS["default"].shuffles)
    add("essays", nargs="+", metavar="ESSAYS", help=ESSAYS_HELP)
    add("--shuffle", type=_kinds, metavar="KIND,...", help=f"from {', '.join(KINDS)} (default: {default_kinds})")
    add("--kind-head", action="store_true", help="also learn to tell the kinds of shuffle apart")
    add("--target", metavar="ESSAYS", help="essays like those to be scored, for a second stage; no score is read")
    add("--exclude", action="append", default=[], metavar="ESSAYS", help="leave out these essays; may be repeated")
    add("--encoder", metavar="FILE|shipped", help="go on from this encoder.h5 (default: start from nothing)")
    add_original(add)
    add("--indicators", metavar="FILE", help="discourse indicators, one a line (default: the built-in list)")
    add_reading_arguments(parser, joins=False, skip_help=LEAVE_OUT_HELP)
    add_training_arguments(parser, PRETRAIN_PRESETS)


def run(args: argparse.Namespace) -> None:
    settings = with_schedule_flags(PRETRAIN_PRESETS[args.preset], args)
    settings = replace(settings, shuffles=args.shuffle or settings.shuffles, kind_head=args.kind_head)
    if args.indicators and not {"indicator", "clause"} & set(settings.shuffles):
        log.warning("--indicators has no use unless --shuffle includes indicator or clause.")

    from nea_disco.report.page import REPORT
    from nea_disco.report.runs import order_table
    from nea_disco.training.pretraining import PretrainFiles, pretrain
    from nea_disco.training.run import Run

    files = PretrainFiles(
        args.essays,
        args.target,
        args.exclude,
        encoder_of(args, named_encoder(args.encoder)),
        args.embeddings,
        args.indicators,
        layout_of(args),
        args.skip_bad_rows,
    )
    with Run(args.out, args.resume, args.overwrite) as folder:
        report = pretrain(files, settings, folder, args.seed)
    if not report:
        return
    print_captioned(order_table(report))
    log.info(f"Wrote {folder.folder / 'encoder.h5'} and {folder.folder / REPORT}")
