"""Average the test QWK (quadratic weighted kappa) of train-nea's runs, over the folds and then over the prompts."""

import argparse

from nea_disco.cli.options import Flags, say


def add_arguments(add: Flags) -> None:
    add("runs DIR", "a run's folder, or a folder that holds runs at any depth", nargs="+")


def run(args: argparse.Namespace) -> None:
    from nea_disco.compat.nea.average import mean_table

    say(*mean_table(args.runs).lines())
