"""Score essays with a trained scorer."""

import argparse
import io
import shutil
import sys
from collections.abc import Iterable
from itertools import chain
from tempfile import SpooledTemporaryFile

from nea_disco.cli.options import ESSAYS_HELP, add_precision, check_output, names, peeked
from nea_disco.progress import progress

_MOST_IN_MEMORY = 2**24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("essays", metavar="ESSAYS", help=ESSAYS_HELP)
    add("--model", required=True, metavar="FILE", help="a scorer.h5 from train-scorer")
    add("--keep", type=names, default=(), metavar="COL,...", help="columns of ESSAYS to copy into the output")
    add("--out", metavar="FILE", help="the CSV file to write (default: standard output)")
    add_precision(add)


def run(args: argparse.Namespace) -> None:
    from nea_disco.api import Scorer
    from nea_disco.corpus.essays import Essays, essay_parts
    from nea_disco.corpus.tables import print_table, write_table

    def kept(essays: Essays) -> list[list[str]]:
        return [essays.table.column(name, advice="Check --keep.") for name in args.keep]

    # A fault in the file's first part shows before the model takes its time to load.
    first, parts = peeked(essay_parts(args.essays))
    kept(first)
    check_output(args.out, args.essays, args.model)
    scorer = Scorer.load(args.model, precision=args.precision)
    header = ["essay_id", *scorer.traits, "flags"]
    for name in args.keep:
        while name.casefold() in map(str.casefold, header):
            name += "_input"
        header.append(name)

    def scored(essays: Essays) -> Iterable[Iterable[object]]:
        prompts = essays.prompts(f"{args.model} was trained with prompts, and") if scorer.needs_prompts else None
        scores = scorer.score(essays.texts, prompts)
        return zip(essays.ids, *(scores[name] for name in scores.columns), *kept(essays), strict=True)

    rows = progress(chain.from_iterable(map(scored, parts)), "Scored", unit="essay")
    if args.out:
        write_table(args.out, header, rows)
        return
    # Held back until the last row, so that a fault late in the file leaves no half of a table.
    with SpooledTemporaryFile(_MOST_IN_MEMORY, "w+", encoding="utf-8", newline="") as table:
        print_table(table, header, rows)
        table.seek(0)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        shutil.copyfileobj(table, sys.stdout)
