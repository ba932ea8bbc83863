"""Show what is understood of a file of essays, and its problems."""

import argparse

from nea_disco.cli.printing import say
from nea_disco.cli.reading import (
    ESSAYS_HELP,
    FOLDS_HELP,
    add_reading_arguments,
    add_rubric_arguments,
    layout_of,
    rubric_of,
)
from nea_disco.errors import InputError

_MOST_LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("essays", metavar="ESSAYS", help=ESSAYS_HELP)
    parser.add_argument("--folds", metavar="FILE|DIR", help=FOLDS_HELP)
    add_rubric_arguments(parser, required=False)
    add_reading_arguments(parser, joins=True, skip_help=None)


def run(args: argparse.Namespace) -> None:
    from nea_disco.io.essays import read_essays
    from nea_disco.report.check import summary

    rubric = rubric_of(args, args.score) if args.score else None
    found = summary(read_essays(args.essays, layout_of(args, rubric.columns if rubric else ())), rubric, args.folds)
    left_out = found.problems.left_out
    faults, unused = ([row for row in left_out if row.is_fault == wanted] for wanted in (True, False))
    facts = found.facts
    for title, rows in (("Problems", faults), ("Of no use in training", unused)):
        if rows or rows is faults:
            facts.append((title, f"{len(rows):,}" if rows else "none"))
            facts += [("", f"{row.place}: {row.reason}") for row in rows[:_MOST_LISTED]]
            facts += [("", f"and {len(rows) - _MOST_LISTED:,} more")] * (len(rows) > _MOST_LISTED)
    width = max(len(name) for name, _ in facts)
    for name, fact in facts:
        say(f"{name:{width}}  {fact}")
    if faults:
        raise InputError(f"{len(faults):,} rows would stop training. Fix them, or train with --skip-bad-rows.")
