"""Each essay's scores, from one rater or several, in its own table or in one joined to it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nea_disco.errors import ConfigError, InputError
from nea_disco.io.essays import DAMAGED_ID, Essays, rater_column
from nea_disco.io.joins import id_key
from nea_disco.io.names import key
from nea_disco.io.problems import Problems
from nea_disco.io.scales import Scale, number
from nea_disco.io.tables import Table

_MISSING = ("", "NA")
_RATER = r"(?:rater|marker|grader|reader|human|r|h)\d{1,2}"
_COMMA_DECIMAL = re.compile(r"[+-]?\d*,\d+")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class BadRow(Exception):
    """Its arguments are the place and the reason."""


@dataclass(frozen=True)
class Trait:
    """`columns` are the raters', where the user has listed them.

    `second` serve only for the raters' agreement: a second rater's column, or both ratings behind a final score.
    """

    name: str
    columns: Sequence[str] = ()
    second: Sequence[str] = ()


@dataclass(frozen=True)
class Rated:
    """`scores` is (essays, traits). `ratings` holds (essays, raters) for each trait. A missing one is NaN."""

    essays: Essays
    scores: np.ndarray
    ratings: list[np.ndarray]
    columns: list[str]


class TraitCells:
    """One trait in one table. Where it has a column of its own, any raters' columns serve only for their agreement."""

    def __init__(self, table: Table, trait: Trait, combine: str) -> None:
        self._table, self._sums = table, combine == "sum"
        final = None if trait.columns else table.find(trait.name)
        stem = re.escape(key(trait.name).removesuffix("score") or "score")
        pattern = re.compile(rf"{_RATER}{stem}(score)?|{stem}(score)?{_RATER}|{re.escape(key(trait.name))}\d\d?")
        raters = [table.column(name, "Check --score.") for name in trait.columns] or [
            column for column, title in enumerate(table.header) if pattern.fullmatch(key(title))
        ]
        if final is None and not raters:
            raise table.lacks(trait.name, "Name the columns of scores with --score, or give their table as --scores.")
        self.columns = raters if final is None else [final]
        numbered = [column for column in raters if re.search(_RATER, key(table.header[column]))]
        self._beside = [] if final is None else numbered
        self._second = [table.column(name, "Check --second-human.") for name in trait.second]
        if len(self._second) == 1 and self._second[0] in self.columns:
            raise ConfigError(f'--second-human "{trait.second[0]}" is part of the score already. Leave the flag out.')
        cells = (cell.strip() for column in self.columns + self._second for cell in table.cells(column))
        self._comma_is_decimal = any(_COMMA_DECIMAL.fullmatch(c) and not _MAYBE_THOUSANDS.fullmatch(c) for c in cells)

    def count(self, rows: list[int]) -> int:
        return sum(self._table.rows[row][column].strip() not in _MISSING for row in rows for column in self.columns)

    def read(self, rows: list[int], scale: Scale | None, usual_count: int) -> tuple[float, list[float]]:
        """One essay's score and ratings."""
        ratings = [self._rating(row, column, None if self._sums else scale) for row in rows for column in self.columns]
        given = [rating for rating in ratings if not np.isnan(rating)]
        score = float(np.sum(given) if self._sums else np.mean(given)) if given else np.nan
        if self._sums and given:
            place = self._table.place(rows[0], self.columns[0])
            if len(given) != usual_count:
                raise BadRow(place, f"{len(given)} ratings to add up, where most essays have {usual_count}")
            if scale and not scale.holds(np.array(score)):
                raise BadRow(place, f"the sum {score:g} is off the scale {scale}")
        if len(self._second) > 1:
            return score, [self._rating(rows[0], column, None) for column in self._second]
        if self._second:
            return score, [*ratings, self._rating(rows[0], self._second[0], None if self._sums else scale)]
        beside = [number(self._table.rows[row][column].replace(",", ".")) for row in rows for column in self._beside]
        return score, [np.nan if rating is None else rating for rating in beside] or ratings

    def _rating(self, row: int, column: int, scale: Scale | None) -> float:
        cell, place = self._table.rows[row][column].strip(), self._table.place(row, column)
        if cell in _MISSING:
            return np.nan
        if _MAYBE_THOUSANDS.fullmatch(cell) and not self._comma_is_decimal:
            raise BadRow(place, f'the comma in "{cell}" could mark decimals or thousands; use a point, or nothing')
        rating = number(cell.replace(",", ".") if _COMMA_DECIMAL.fullmatch(cell) else cell)
        if rating is None:
            raise BadRow(place, f'score "{cell[:40]}" is not a number')
        if scale and not scale.holds(np.array(rating)):
            raise BadRow(place, f'score "{cell}" is off the scale {scale}')
        return rating


def rated(
    essays: Essays, traits: Sequence[Trait], scales: Sequence[Sequence[Scale | None]], combine: str, problems: Problems
) -> Rated:
    """The essays that have a sound score for some trait. `scales` has, for each essay, each trait's scale if known."""
    joined = essays.layout.joined_scores
    table = joined.table if joined else essays.table
    rater = rater_column(table, essays.layout)
    if rater is None and essays.layout.rater_column:
        raise table.lacks(essays.layout.rater_column, "Check --rater-column.")
    rows = [joined.rows.get(id_key(name), []) for name in essays.ids] if joined else essays.rows
    if not joined and rater is None:
        rows = [essay_rows[:1] for essay_rows in rows]
    readers = [TraitCells(table, trait, combine) for trait in traits]
    usual = [(Counter(filter(None, map(reader.count, rows))).most_common(1) or [(0, 0)])[0][0] for reader in readers]
    repeats = repeated_ids(essays)
    kept, found = [], []
    for essay, (name, essay_rows) in enumerate(zip(essays.ids, rows, strict=True)):
        try:
            if essay in repeats:
                raise BadRow(*repeats[essay])
            _check_rows(table, essay_rows, rater, name)
            row = [reader.read(essay_rows, scales[essay][trait], usual[trait]) for trait, reader in enumerate(readers)]
        except BadRow as bad:
            problems.bad(bad.args[0], name, bad.args[1])
            continue
        if all(np.isnan(score) for score, _ in row):
            problems.unused(essays.place(essay), name, "no score" if essay_rows else f"no row in {table.path}")
        else:
            kept.append(essay)
            found.append(row)
    if not kept:
        hint = f' Its ids must match the essays\', such as "{essays.ids[0]}".' if joined and essays.ids else ""
        cause = f" {problems.left_out[-1].place}: {problems.left_out[-1].reason}." if problems.left_out else ""
        raise InputError(f"{table.path}: no essay has a score that can be used.{cause}{hint}")
    scores = np.array([[score for score, _ in row] for row in found])
    ratings = [padded([row[trait][1] for row in found]) for trait in range(len(traits))]
    return Rated(essays.only(kept), scores, ratings, [table.listed(reader.columns) for reader in readers])


def repeated_ids(essays: Essays) -> dict[int, tuple[str, str]]:
    """For each essay whose id an earlier one has, the place and the reason."""
    first_with: dict[str, int] = {}
    repeats = {}
    for essay, name in enumerate(essays.ids):
        # Damaged ids collide by chance, which does harm only in a join.
        counts = name.strip() and (essays.layout.scores is not None or not DAMAGED_ID.fullmatch(name))
        if counts and (first := first_with.setdefault(id_key(name), essay)) != essay:
            place = essays.table.place(essays.rows[essay][0], essays.id_column)
            repeats[essay] = place, f'the id "{name[:60]}" is repeated; it is first at {essays.place(first)}'
    return repeats


def _check_rows(table: Table, rows: list[int], rater: int | None, name: str) -> None:
    raters = set()
    for row in rows:
        who = "" if rater is None else table.rows[row][rater].strip()
        if row in table.faults:
            raise BadRow(table.place(row), table.faults[row])
        if who in raters:
            cause = f'by rater "{who[:40]}"' if who else "and no column names a rater (see --rater-column)"
            raise BadRow(table.place(row, rater), f'the id "{name[:60]}" is repeated {cause}')
        raters.add(who)


def padded(rows: Sequence[Sequence[float]]) -> np.ndarray:
    """Rows of ratings as one array, with NaN at their ends."""
    table = np.full((len(rows), max(map(len, rows))), np.nan)
    for place, row in enumerate(rows):
        table[place, : len(row)] = row
    return table
