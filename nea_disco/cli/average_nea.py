"""Average the test QWK (quadratic weighted kappa) of runs of train-nea: over folds, and then over prompts."""

import argparse

from nea_disco.cli.options import Flags, say


def add_arguments(add: Flags) -> None:
    add("runs DIR", "a run's folder, or a folder with runs anywhere below it", nargs="+")


def run(args: argparse.Namespace) -> None:
    from nea_disco.compat.nea.average import mean_table

    say(*mean_table(args.runs).lines())
