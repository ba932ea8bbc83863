"""The two plots of docs/table1.md: a study's development losses, and what pre-training gains from few scores."""

import argparse
import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from nea_disco.config import DEFAULT_SEED
from nea_disco.evaluation.bootstrap import estimate_in
from nea_disco.reproduction.results import histories, is_finished
from nea_disco.reproduction.rows import NONE, OURS, ROWS, SHUFFLES, TRAITS, Folders

_BOTH_STAGES = "paragraph+second"


def _title(trait: str) -> str:
    return trait.replace("_", " ").title()


def losses(folders: Folders) -> Figure:
    figure = Figure((10, 3.2), layout="constrained")
    first, *scorers = figure.subplots(1, 1 + len(TRAITS))
    for shuffle, style in zip(SHUFFLES, ("-", "--", ":"), strict=True):
        folder = folders.first_stage(shuffle)
        if is_finished(folder):
            (epochs,) = histories(folder)
            first.plot(epochs.epoch, epochs.dev_loss, style, color="black", label=shuffle)
    first.set(title="First stage", xlabel="Epoch", ylabel="Development loss")
    first.legend()
    for axes, trait in zip(scorers, TRAITS, strict=True):
        for row, colour in ((NONE, "C0"), (_BOTH_STAGES, "C1")):
            for fold, fit in enumerate(histories(folders.scorers(trait, row, None, DEFAULT_SEED))):
                axes.plot(fit.epoch, fit.dev_loss, colour, linewidth=0.8, label=None if fold else ROWS[row].title)
        axes.set(title=f"{_title(trait)}, a line a fold", xlabel="Epoch")
    figure.legend(*scorers[0].get_legend_handles_labels(), loc="outside lower right", ncols=2)
    return figure


def gains(folders: Folders) -> Figure:
    figure = Figure((10, 3.4), layout="constrained")
    found = json.loads((folders.out / "metrics.json").read_bytes())
    for axes, trait in zip(figure.subplots(1, len(TRAITS)), TRAITS, strict=True):
        axes.axhline(0, color="grey", linewidth=1)
        for row, label, colour in ((_BOTH_STAGES, "The paper's recipe", "C1"), (OURS, "Ours", "C2")):
            points = [point for point in found["traits"][trait]["curve"] if point["system"] == ROWS[row].title]
            sizes = [point["scored_essays"] for point in points]
            values, lows, highs = np.array([estimate_in(point, "difference") for point in points], float).T
            axes.plot(sizes, values, "o-", color=colour, label=label)
            axes.fill_between(sizes, lows, highs, color=colour, alpha=0.15, linewidth=0)
        axes.set(title=_title(trait), xlabel="Scored essays", ylabel="Change in MSE", xscale="log")
        axes.set_xticks(sizes, map(str, sizes))
        axes.minorticks_off()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower right", ncols=2)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path, help="the folder that nea-disco reproduce wrote")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the images")
    args = parser.parse_args()
    for draw in (losses, gains):
        draw(Folders(args.study)).savefig(args.out / f"table1-{draw.__name__}.png")


if __name__ == "__main__":
    main()
