"""Compare ways of training a scorer with each other and with three baselines, by cross-validation."""

import argparse
import re

from nea_disco.cli.options import add_training_arguments, whole
from nea_disco.cli.printing import print_columns, print_figures, say
from nea_disco.cli.reading import (
    ESSAYS_HELP,
    LEAVE_OUT_HELP,
    add_reading_arguments,
    add_report_arguments,
    add_rubric_arguments,
    layout_of,
    report_of,
    rubric_of,
)
from nea_disco.cli.systems import add_system_arguments, systems_of


def _folds(text: str) -> int | str:
    return int(whole(2)(text)) if re.fullmatch(r"-?[0-9]+", text) else text


def _sizes(text: str) -> list[int]:
    return sorted({int(whole(3, 10**8)(part)) for part in text.split(",")})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("essays", metavar="ESSAYS", help=ESSAYS_HELP)
    add(
        "--folds",
        type=_folds,
        default=5,
        metavar="K|FILE|DIR|prompt",
        help="so many random folds, ICLE's file, NEA's folder, or one prompt left out at a time (default: %(default)s)",
    )
    add("--seeds", type=whole(1, 1000), default=1, metavar="N", help="train on the same folds with so many seeds")
    add("--curve", type=_sizes, default=[], metavar="N,...", help="also learn from only so many scored essays")
    add("--against", metavar="SYSTEM", help='the system that the others are tested against (default: "TF-IDF ridge")')
    add("--lead", metavar="SYSTEM", help="the system that the verdict is on (default: the best on development essays)")
    add("--fit-all", action="store_true", help="end by training that system on all the essays, as DIR/scorer.h5")
    add = parser.add_argument_group("systems").add_argument
    add_system_arguments(add, repeatable=True)
    add(
        "--system",
        action="append",
        default=[],
        metavar="NAME:SETTING,...",
        help="a system, such as frozen:encoder=FILE,freeze-encoder; may be repeated",
    )
    add("--systems", metavar="FILE", help="a TOML file with a table for each system")
    add(
        "--grid",
        action="append",
        default=[],
        metavar="SETTING=VALUE,...",
        help="values to choose among on development essays, such as dropout=0.3,0.5; may be repeated",
    )
    add_rubric_arguments(parser, required=True)
    add_report_arguments(parser)
    add_reading_arguments(parser, joins=True, skip_help=LEAVE_OUT_HELP)
    add_training_arguments(parser)


def run(args: argparse.Namespace) -> None:
    systems, rubric = systems_of(args), rubric_of(args, args.score)

    from nea_disco.report.summaries import curve_table
    from nea_disco.training.crossval import CrossvalJob, crossval
    from nea_disco.training.run import Run

    reading = args.essays, rubric, layout_of(args, rubric.columns), args.skip_bad_rows
    job = CrossvalJob(*reading, args.folds, args.seeds, args.curve, args.lead, args.fit_all, report_of(args))
    with Run(args.out, args.resume, args.overwrite) as folder:
        found = crossval(job, systems, folder, args.seed)
    if not found:
        return
    if args.curve:
        print_columns(curve_table(found))
        say("")
    print_figures(found, "held-out essays", folder.folder, *["scorer.h5"] * args.fit_all)
