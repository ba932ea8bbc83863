"""Pre-train an encoder on unscored essays, by teaching it to tell real essays from shuffled copies."""

import argparse

from nea_disco.cli import options, reading
from nea_disco.cli.outputs import training_run
from nea_disco.config import KINDS, PRETRAIN_PRESETS
from nea_disco.experiments.settings import pretrain_config
from nea_disco.pretrained import named_encoder
from nea_disco.progress import log


def add_arguments(add: options.Flags) -> None:
    add("essays ESSAYS", f"one or more files of essays; each is {reading.ESSAYS_HELP}", nargs="+")
    usual = ",".join(PRETRAIN_PRESETS["default"].shuffles) + "; another --preset has its own"
    kinds = options.some_of(KINDS, "a kind of shuffle")
    add("--shuffle KIND,...", f"how to shuffle the copies; any of {', '.join(KINDS)} (default: {usual})", type=kinds)
    add("--kind-head", "also train the encoder to tell which kind of shuffle a copy has had")
    add(
        "--target ESSAYS", "add a second stage of pre-training on these essays, which should be like those to be scored"
    )
    add("--exclude ESSAYS", "leave out these essays, such as a test set; may be repeated", action="append", default=[])
    add("--encoder FILE|shipped", "continue training this encoder.h5, or the shipped one (default: start a new one)")
    options.add_original(add)
    indicators = 'the words and phrases, such as "however", that the indicator and clause shuffles look for'
    add("--indicators FILE", f"{indicators}, one on each line (default: the built-in list)")
    reading.add_reading_arguments(add, joins=False, skip_help=reading.LEAVE_OUT_HELP, splits=True)
    options.add_training_arguments(add, PRETRAIN_PRESETS)


def run(args: argparse.Namespace) -> None:
    encoder = named_encoder(args.encoder, args.original)
    settings = pretrain_config(
        args.preset,
        shuffles=args.shuffle,
        kind_head=args.kind_head,
        start=encoder,
        new=options.new_encoder_of(args),
        schedule=options.schedule_flags(args),
    )
    if args.indicators and not {"indicator", "clause"} & set(settings.shuffles):
        log.warning("--indicators has no use unless --shuffle includes indicator or clause.")

    from nea_disco.experiments.pretraining import PretrainFiles, pretrain
    from nea_disco.io.output.run_folder import REPORT
    from nea_disco.report.runs import order_table

    paths = args.essays, args.target, args.exclude, encoder, args.embeddings, args.indicators
    files = PretrainFiles(*paths, reading.layout_of(args), args.skip_bad_rows)
    with training_run(args) as folder:
        report = pretrain(files, settings, folder, args.seed)
    if report:
        options.say(*order_table(report).captioned_lines())
        log.info(f"Wrote {folder.folder / 'encoder.h5'} and {folder.folder / REPORT}")
