"""Score essays with a trained scorer."""

import argparse
import io
import sys

from nea_disco.cli.options import ESSAYS_HELP, check_output, names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("essays", metavar="ESSAYS", help=ESSAYS_HELP)
    add("--model", required=True, metavar="FILE", help="a scorer.h5 from train-scorer")
    add("--keep", type=names, default=(), metavar="COL,...", help="columns of ESSAYS to copy into the output")
    add("--out", metavar="FILE", help="the CSV file to write (default: standard output)")


def run(args: argparse.Namespace) -> None:
    from nea_disco.api import Scorer
    from nea_disco.corpus.essays import read_essays
    from nea_disco.corpus.tables import print_table, write_table

    essays = read_essays(args.essays)
    kept = [essays.table.column(name, advice="Check --keep.") for name in args.keep]
    check_output(args.out, args.essays, args.model)
    scorer = Scorer.load(args.model)
    prompts = essays.prompts(f"{args.model} was trained with prompts, and") if scorer.needs_prompts else None
    scores = scorer.score(essays.texts, prompts)
    header = ["essay_id", *scores.columns]
    for name in args.keep:
        while name.casefold() in map(str.casefold, header):
            name += "_input"
        header.append(name)
    rows = zip(essays.ids, *(scores[name] for name in scores.columns), *kept, strict=True)
    if args.out:
        write_table(args.out, header, rows)
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        print_table(sys.stdout, header, rows)
