"""Each essay's scores, from one rater or several, in its own table or in one joined to it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np

from nea_disco.errors import ConfigError, InputError
from nea_disco.io.essays import DAMAGED_ID, Essays, rater_column
from nea_disco.io.labels.origins import BLANK
from nea_disco.io.labels.scales import Scale, number, plausible
from nea_disco.io.problems import Problems
from nea_disco.io.tables.grid import Unusable
from nea_disco.io.tables.joins import id_key
from nea_disco.io.tables.names import key
from nea_disco.io.tables.table import Table

_MISSING = ("", "na", "n/a", "#n/a", "n.a.", "-", "--", "\u2013", "\u2014")
# A number of points, and what it is out of.
_POINTS = re.compile(r"([-+\d.,]+) ?(?:(%)|(?:/|out of|of) ?(\d+)(?:[.,]0+)?)? ?(?:points?|pts?\.?|marks?)?", re.I)
# The end of a header such as "Grade/20.00", "Mark (out of 20)" or "Score %". "Essay 9/20" is a date.
_TOTAL_IN_HEADER = re.compile(r"(?:(%)|(?:(?<!\d)/|out of) ?(\d+)(?:[.,]0+)?)[)\]]?$", re.I)
_OF_LABELS = "If the scores are labels, list them from the lowest, as in --levels D,C,B,A"
_OF_SUMS = "If that is the scale of the ratings' total, give --combine sum"
_MOST_WORDS_QUOTED = 4
_RATER = r"(?:rater|marker|grader|reader|human|r|h)\d{1,2}"
_COMMA_DECIMAL = re.compile(r"[+-]?\d*,\d+")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


# By the trait's number and the group, the scales that marks such as "14 / 20" state.
StatedScales = Mapping[tuple[int, str], Scale]


class BadRow(Exception):
    """Its arguments are the place and the whole reason. The `cause` alone names no flag."""

    def __init__(self, place: str, cause: str, remedy: str = "") -> None:
        super().__init__(place, f"{cause}. {remedy}" if remedy else cause)
        self.cause = cause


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
    """`scores` is (essays, traits). `ratings` holds (essays, raters) for each trait. A missing one is NaN.

    `raters` holds, for each trait and essay, the names that go with the ratings, as far as they are known.
    """

    essays: Essays
    scores: np.ndarray
    ratings: list[np.ndarray]
    columns: list[str]
    stated: StatedScales
    raters: list[list[list[str]]]


class TraitCells:
    """One trait in one table. Where it has a column of its own, any raters' columns serve only for their agreement."""

    def __init__(self, table: Table, trait: Trait, combine: str) -> None:
        self.table = table
        self._sums = combine == "sum"
        final = None if trait.columns else table.find(trait.name)
        raters = [table.column(name, "Check --score.") for name in trait.columns] or _numbered_columns(
            table, trait.name
        )
        if final is None and not raters:
            raise table.lacks(trait.name, "Name the columns of scores with --score, or give their table as --scores.")
        self.columns = raters if final is None else [final]
        numbered = [column for column in raters if re.search(_RATER, key(table.header[column]))]
        self._beside = [] if final is None else numbered
        self._second = [table.column(name, "Check --second-human.") for name in trait.second]
        if len(self._second) == 1 and self._second[0] in self.columns:
            raise ConfigError(f'--second-human "{trait.second[0]}" is part of the score already. Leave the flag out.')
        cells = {cell for column in self.columns + self._second for cell in table.cells(column)}
        numbers = [_points(cell)[0] for cell in cells]
        self._comma_is_decimal = any(_COMMA_DECIMAL.fullmatch(c) and not _MAYBE_THOUSANDS.fullmatch(c) for c in numbers)

    @staticmethod
    def are_in(table: Table, trait: Trait) -> bool:
        """Whether the table has the trait's scores or ratings."""
        if trait.columns:
            return all(table.find(name) is not None for name in trait.columns)
        return table.find(trait.name) is not None or bool(_numbered_columns(table, trait.name))

    def raters(self, of_rows: Sequence[str]) -> list[str]:
        """Who gave each of the ratings that make an essay's score. Each of several columns stands for a rater."""
        if self._beside or len(self._second) > 1:
            return []
        titles = [self.table.header[column] for column in self.columns] if len(self.columns) > 1 else [""]
        return [", ".join(filter(None, parts)) for parts in product(of_rows, titles)]

    def usual_count(self, essays: Iterable[list[int]]) -> int:
        """The commonest number of ratings, given each essay's rows."""
        counts = Counter(filter(None, map(self.count, essays)))
        return max(counts, key=counts.__getitem__, default=0)

    def count(self, rows: list[int]) -> int:
        return sum(_plain(self.table.rows[row][column]) not in _MISSING for row in rows for column in self.columns)

    def plausible(self, rows: Iterable[int]) -> Scale | None:
        """The range of the ratings in these rows, without any slips."""
        ratings = []
        for row, column in product(rows, self.columns + self._second):
            with suppress(BadRow):
                ratings.append(self.rating(row, column, None))
        known = np.array(ratings)[~np.isnan(ratings)]
        return plausible(known) if len(known) > 2 else None

    def stated_scale(self, rows: Sequence[int]) -> Scale | None:
        """From 0 to what most of these marks say that they are out of, or else what their header says."""
        if self._sums:
            return None
        totals = Counter(_points(self.table.rows[row][column])[1] for row, column in product(rows, self.columns))
        total = next((int(total) for total, _ in totals.most_common() if total), 0)
        in_header = _TOTAL_IN_HEADER.search(self.table.header[self.columns[0]])
        if not total and in_header and (usual := self.plausible(rows)):
            total = int(in_header[2] or 100)
            # Under "%", a spreadsheet's 0.7 stands for 70.
            if usual.low < 0 or not total / 10 < usual.high <= total:
                return None
        return Scale(0, total, 0) if total else None

    def _check_usual(self, rows: list[int], usual: Scale) -> None:
        for row, column in product(rows, self.columns + self._second):
            rating = self.rating(row, column, None)
            if rating < usual.low or rating > usual.high:
                fault = f"the score {rating:g} is far from the others, which run from {usual.low:g} to {usual.high:g}"
                raise BadRow(self.table.place(row, column), fault, "If it is right, give --scale")

    def read(
        self, rows: list[int], scale: Scale | None, usual_count: int, usual: Scale | None = None
    ) -> tuple[float, list[float]]:
        """One essay's score and ratings. Where no `scale` is known, they must lie in the `usual` range."""
        ratings = [self.rating(row, column, None if self._sums else scale) for row in rows for column in self.columns]
        if usual:
            self._check_usual(rows, usual)
        given = [rating for rating in ratings if not np.isnan(rating)]
        score = float(np.sum(given) if self._sums else np.mean(given)) if given else np.nan
        if self._sums and given:
            place = self.table.place(rows[0], self.columns[0])
            if len(given) != usual_count:
                raise BadRow(place, f"{len(given)} ratings to add up, where most essays have {usual_count}")
            if scale and not scale.holds(np.array(score)):
                raise BadRow(place, f"the sum {score:g} is off the scale {scale}")
        if len(self._second) > 1:
            return score, [self.rating(rows[0], column, None) for column in self._second]
        if self._second:
            return score, [*ratings, self.rating(rows[0], self._second[0], None if self._sums else scale)]
        beside = [number(_points(self.table.rows[row][at])[0].replace(",", ".")) for row in rows for at in self._beside]
        return score, [np.nan if rating is None else rating for rating in beside] or ratings

    def rating(self, row: int, column: int, scale: Scale | None) -> float:
        """That in one cell, or NaN if it is empty."""
        typed = self.table.rows[row][column]
        place = self.table.place(row, column)
        if isinstance(typed, Unusable):
            raise BadRow(place, f"the score is {typed}")
        if scale and _plain(typed) in (levels := list(map(_plain, scale.levels))):
            return levels.index(_plain(typed)) + 1.0
        if _plain(typed) in _MISSING:
            return np.nan
        if scale and scale.levels:
            raise BadRow(place, f"{_described(typed)} is none of the levels {', '.join(scale.levels)}")
        cell = _points(typed)[0]
        if _MAYBE_THOUSANDS.fullmatch(cell) and not self._comma_is_decimal:
            raise BadRow(place, f'the comma in "{cell}" could mark decimals or thousands; use a point, or nothing')
        rating = number(cell.replace(",", ".") if _COMMA_DECIMAL.fullmatch(cell) else cell)
        if rating is None:
            advice = _OF_LABELS if scale is None and typed.strip()[0].isalpha() else ""
            raise BadRow(place, f"{_described(typed)} is not a number", advice)
        if scale and not scale.holds(np.array(rating)):
            may_be_a_part = len(self.columns) > 1 and rating < scale.low
            raise BadRow(place, f'score "{cell}" is off the scale {scale}', _OF_SUMS if may_be_a_part else "")
        return rating

    def check_total(self, rows: list[int], totals: set[str]) -> None:
        """Scores such as "4 / 5" and "8 / 10" cannot share a scale. `totals` gathers what they are out of."""
        for row, column in product(rows, self.columns):
            typed = self.table.rows[row][column]
            total = _points(typed)[1]
            if total and totals - {total}:
                fault = f'score "{typed.strip()}" is out of {total}, and earlier ones are out of {min(totals)}'
                raise BadRow(self.table.place(row, column), fault)
            totals.update(filter(None, [total]))


def _numbered_columns(table: Table, trait: str) -> list[int]:
    """Those such as "cohesion_1" and "rater2_cohesion"."""
    stem = re.escape(key(trait).removesuffix("score") or "score")
    pattern = re.compile(rf"{_RATER}{stem}(score)?|{stem}(score)?{_RATER}|{re.escape(key(trait))}\d\d?")
    return [column for column, title in enumerate(table.header) if pattern.fullmatch(key(title))]


def _described(cell: str) -> str:
    """Reports list the bad rows, and an essay may have slipped into the cell. So only a few words are quoted."""
    words = cell.split()
    return (
        f'score "{cell.strip()[:40]}"'
        if len(words) <= _MOST_WORDS_QUOTED
        else f"the score, a text of {len(words):,} words,"
    )


def _plain(cell: str) -> str:
    return " ".join(cell.casefold().replace("\u2212", "-").split())


def _points(cell: str) -> tuple[str, str]:
    """The number in a cell such as "4 / 5" or "70%", and what it is out of if it says."""
    cell = " ".join(cell.replace("\u2212", "-").split())
    match = _POINTS.fullmatch(cell)
    return (match[1], "100" if match[2] else match[3] or "") if match else (cell, "")


def rated(
    essays: Essays,
    traits: Sequence[Trait],
    groups: Sequence[str],
    scales: Mapping[str, Sequence[Scale | None]],
    combine: str,
    problems: Problems,
) -> Rated:
    """The essays that have a sound score for some trait. `scales` has, for each group, each trait's scale if known."""
    joined = essays.layout.joined_scores
    table = joined.table if joined else essays.table
    rater = rater_column(table, essays.layout)
    if rater is None and essays.layout.rater_column:
        raise table.lacks(essays.layout.rater_column, "Check --rater-column.")
    rows = [joined.rows.get(id_key(name), []) for name in essays.ids] if joined else essays.rows
    if not joined and rater is None:
        rows = [essay_rows[:1] for essay_rows in rows]
    readers = [TraitCells(table, trait, combine) for trait in traits]
    counts = [reader.usual_count(rows) for reader in readers]
    repeats = repeated_ids(essays)
    by_group = defaultdict[str, list[int]](list)
    for group, essay_rows in zip(groups, rows, strict=True):
        by_group[group] += essay_rows
    stated = {}
    allowed = {group: list(scales[group]) for group in by_group}
    usual: dict[str, list[Scale | None]] = {group: [None] * len(readers) for group in by_group}
    for (at, reader), (group, its_rows) in product(enumerate(readers), by_group.items()):
        if scales[group][at] is None and (scale := reader.stated_scale(its_rows)):
            stated[at, group] = allowed[group][at] = scale
        if allowed[group][at] is None:
            usual[group][at] = reader.plausible(its_rows)
    kept = []
    found = []
    totals = defaultdict[tuple[TraitCells, str], set[str]](set)
    for essay, (name, group, essay_rows) in enumerate(zip(essays.ids, groups, rows, strict=True)):
        try:
            if essay in repeats:
                raise BadRow(*repeats[essay])
            check_rows(table, essay_rows, rater, name)
            for reader in readers:
                reader.check_total(essay_rows, totals[reader, group])
            row = [
                one.read(essay_rows, allowed[group][at], counts[at], usual[group][at]) for at, one in enumerate(readers)
            ]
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
    names = [raters_of_rows(table, rows[essay], rater) for essay in kept]
    return Rated(
        essays=essays.only(kept),
        scores=scores,
        ratings=ratings,
        columns=[table.listed(reader.columns) for reader in readers],
        stated=stated,
        raters=[list(map(reader.raters, names)) for reader in readers],
    )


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


def check_rows(table: Table, rows: list[int], rater: int | None, name: str) -> None:
    """Raises `BadRow` unless the essay's rows are whole, and each is by another rater."""
    raters = set()
    for row in rows:
        who = "" if rater is None else table.rows[row][rater].strip()
        if row in table.faults:
            raise BadRow(table.place(row), table.faults[row])
        if who.casefold() in raters:
            cause = f'by rater "{who[:40]}"' if who else "and no column names a rater (see --rater-column)"
            raise BadRow(table.place(row, rater), f'the id "{name[:60]}" is repeated {cause}')
        raters.add(who.casefold())


def raters_of_rows(table: Table, rows: Sequence[int], rater: int | None) -> list[str]:
    """Each is "" if no column names the raters."""
    return ["" if rater is None else " ".join(table.rows[row][rater].split()) or BLANK for row in rows]


def padded_raters(raters: Sequence[Sequence[str]], ratings: np.ndarray) -> np.ndarray | None:
    """The names in the shape of the `ratings`, with "" where they are not known. None if there are not two.

    Names that differ only in their case get the first spelling.
    """
    spellings = {"": ""}
    table = np.full(ratings.shape, "", object)
    for essay, names in enumerate(raters):
        table[essay, : len(names)] = [spellings.setdefault(name.casefold(), name) for name in names]
    return table if len(spellings) > 2 else None


def padded(rows: Sequence[Sequence[float]]) -> np.ndarray:
    """Rows of ratings as one array, with NaN at their ends."""
    table = np.full((len(rows), max(map(len, rows))), np.nan)
    for place, row in enumerate(rows):
        table[place, : len(row)] = row
    return table
