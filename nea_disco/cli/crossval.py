"""Compare ways of training a scorer with each other and with three baselines, by cross-validation."""

import argparse
import re

from nea_disco.cli import reading, systems
from nea_disco.cli.options import Flags, say, sizes, whole
from nea_disco.cli.outputs import training_run


def _folds(text: str) -> int | str:
    return int(whole(2)(text)) if re.fullmatch(r"-?[0-9]+", text) else text


def add_arguments(add: Flags) -> None:
    add("essays ESSAYS", f"one or more files of scored essays; each is {reading.ESSAYS_HELP}", nargs="+")
    folds = f'K random folds; "prompt" to hold out one prompt at a time; or {reading.FOLDS_HELP}'
    add("--folds K|prompt|FILE|DIR", folds, type=_folds, default=5)
    add("--seeds N", "train N times on the same folds, each time with another seed", type=whole(1, 1000), default=1)
    add("--curve N,...", "also train on each of these numbers of essays, for a learning curve", type=sizes, default=[])
    add("--against SYSTEM", 'the system or baseline that the others are tested against (default: "TF-IDF ridge")')
    add("--lead SYSTEM", "the system that gets the verdict (default: the best on development essays)")
    add("--fit-all", "end by training the --lead system on all the essays, and save it as scorer.h5")
    add = add.group("systems, the ways of training to compare")
    systems.add_system_arguments(add, repeatable=True)
    system = "a system's name and its flags without their dashes, such as frozen:encoder=FILE,freeze-encoder"
    add("--system NAME:SETTING,...", f"{system}; may be repeated", action="append", default=[])
    add("--systems FILE", "a TOML file with a table of such settings for each system")
    grid = "values to choose among on development essays, such as dropout=0.3,0.5; may be repeated"
    add("--grid SETTING=VALUE,...", grid, action="append", default=[])
    systems.add_scorer_groups(add)


def run(args: argparse.Namespace) -> int:
    grids = systems.systems_of(args)
    rubric = reading.rubric_of(args, args.score)

    from nea_disco.cli.printing import exit_status, print_figures
    from nea_disco.experiments.crossval import CrossvalJob, crossval
    from nea_disco.report.summaries import curve_table

    source = args.essays, rubric, reading.layout_of(args, rubric.columns), args.skip_bad_rows
    job = CrossvalJob(*source, args.folds, args.seeds, args.curve, args.lead, args.fit_all, reading.report_of(args))
    with training_run(args) as folder:
        found = crossval(job, grids, folder, args.seed)
    if found:
        if args.curve:
            say(*curve_table(found).lines(), "")
        print_figures(found, "held-out essay", folder.folder, *(["scorer.h5"] if args.fit_all else []))
    return exit_status(found, folder.folder, args.require_pass and folder.cluster.is_chief)
