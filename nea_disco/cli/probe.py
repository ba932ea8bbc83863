"""Test what an encoder or a scorer knows of order, and how it stands up to tricks."""

import argparse
from pathlib import Path

from nea_disco.cli.options import add_original, add_seed, check_report_folder, names, whole
from nea_disco.cli.printing import print_captioned
from nea_disco.cli.reading import ESSAYS_HELP, add_reading_arguments, add_scale_arguments, layout_of, rubric_of
from nea_disco.pretrained import encoder_to_use, scorer_to_use, with_original
from nea_disco.progress import log


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, model = parser.add_argument, parser.add_mutually_exclusive_group()
    add("essays", metavar="ESSAYS", help=ESSAYS_HELP)
    model.add_argument("--model", metavar="FILE", help="a scorer.h5 (default: the shipped one)")
    model.add_argument("--encoder", metavar="FILE|shipped", help="an encoder.h5 from pretrain")
    add_original(add)
    add("--out", required=True, metavar="DIR", help="the folder for report.html, its tables and metrics.json")
    add("--ratings", metavar="TABLE", help="texts with people's ratings of their coherence, such as CoheSentia")
    add("--rating-column", default="coherence", metavar="COL", help="the column of those (default: %(default)s)")
    add(
        "--most-essays", type=whole(10), default=2000, metavar="N", help="a random sample's size (default: %(default)s)"
    )
    add_seed(add)
    add = parser.add_argument_group("scores").add_argument
    add("--score", type=names, metavar="COL,...", help="people's scores, to probe for (default: a scorer's traits)")
    add_scale_arguments(add)
    add_reading_arguments(parser, joins=True, skip_help="go on without rows that cannot be read; the report lists them")


def run(args: argparse.Namespace) -> None:
    folder, rubric = Path(args.out), rubric_of(args, args.score) if args.score else None
    check_report_folder(folder, args.essays, args.ratings)

    from nea_disco.inference import load_encoder, load_scorer, untrained
    from nea_disco.report import probes
    from nea_disco.report.page import REPORT
    from nea_disco.training.probing import ProbeJob, probe

    path = scorer_to_use(args.model) if args.encoder is None else encoder_to_use(args.encoder)
    job = ProbeJob(
        args.essays,
        path,
        args.most_essays,
        layout_of(args, rubric.columns if rubric else ()),
        args.skip_bad_rows,
        rubric,
        args.ratings,
        args.rating_column,
        args.seed,
    )
    model = load_scorer(path) if args.encoder is None else load_encoder(with_original(path, args.original))
    found = probe(job, model, untrained(model.model, args.seed), folder)
    if found["left_out"]:
        log.warning(f"{found['left_out']:,} rows are left out, as the report lists.")
    tables = [
        *probes.attack_tables(found),
        probes.order_table(found, "pairwise"),
        probes.planted_table(found["planted"]),
    ]
    for table in tables + ([probes.ratings_table(found["ratings"])] if found["ratings"] else []):
        print_captioned(table.without_lone_trait(), intervals=False)
    log.info(f"Wrote {folder / REPORT} and {folder / 'metrics.json'}")
