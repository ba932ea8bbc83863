"""The figure that is quoted for NEA: each prompt's mean test QWK over its folds, and the mean of those."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nea_disco.config import PathLike
from nea_disco.errors import InputError
from nea_disco.io.labels.scales import in_order
from nea_disco.io.output.run_folder import UNFINISHED, recorded_command, runs_below
from nea_disco.progress import log
from nea_disco.report.blocks import Cell, Table


def mean_table(folders: Sequence[PathLike]) -> Table:
    by_prompt: dict[str, list[float]] = defaultdict(list)
    recipes = set()
    for run in dict.fromkeys(run for folder in folders for run in _runs(Path(folder))):
        recipe, kappas = _read(run)
        recipes.add(recipe)
        for prompt, kappa in kappas.items():
            by_prompt[prompt].append(kappa)
    if len(recipes) > 1:
        log.warning(f"these runs have {len(recipes)} different sets of flags, apart from their files and seeds.")
    if len(set(map(len, by_prompt.values()))) > 1:
        log.warning("some prompts have more runs than others. Each prompt still counts once in the mean.")
    rows: list[list[Cell]] = []
    for prompt in in_order(by_prompt):
        qwks = by_prompt[prompt]
        spread: Cell = _defined(np.std(qwks, ddof=1)) if len(qwks) > 1 else ""
        rows.append([prompt, len(qwks), _defined(np.mean(qwks)), spread])
    rows.append(["mean", "", _defined(np.mean([np.mean(qwks) for qwks in by_prompt.values()])), ""])
    return Table("nea", "", ("Prompt", "Runs", "Test QWK", "SD over runs"), rows).without_blank_columns()


def _defined(value: np.floating) -> float | None:
    return None if np.isnan(value) else float(value)


def _runs(folder: Path) -> list[Path]:
    found = [run.resolve() for run in runs_below(folder)]
    runs = [run for run in found if recorded_command(run) == "train-nea"]
    if not runs:
        raise InputError(f"{folder}: no run of train-nea is here. Give the folders that -o named.")
    return runs


def _read(run: Path) -> tuple[str, dict[str, float]]:
    """The run's flags, and its test QWK by prompt."""
    if (run / UNFINISHED).exists():
        raise InputError(f"{run}: this run has not finished. Let it end, or leave it out.")
    try:
        settings, found = (json.loads((run / name).read_bytes()) for name in ("settings.json", "metrics.json"))
        ours = next(iter(found["traits"].values()))[found["system"]]
        prompts = ours.get("prompts") or {found["prompt"]: ours}
        kappas = {prompt: np.nan if row["qwk"] is None else float(row["qwk"]) for prompt, row in prompts.items()}
        return json.dumps([settings["recipe"] | {"seed": None}, settings["emb"], settings["prompt"] == 0]), kappas
    except (OSError, ValueError, LookupError, TypeError, AttributeError, StopIteration):
        raise InputError(f"{run}: its metrics.json or settings.json is missing or damaged. Run it again.") from None
