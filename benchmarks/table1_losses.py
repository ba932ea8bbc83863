"""The development losses of a study's paragraph encoder, and of its scorers with and without it, as one plot."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

from nea_disco.config import DEFAULT_SEED
from nea_disco.reproduction.results import histories
from nea_disco.reproduction.rows import NONE, ROWS, TRAITS, Folders


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path, help="the folder that nea-disco reproduce wrote")
    parser.add_argument("--plot", type=Path, required=True, help="the image to write")
    args = parser.parse_args()
    folders, figure = Folders(args.study), Figure((10, 3.2), layout="constrained")
    first, *scorers = figure.subplots(1, 1 + len(TRAITS))
    (epochs,) = histories(folders.first_stage("paragraph"))
    first.plot(epochs.epoch, epochs.dev_loss, color="black")
    first.set(title="First stage", xlabel="Epoch", ylabel="Development loss")
    for axes, trait in zip(scorers, TRAITS, strict=True):
        for row, colour in ((NONE, "C0"), ("paragraph+second", "C1")):
            for fold, fit in enumerate(histories(folders.scorers(trait, row, None, DEFAULT_SEED))):
                axes.plot(fit.epoch, fit.dev_loss, colour, linewidth=0.8, label=None if fold else ROWS[row].title)
        axes.set(title=f"{trait.replace('_', ' ').title()}, a line a fold", xlabel="Epoch")
    figure.legend(*scorers[0].get_legend_handles_labels(), loc="outside lower right", ncols=2)
    figure.savefig(args.plot)


if __name__ == "__main__":
    main()
