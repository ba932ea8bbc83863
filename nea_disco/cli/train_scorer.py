"""Train a scorer on essays that raters have scored."""

import argparse

from nea_disco.cli import reading, systems
from nea_disco.cli.options import Flags, whole
from nea_disco.cli.outputs import training_run


def add_arguments(add: Flags) -> None:
    add("essays ESSAYS", f"one or more files of scored essays; each is {reading.ESSAYS_HELP}", nargs="+")
    systems.add_system_arguments(add)
    add(
        "--dev ESSAYS",
        "essays that calibrate the scorer and choose the best epoch, and are not trained on (default: use ESSAYS)",
    )
    add("--test ESSAYS", "test essays, on which the report measures the scorer and three baselines")
    add("--folds FILE|DIR", reading.FOLDS_HELP)
    add("--fold N", "with --folds, the fold to test on", type=whole(0))
    systems.add_scorer_groups(add)


def run(args: argparse.Namespace) -> int:
    system = systems.system_of(args)
    rubric = reading.rubric_of(args, args.score)

    from nea_disco.cli.printing import exit_status, print_figures
    from nea_disco.experiments.scoring import ScorerJob, train_scorer

    source = args.essays, rubric, reading.layout_of(args, rubric.columns), args.skip_bad_rows
    job = ScorerJob(*source, args.dev, args.test, args.folds, args.fold, reading.report_of(args))
    with training_run(args) as folder:
        found = train_scorer(job, system, folder, args.seed)
    if found:
        is_tested = args.test or args.folds
        which = "test essay" if is_tested else "held-out essay"
        print_figures(found, which, folder.folder, "scorer.h5")
    return exit_status(found, folder.folder, args.require_pass and folder.cluster.is_chief)
