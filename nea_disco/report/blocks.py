"""What a page is made of, and how a cell reads on the page, in a terminal and in CSV."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nea_disco.evaluation.bootstrap import Estimate, estimate_in

UNDEFINED = "undefined"
NOTES: dict[str, str] = tomllib.loads(Path(__file__).with_name("notes.toml").read_text("utf-8"))
MEASURES = {
    "mse": "MSE",
    "qwk": "QWK",
    "qwk_continuous": "QWK, continuous",
    "qwk_within": "QWK within prompts",
    "exact": "Exact",
    "adjacent": "Adjacent",
    "pearson": "Pearson",
    "spearman": "Spearman",
    "smd": "SMD",
    "prmse": "PRMSE",
}

_MOST_LISTED = 4


class Essay(str):
    """A text that the page folds away."""


class Verdict(str):
    """A text that the page colours."""


class PValue(float):
    """A number that is shown however small it is."""


Cell = str | int | float | Estimate | None


@dataclass(frozen=True)
class Table:
    """`name` is that of its CSV file. In a `shaded` table, each count is as dark as it is large."""

    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    shaded: bool = False
    folded: bool = False

    @classmethod
    def of(cls, name: str, caption: str, rows: Iterable[Mapping[str, Any]], *keys: str, **titles: str) -> "Table":
        """From figures, with a column for each key. It is headed by the key in words, unless it is among `titles`."""

        def cell(row: Mapping[str, Any], key: str) -> Any:
            return estimate_in(row, key) if key in row.get("intervals", ()) else row.get(key, "")

        header = [(MEASURES | titles).get(key, key.replace("_", " ").capitalize()) for key in keys]
        return cls(name, caption, header, [[cell(row, key) for key in keys] for row in rows])

    def fold(self) -> "Table":
        return replace(self, folded=True)

    def without_blank_columns(self) -> "Table":
        return self.without(*(title for at, title in enumerate(self.header) if all(row[at] == "" for row in self.rows)))

    def without_lone_trait(self) -> "Table":
        """For the page, whose title names it."""
        return self.without("Trait") if len({row[0] for row in self.rows}) == 1 else self

    def without(self, *titles: str) -> "Table":
        kept = [at for at, title in enumerate(self.header) if title not in titles]
        rows = [[row[at] for at in kept] for row in self.rows]
        return replace(self, header=[self.header[at] for at in kept], rows=rows)

    def lines(self, intervals: bool = True) -> list[str]:
        """For a terminal: text to the left, numbers to the right."""
        columns = []
        for title, *cells in zip(self.header, *self.rows, strict=True):
            texts = [title, *map(with_interval if intervals else shown, cells)]
            align = str.ljust if all(isinstance(cell, str) for cell in cells) else str.rjust
            width = max(map(len, texts))
            columns.append([align(text, width) for text in texts])
        return ["  ".join(line) for line in zip(*columns, strict=True)]

    def captioned_lines(self, intervals: bool = True) -> list[str]:
        return [f"{self.caption}:", *self.lines(intervals), ""]

    def flat(self) -> tuple[list[str], list[list[object]]]:
        """The header and rows for CSV, where an interval's ends have columns of their own."""
        header = []
        rows = [list[object]() for _ in self.rows]
        for title, *cells in zip(self.header, *self.rows, strict=True):
            ends = ("low", "high") if any(isinstance(cell, Estimate) for cell in cells) else ()
            header += [title, *(f"{title} {end}" for end in ends)]
            for row, cell in zip(rows, cells, strict=True):
                parts = cell if isinstance(cell, Estimate) else [cell, *[""] * len(ends)]
                row += [UNDEFINED if part is None else part for part in parts]
        return header, rows


@dataclass(frozen=True)
class Plot:
    caption: str
    svg: str


@dataclass(frozen=True)
class Section:
    """`verdict` stands above the notes, in large letters."""

    title: str
    notes: Sequence[str]
    blocks: Sequence[Table | Plot] = ()
    verdict: str | None = None


def counted(count: int, one: str, several: str = "") -> str:
    """The count, and the words that agree with it. By default, those for `several` only add an s."""
    return f"1 {one}" if count == 1 else f"{count:,} {several or one + 's'}"


def listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return "; ".join(names[:_MOST_LISTED]) + (f"; and {more} more" if more > 0 else "")


def shown(cell: Cell) -> str:
    """Without any interval."""
    cell = cell.value if isinstance(cell, Estimate) else cell
    if isinstance(cell, PValue) and cell < 0.0005:
        return f"{cell:.0e}" if cell else "<1e-300"
    if isinstance(cell, float):
        return f"{round(cell, 3) + 0.0:.3f}"
    return UNDEFINED if cell is None else f"{cell:,}" if isinstance(cell, int) else cell


def interval(cell: Cell) -> str:
    return f"{shown(cell.low)} to {shown(cell.high)}" if isinstance(cell, Estimate) and cell.low is not None else ""


def with_interval(cell: Cell) -> str:
    return f"{shown(cell)} ({interval(cell)})" if interval(cell) else shown(cell)
