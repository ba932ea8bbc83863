"""Average the test QWK of runs of train-nea: over each prompt's folds, and then over the prompts."""

import argparse

from nea_disco.cli.printing import print_columns


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", metavar="DIR", help="a run's folder, or a folder with runs anywhere below it"
    )


def run(args: argparse.Namespace) -> None:
    from nea_disco.compat.nea.average import mean_table

    print_columns(mean_table(args.runs))
