"""Split the ASAP corpus into the training, development and test files of NEA's folds, for train-nea."""

import argparse
from pathlib import Path

from nea_disco.cli.options import Flags
from nea_disco.cli.outputs import out_folder
from nea_disco.errors import InputError
from nea_disco.progress import log


def add_arguments(add: Flags) -> None:
    add("essays FILE", "ASAP's file of essays, training_set_rel3.tsv")
    add("--folds DIR", "NEA's data folder, with the ids in files such as fold_0/train_ids.txt", required=True)
    add("--out DIR", "the folder for files such as fold_0/train.tsv; may be the same as --folds", required=True)


def run(args: argparse.Namespace) -> None:
    from nea_disco.compat.nea.files import nea_table
    from nea_disco.io.labels.folds import PARTS, all_ids, read_folds
    from nea_disco.io.output.files import write_bytes
    from nea_disco.io.problems import STRICT
    from nea_disco.io.tables.joins import id_key

    folds = read_folds(args.folds)
    table = nea_table(args.essays)
    if not all(fold.dev for fold in folds.values()):
        raise InputError(f"{args.folds}: a fold has no development essays. Give NEA's folder of folds.")
    for row, fault in table.faults.items():
        STRICT.bad(table.place(row), "", fault)
    ids = [id_key(cell) for cell in table.cells(0)]
    if all_ids(folds).isdisjoint(ids):
        raise InputError(f"{args.folds}: none of these ids is in the first column of {table.path}.")
    for lone, said in ((all_ids(folds) - set(ids), "have no essay"), (set(ids) - all_ids(folds), "are in no fold")):
        if lone:
            log.warning(f"{len(lone):,} ids {said}, and are left out: {', '.join(sorted(lone)[:20])}.")
    # With no quoting, a cell can hold neither tabs nor line breaks.
    spaces = str.maketrans("\t\r\n", "   ")
    header, *lines = ("\t".join(cell.translate(spaces) for cell in row) + "\n" for row in [table.header, *table.rows])
    parts = {
        f"fold_{number}/{part}.tsv": [line for name, line in zip(ids, lines, strict=True) if name in wanted]
        for number, fold in folds.items()
        for part, wanted in zip(PARTS, fold.parts, strict=True)
    }
    with out_folder(args, []).writing() as staging:
        for name, chosen in parts.items():
            write_bytes(staging / name, "".join([header, *chosen]).encode(errors="replace"))
    for name, chosen in parts.items():
        log.info(f"Wrote {len(chosen):,} essays to {Path(args.out, name)}")
