"""The table's rows, and where each part of a study is kept."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from nea_disco.config import DEFAULT_RECIPE_VERSION


class Row(NamedTuple):
    """`shuffle` is that of the paper's pre-training. `plain` names the row with the same recipe and none."""

    title: str
    plain: str
    shuffle: str | None = None
    second_stage: bool = False

    @property
    def recipe_version(self) -> int | None:
        """None for the paper's recipe, which never changes."""
        return DEFAULT_RECIPE_VERSION if self.plain == OURS_NONE else None


def _shuffled(kind: str) -> dict[str, Row]:
    return {
        kind: Row(f"{kind.title()} shuffle", NONE, kind),
        f"{kind}+second": Row(f"{kind.title()} shuffle, second stage", NONE, kind, second_stage=True),
    }


NONE = "none"
OURS = "ours"
OURS_NONE = "ours-none"
SHUFFLES = ("paragraph", "sentence", "indicator")
ROWS = {
    NONE: Row("No pre-training", NONE),
    **{name: row for kind in SHUFFLES for name, row in _shuffled(kind).items()},
    OURS_NONE: Row("Ours, no pre-training", OURS_NONE),
    OURS: Row("Ours", OURS_NONE),
}
ORGANIZATION, ARGUMENT_STRENGTH = TRAITS = "organization", "argument_strength"


@dataclass(frozen=True)
class Folders:
    """Each is one run, which is finished once it holds its results."""

    out: Path

    def essays(self, trait: str) -> Path:
        # A CSV file would guard a text that starts with "@" from spreadsheets, and so change it.
        return self.out / trait / "essays.jsonl"

    def first_stage(self, shuffle: str) -> Path:
        return self.out / "first-stage" / shuffle

    def second_stage(self, trait: str, shuffle: str) -> Path:
        return self.out / trait / "second-stage" / shuffle

    def scorers(self, trait: str, row: str, size: int | str | None, seed: int | str) -> Path:
        """Of all the folds. `size` is None where they learn from every scored essay."""
        return self.out / trait / row / f"essays-{size or 'all'}" / f"seed-{seed}"
