"""The error of a ridge head on encoders that were pre-trained for more and more epochs, as a table and a plot."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.ablation import NO_ATTACKS, ellipse_errors
from benchmarks.commands import parser_for_corpora
from nea_disco.cli.process import tune_process


def main() -> None:
    parser = parser_for_corpora(__doc__)
    parser.add_argument("encoders", nargs="+", metavar="EPOCHS=FILE")
    parser.add_argument("--plot", type=Path, required=True, help="the image to write")
    args = parser.parse_args()
    tune_process()
    named = {int(epochs): path for epochs, path in (given.split("=", 1) for given in args.encoders)}
    table = pd.concat(ellipse_errors(args.corpora, {str(epochs): NO_ATTACKS}, path) for epochs, path in named.items())
    print(table.round(4).to_string())
    figure = Figure((6, 3), layout="constrained")
    axes = figure.subplots()
    for (name, errors), marker in zip(table.items(), "os", strict=True):
        axes.plot(list(named), errors, marker=marker, label=name)
    axes.set(xlabel="Epochs of pre-training", ylabel="MSE ÷ the raters' variance", xticks=list(named))
    axes.legend()
    figure.savefig(args.plot)


if __name__ == "__main__":
    main()
