"""Rerun Table 1 of Mim et al. (2019), which asks whether pre-training on shuffled essays improves their scoring."""

import argparse
from pathlib import Path

from nea_disco.cli import options
from nea_disco.progress import log
from nea_disco.reproduction.rows import ROWS, TRAITS, Folders

_CORPORA = (
    "the folder of corpora, which holds vectors/zou2013_50d, indicators/paper_847, asap/persuasive_traits, "
    "persuade/essays, persuade/effectiveness, persuade/splits and persuade/prompts, each with the suffix of its "
    "format. docs/reproducing.md says where to get them"
)
_ICLE = (
    "use ICLE, the paper's own corpus. In place of asap/ and persuade/, the folder then holds icle/essays, "
    "icle/prompts, each trait's files of scores and folds in icle/, and any unscored corpora in unscored/"
)
_ROWS = (
    "the rows of the table to run (default: all). none is the paper's scorer without pre-training; paragraph, "
    "sentence and indicator pre-train it on that shuffle; +second after one of those, as in paragraph+second, adds "
    "the second stage; ours is the default recipe of train-scorer; and ours-none is that recipe without pre-training"
)


def add_arguments(add: options.Flags) -> None:
    add("corpora CORPORA", _CORPORA)
    add("--out DIR", "the folder for the study's runs and its report", required=True)
    add("--icle", _ICLE)
    part = add.group("what to run now (a later command with --resume can add more)")
    part("--rows ROW,...", _ROWS, type=options.some_of(ROWS, "a row"), default=list(ROWS))
    part("--trait", "run only this trait (default: both)", choices=TRAITS)
    part("--seeds N", "train each scorer N times, on the same folds", type=options.whole(1, 1000), default=1)
    part("--curve N,...", "also train each scorer on only N scored essays", type=options.sizes, default=[])
    whole = add.group("settings for the whole study")
    sample = "the number of scored essays for each trait (default: 1,000, or all of ICLE's)"
    whole("--sample N", sample, type=options.whole(10))
    whole("--epochs N", "stop each of the paper's stages after at most N epochs (default: 100)", type=options.whole(1))
    whole("--tune", "try the paper's 12 pairs of dropout rate and gradient norm, which takes 12 times as long")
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
