"""Rerun Table 1 of Mim et al. 2019: does pre-training on shuffled essays improve their scoring?"""

import argparse
from pathlib import Path

from nea_disco.cli import options
from nea_disco.progress import log
from nea_disco.reproduction.rows import ROWS, TRAITS, Folders

_CORPORA = (
    "a folder with vectors/zou2013_50d, indicators/paper_847, asap/persuasive_traits, and persuade/essays, "
    "effectiveness, splits and prompts, each with any suffix that we read"
)
_ICLE = (
    "use the paper's own corpus. In place of asap/ and persuade/, the folder then holds icle/essays, icle/prompts, "
    "the two traits' Scores.txt and Folds.txt in icle/, and any other corpora in unscored/"
)


def add_arguments(add: options.Flags) -> None:
    add("corpora CORPORA", _CORPORA)
    add("--out DIR", "the folder for all the runs, and for the report on those that have finished", required=True)
    add("--icle", _ICLE)
    part = add.group("what to run now; with --resume, a later call can add more")
    part(
        "--rows ROW,...",
        f"of {', '.join(ROWS)} (default: all)",
        type=options.some_of(ROWS, "a row"),
        default=list(ROWS),
    )
    part("--trait", "only this one (default: both)", choices=TRAITS)
    part("--seeds N", "train the scorers on the same folds with N seeds", type=options.whole(1, 1000), default=1)
    part("--curve N,...", "also train them on only so many essays", type=options.sizes, default=[])
    whole = add.group("the whole study")
    whole("--sample N", "the scored essays of each trait (default: 1,000, or all of ICLE's)", type=options.whole(10))
    whole("--epochs N", "the most epochs in each of the paper's stages (default: 100)", type=options.whole(1))
    whole("--tune", "choose the dropout and gradient norm of its scorers from the paper's 12 pairs")
    options.add_run_arguments(whole, has_seed=False)


def run(args: argparse.Namespace) -> None:
    from nea_disco.reproduction.corpora import icle_corpora, open_corpora

    corpora = (icle_corpora if args.icle else open_corpora)(Path(args.corpora), args.sample)

    from nea_disco.reproduction.study import Settings, Study

    folders = Folders(Path(args.out))
    study = Study(corpora, Settings(args.icle, args.sample, args.epochs, args.tune), folders, args.precision)
    study.begin(args.resume, args.overwrite)
    study.run([args.trait] if args.trait else TRAITS, args.rows, args.seeds, args.curve)

    from nea_disco.io.output.run_folder import REPORT
    from nea_disco.reproduction.report import write_report

    for table in write_report(folders, corpora.targets):
        options.say(*table.captioned_lines())
    log.info(f"Wrote {folders.out / REPORT}")
