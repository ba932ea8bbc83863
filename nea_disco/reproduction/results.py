"""A study's figures, from whichever of its runs have finished."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd

from nea_disco.evaluation.baselines import BASELINES, STRONGEST
from nea_disco.evaluation.bootstrap import Sample, estimate, over_seeds, wilcoxon_p
from nea_disco.evaluation.findings import Figures
from nea_disco.io.output.run_folder import SETTINGS, UNFINISHED
from nea_disco.reproduction.corpora import Target
from nea_disco.reproduction.rows import NONE, ROWS, Folders

# In standard errors: the difference that a two-sided test at 5% finds four times in five.
_DETECTABLE = NormalDist().inv_cdf(0.975) + NormalDist().inv_cdf(0.8)
# As the authors logged it.
_PAPERS_ACCURACY = {"sentence": "0.85", "indicator": "0.91 to 0.97", "paragraph": "0.65"}

# By seed, each essay's squared error.
Errors = Mapping[int, np.ndarray]


@dataclass(frozen=True)
class Scorers:
    """A row's runs on one number of scored essays, by seed. `size` is None where they had all.

    `human` holds people's scores, by their lines in the study's file of essays.
    """

    row: str
    size: int | None
    folders: dict[int, Path]
    human: pd.Series

    @cached_property
    def predictions(self) -> dict[int, pd.DataFrame]:
        return {seed: pd.read_csv(at / "predictions.csv", index_col="line") for seed, at in self.folders.items()}

    def errors(self, system: str | None = None) -> Errors:
        scores = {seed: table[system or self.row] for seed, table in self.predictions.items()}
        return {seed: np.square(own - self.human[own.index]).to_numpy() for seed, own in scores.items()}

    @property
    def known(self) -> int:
        """The scored essays that a scorer learned from, with its development essays."""
        folds = next(iter(self.predictions.values())).fold
        return self.size or round(len(folds) - len(folds) / folds.nunique())


def is_finished(folder: Path) -> bool:
    return (folder / "history.csv").exists() and not (folder / UNFINISHED).exists()


def is_outdated(folder: Path, row: str) -> bool:
    """Whether the folder holds a run of this row, finished or not, that followed an earlier recipe."""
    paths = (path for path in (folder / UNFINISHED, folder / SETTINGS) if path.exists())
    record = next((json.loads(path.read_bytes()) for path in paths), None)
    return record is not None and record.get("recipe_version") != ROWS[row].recipe_version


def finished_scorers(folders: Folders, trait: str, target: Target) -> list[Scorers]:
    """In the order of the rows, and then of the sizes."""
    found: dict[tuple[str, int | None], dict[int, Path]] = {}
    for row in ROWS:
        pattern = folders.scorers(trait, row, "*", "*").relative_to(folders.out)
        for folder in sorted(filter(is_finished, folders.out.glob(str(pattern)))):
            if is_outdated(folder, row):
                continue
            record = json.loads((folder / SETTINGS).read_bytes())
            found.setdefault((row, record["size"]), {})[record["seed"]] = folder
    human = pd.Series({line: essay.score for line, essay in enumerate(target.essays, 1)})
    runs = [Scorers(*key, by_seed, human) for key, by_seed in found.items()]
    return sorted(runs, key=lambda scorers: (list(ROWS).index(scorers.row), scorers.size or np.inf))


def compared(errors: Errors, against: Errors | None) -> Figures:
    """The MSE, and its paired difference on the seeds that both have. The bootstrap draws essays and seeds."""
    figures: Figures = {"seeds": len(errors), "mse": float(np.mean(list(errors.values()))), "intervals": {}}
    differences = [errors[seed] - against[seed] for seed in errors if against and seed in against]
    if not np.any(differences):
        return figures
    draws = over_seeds(Sample.resampled(len(differences[0])).means(*differences)[1:])
    figures["difference"], *figures["intervals"]["difference"] = estimate(draws)
    detectable = float(_DETECTABLE * draws[1:].std())
    return figures | {"wilcoxon_p": wilcoxon_p(np.mean(differences, axis=0)), "detectable": detectable}


def table(runs: list[Scorers]) -> list[Figures]:
    """Each row and baseline, against the paper's scorer without pre-training."""
    whole = {scorers.row: scorers for scorers in runs if scorers.size is None}
    against = whole[NONE].errors() if NONE in whole else None
    rows = [{"system": ROWS[row].title, **compared(scorers.errors(), against)} for row, scorers in whole.items()]
    for scorers in list(whole.values())[:1]:
        rows += [{"system": name, **compared(scorers.errors(name), against)} for name in BASELINES]
    return rows


def curve(runs: list[Scorers]) -> list[Figures]:
    """Each row that has several sizes, against its own recipe without pre-training. Then the strongest baseline."""
    by_key = {(scorers.row, scorers.size): scorers for scorers in runs}
    rows = []
    curved = [scorers for scorers in runs if any(other.size for other in runs if other.row == scorers.row)]
    for scorers in curved:
        row = ROWS[scorers.row]
        plain = by_key.get((ROWS[scorers.row].plain, scorers.size))
        figures = compared(scorers.errors(), plain.errors() if plain else None)
        rows.append({"system": row.title, "scored_essays": scorers.known, **figures})
    for size, scorers in sorted({scorers.known: scorers for scorers in reversed(curved)}.items()):
        rows.append({"system": STRONGEST, "scored_essays": size, **compared(scorers.errors(STRONGEST), None)})
    return rows


def histories(folder: Path) -> Iterator[pd.DataFrame]:
    """Each fit's epochs."""
    return (epochs for _, epochs in pd.read_csv(folder / "history.csv").groupby("stage", sort=False))


def epochs_of(folder: Path) -> list[tuple[int, int]]:
    """For each fit, the epoch that was kept and the last."""
    return [(int(fit.epoch.iloc[fit.dev_loss.to_numpy().argmin()]), int(fit.epoch.max())) for fit in histories(folder)]


def encoder(folder: Path, shuffle: str) -> Figures:
    """Its accuracy on held-out essays, beside that of their shape alone and the paper's."""
    ((kept, last),) = epochs_of(folder)
    figures = json.loads((folder / "metrics.json").read_bytes())["corpus"][shuffle]
    return {"shuffle": shuffle, "kept_epoch": kept, "epochs": last, **figures, "paper": _PAPERS_ACCURACY[shuffle]}
