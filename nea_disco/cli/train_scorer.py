"""Train a scorer on scored essays."""

import argparse

from nea_disco.cli.options import add_training_arguments, whole
from nea_disco.cli.printing import print_figures
from nea_disco.cli.reading import (
    ESSAYS_HELP,
    FOLDS_HELP,
    LEAVE_OUT_HELP,
    add_reading_arguments,
    add_report_arguments,
    add_rubric_arguments,
    layout_of,
    report_of,
    rubric_of,
)
from nea_disco.cli.systems import add_system_arguments, system_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("essays", metavar="ESSAYS", help=ESSAYS_HELP)
    add_system_arguments(add)
    add("--dev", metavar="ESSAYS", help="essays for early stopping (default: a part of the training essays)")
    add("--test", metavar="ESSAYS", help="essays on which to measure the scorer and three baselines")
    add("--folds", metavar="FILE|DIR", help=FOLDS_HELP)
    add("--fold", type=whole(0), metavar="N", help="with --folds, the fold to test on")
    add_rubric_arguments(parser, required=True)
    add_report_arguments(parser)
    add_reading_arguments(parser, joins=True, skip_help=LEAVE_OUT_HELP)
    add_training_arguments(parser)


def run(args: argparse.Namespace) -> None:
    system, rubric = system_of(args), rubric_of(args, args.score)

    from nea_disco.training.run import Run
    from nea_disco.training.scoring import ScorerJob, train_scorer

    reading = args.essays, rubric, layout_of(args, rubric.columns), args.skip_bad_rows
    job = ScorerJob(*reading, args.dev, args.test, args.folds, args.fold, report_of(args))
    with Run(args.out, args.resume, args.overwrite) as folder:
        found = train_scorer(job, system, folder, args.seed)
    if found:
        which = "test essays" if args.test or args.folds else "development essays, which chose the epoch"
        print_figures(found, which, folder.folder, "scorer.h5")
