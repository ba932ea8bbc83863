"""Show how a file of essays is read, and which of its rows would stop training."""

import argparse

from nea_disco.cli import reading
from nea_disco.cli.options import Flags, say
from nea_disco.errors import InputError

_MOST_LISTED = 20


def add_arguments(add: Flags) -> None:
    add("essays ESSAYS", reading.ESSAYS_HELP)
    add("--folds FILE|DIR", reading.FOLDS_HELP)
    reading.add_rubric_arguments(add)
    reading.add_reading_arguments(add, joins=True, splits=True)


def run(args: argparse.Namespace) -> None:
    from nea_disco.io.essays import read_essays
    from nea_disco.io.problems import Problems
    from nea_disco.report.check import summary

    rubric = reading.rubric_of(args, args.score) if args.score else None
    problems = Problems(skip=True)
    essays = read_essays(args.essays, reading.layout_of(args, rubric.columns if rubric else ()))
    facts = summary(essays, rubric, args.folds, problems)
    faults, unused = ([row for row in problems.left_out if row.is_fault == wanted] for wanted in (True, False))
    for title, rows in (("Problems", faults), ("Of no use in training", unused)):
        if rows or rows is faults:
            facts.append((title, f"{len(rows):,}" if rows else "none"))
            facts += [("", f"{row.place}: {row.reason}") for row in rows[:_MOST_LISTED]]
            facts += [("", f"and {len(rows) - _MOST_LISTED:,} more")] * (len(rows) > _MOST_LISTED)
    width = max(len(name) for name, _ in facts)
    say(*(f"{name:{width}}  {fact}" for name, fact in facts))
    if faults:
        raise InputError(f"{len(faults):,} rows would stop training. Fix them, or train with --skip-bad-rows.")
