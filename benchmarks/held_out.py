"""A `crossval` run's essays and errors, so that other systems can be put beside its own."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from nea_disco import read_essays
from nea_disco.evaluation.bootstrap import Sample, estimate, wilcoxon_p


@dataclass(frozen=True)
class HeldOut:
    """For the run's first trait and seed. `scores` are each system's raw ones."""

    texts: list[str]
    folds: np.ndarray
    human: np.ndarray
    scores: dict[str, np.ndarray]

    @classmethod
    def of_run(cls, essays: Path, folder: Path) -> "HeldOut":
        trait, systems = next(iter(json.loads((folder / "metrics.json").read_text())["traits"].items()))
        table = pd.read_csv(folder / "predictions.csv", dtype={"essay_id": str}).drop_duplicates("essay_id")
        texts = read_essays(essays).set_index("essay_id").text[table.essay_id].tolist()
        scores = {name: table[f"{trait}_{name}"].to_numpy() for name in systems}
        return cls(texts, table.fold.to_numpy(), table[f"{trait}_human"].to_numpy(float), scores)

    def table(self, scores: Mapping[str, np.ndarray], against: str) -> str:
        errors = {name: (own - self.human) ** 2 for name, own in scores.items()}
        sample = Sample.resampled(len(self.human))
        lines = [
            f"| System | MSE | Less that of {against}, with its 95% interval | Wilcoxon's p |",
            "|---|---|---|---|",
        ]
        for name, own in errors.items():
            cells = ["", ""]
            if (differences := own - errors[against]).any():
                value, low, high = estimate(sample.means(differences)[1])
                cells = [f"{value:.3f} ({low:.3f} to {high:.3f})", f"{wilcoxon_p(differences):.2g}"]
            lines.append(f"| {name} | {own.mean():.3f} | {' | '.join(cells)} |")
        return "\n".join(lines)
