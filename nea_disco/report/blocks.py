"""What a page is made of, and how a cell reads on the page, in a terminal and in CSV."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nea_disco.evaluation.bootstrap import Estimate

UNDEFINED = "undefined"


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

    def without_blank_columns(self) -> "Table":
        return self.without(*(title for at, title in enumerate(self.header) if all(row[at] == "" for row in self.rows)))

    def without_lone_trait(self) -> "Table":
        """For the page, whose title names it."""
        return self.without("Trait") if len({row[0] for row in self.rows}) == 1 else self

    def without(self, *titles: str) -> "Table":
        kept = [at for at, title in enumerate(self.header) if title not in titles]
        return replace(
            self, header=[self.header[at] for at in kept], rows=[[row[at] for at in kept] for row in self.rows]
        )

    def flat(self) -> tuple[list[str], list[list[object]]]:
        """The header and rows for CSV, where an interval's ends have columns of their own."""
        wide = [any(isinstance(row[at], Estimate) for row in self.rows) for at in range(len(self.header))]
        ends = ("", " low", " high")
        header = [
            title + end for title, is_wide in zip(self.header, wide, strict=True) for end in ends[: 1 + 2 * is_wide]
        ]

        def spread(cell: Cell, is_wide: bool) -> list[object]:
            parts = list(cell) if isinstance(cell, Estimate) else [cell, *[""] * (2 * is_wide)]
            return [UNDEFINED if part is None else part for part in parts]

        return header, [[part for pair in zip(row, wide, strict=True) for part in spread(*pair)] for row in self.rows]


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
