"""Train a scorer on scored essays."""

import argparse
from dataclasses import replace

from nea_disco.cli.options import add_training_arguments, number, print_columns, with_schedule_flags
from nea_disco.cli.reading import (
    ESSAYS_HELP,
    LEAVE_OUT_HELP,
    add_reading_arguments,
    add_rubric_arguments,
    layout_of,
    rubric_of,
)
from nea_disco.errors import NeaDiscoError
from nea_disco.progress import log
from nea_disco.settings import SCORER_PRESETS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("essays", metavar="ESSAYS", help=ESSAYS_HELP)
    add("--encoder", default="none", metavar="FILE|none", help="an encoder.h5 from pretrain (default: none)")
    add("--freeze-encoder", action="store_true", help="train only the head and the branches")
    add("--pfe", action="store_true", help="add the paragraph-function branch")
    add("--prompt-encoder", action="store_true", help="add the prompt branch; needs each essay's prompt")
    add(
        "--hidden-units",
        type=number(int, 0, 1e5, "a whole number, 0 or more"),
        metavar="N",
        help=f"with --preset paper, the size of z; 0 for none (default: {SCORER_PRESETS['paper'].head.hidden_units})",
    )
    add("--dev", metavar="ESSAYS", help="essays for early stopping (default: a part of the training essays)")
    add("--test", metavar="ESSAYS", help="essays on which to measure the scorer and three baselines")
    add("--fold", type=number(int, 0, 1e6, "a fold's number"), metavar="N", help="with --folds, the fold to test on")
    add_rubric_arguments(parser, required=True)
    add_reading_arguments(parser, joins=True, skip_help=LEAVE_OUT_HELP)
    add_training_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from nea_disco.training.scored import ScorerJob

    settings = with_schedule_flags(SCORER_PRESETS[args.preset], args)
    if args.hidden_units is not None:
        if args.hidden_units and not settings.head.sigmoid:
            raise NeaDiscoError("--hidden-units needs --preset paper: the default head is linear, to start from ridge.")
        settings = replace(settings, head=replace(settings.head, hidden_units=args.hidden_units))
    rubric = rubric_of(args)
    job = ScorerJob(
        args.essays,
        rubric,
        layout_of(args, rubric.columns),
        args.skip_bad_rows,
        folds=args.folds,
        fold=args.fold,
        dev=args.dev,
        test=args.test,
        encoder=None if args.encoder == "none" else args.encoder,
        embeddings=args.embeddings,
        freeze_encoder=args.freeze_encoder,
        pfe=args.pfe,
        prompt_encoder=args.prompt_encoder,
    )

    from nea_disco.training.run import Run
    from nea_disco.training.scoring import train_scorer

    with Run(args.out, args.resume, args.overwrite) as folder:
        report = train_scorer(job, settings, folder, args.seed)
    if not report:
        return
    which = "test essays" if args.test or args.folds else "development essays, which chose the epoch"
    print(f"On {report['essays']:,} {which}:")
    print_columns(
        ("trait", "system", "MSE", "QWK"),
        [
            (trait, name, row["mse"], row["qwk"])
            for trait, systems in report["traits"].items()
            for name, row in systems.items()
        ],
    )
    log.info(f"Wrote {folder.folder / 'scorer.h5'}")
