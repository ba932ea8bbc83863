"""PERSUADE's splits and labels, as the tables that our commands read."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from benchmarks.teacher import estimated_ratings
from nea_disco.text.elements import ARGUMENT_STRENGTH, EFFECTIVENESS

HOLISTIC = "holistic"
_UNSCORED_FOR_LARGE_MODEL = 2000


@dataclass(frozen=True)
class Persuade:
    """`corpora` is laid out as in docs/results.md.

    The language model is slow to read, so a large model gets only some of the training essays that have no score.
    """

    corpora: Path
    is_for_large_model: bool = False

    def table(self, name: str, folder: str = "persuade") -> pd.DataFrame:
        return pd.read_csv(next((self.corpora / folder).glob(f"{name}.csv*")), dtype={"essay_id": str})

    @cached_property
    def essays(self) -> pd.DataFrame:
        """With their split, their prompt and its name as `prompt_id`, and both scores where they are known."""
        rated = self.table("effectiveness")
        points = rated.effectiveness.map(EFFECTIVENESS.index).groupby(rated.essay_id).mean() + 1
        essays = self.table("essays").merge(self.table("splits")).merge(self.table(HOLISTIC), how="left")
        essays = essays.merge(self.table("prompts")[["prompt_name", "prompt"]], how="left")
        essays[ARGUMENT_STRENGTH] = essays.essay_id.map(points)
        return essays.rename(columns={"prompt_name": "prompt_id"})

    def write(self, folder: Path, splits: Collection[str], prompts: Collection[str] | None = None) -> list[object]:
        """A file named for each split, of these prompts or of all. Gives the flags for the tables of their spans.

        Training essays that people did not rate get the teacher's ratings.
        """
        essays = self.essays[self.essays.split.isin(splits)]
        essays = essays if prompts is None else essays[essays.prompt_id.isin(prompts)]
        if self.is_for_large_model:
            unscored = essays[(essays.split == "train") & essays[HOLISTIC].isna() & essays[ARGUMENT_STRENGTH].isna()]
            essays = essays.drop(unscored.sample(frac=1, random_state=0).index[_UNSCORED_FOR_LARGE_MODEL:])
        folder.mkdir(parents=True, exist_ok=True)
        for split, part in essays.groupby("split"):
            part.to_csv(folder / f"{split}.csv", index=False)
        elements, rated = (self.table(name).merge(essays[["essay_id"]]) for name in ("elements", "effectiveness"))
        elements.to_csv(folder / "elements.csv", index=False)
        if "train" in splits:
            training = essays[essays.split == "train"]
            rated = pd.concat([rated, estimated_ratings(training, rated, elements, self.is_for_large_model)])
        rated.to_csv(folder / "effectiveness.csv", index=False)
        # One essay's rated spans overlap.
        return ["--spans", folder / "elements.csv", "--effectiveness", folder / "effectiveness.csv", "--skip-bad-rows"]
