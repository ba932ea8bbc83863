"""Examples from a teacher's spreadsheet. The form's fields for a column end with its number, as in `high-3`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from nea_disco.app.intake.reading import writers_in
from nea_disco.app.training.examples import Criterion, Examples, OddMark
from nea_disco.app.training.guesses import grades_in, oriented, scale_of_marks
from nea_disco.errors import ConfigError
from nea_disco.io.essays import Essays
from nea_disco.io.labels.mixed_scales import mixed_scales
from nea_disco.io.labels.origins import prompts_of
from nea_disco.io.labels.ratings import BadRow, Trait, TraitCells
from nea_disco.io.labels.scales import Scale, parse_scale
from nea_disco.io.output.writing import distinct_names
from nea_disco.io.problems import Problems

_MOST_GRADES = 20
_NO_SCALE = Scale(0, 1, 1)


def examples_of(sheet: Essays, columns: Sequence[str], form: Mapping[str, str]) -> tuple[Examples, list[str]]:
    """From the marks in these `columns`, by their numbers. Also gives why any rows are left out."""
    problems = Problems(skip=True)
    essays = sheet.usable(problems)
    table = essays.table
    places = [table.column(column, "") for column in columns]
    titles = distinct_names([table.header[place] or f"Column {place + 1}" for place in places])
    prompts = prompts_of([essays])
    criteria = []
    for title, place in zip(titles, places, strict=True):
        criterion = _Column(essays, place, form).criterion(title)
        is_guessed = not (criterion.scale.levels or form.get(f"high-{place + 1}"))
        if is_guessed and (fault := mixed_scales([title], criterion.marks[:, None], prompts)):
            advice = "Train a scorer for each scale, from a sheet of its own. If they do share this one, check again."
            criterion = replace(criterion, fault=f"In this sheet, {fault}. {advice}")
        criteria.append(criterion)
    examples = Examples(essays.texts, criteria, writers_in(essays), [] if prompts is None else prompts.tolist())
    return examples, [f"{row.place}: {row.reason}." for row in problems.left_out]


class _Column:
    """With the cells that the teacher has typed again."""

    def __init__(self, essays: Essays, place: int, form: Mapping[str, str]) -> None:
        self._essays = essays
        self._place = place
        self._form = form
        self._rows = [rows[0] for rows in essays.rows]
        mended = [list(cells) for cells in essays.table.rows]
        for row in self._rows:
            mended[row][place] = form.get(self._field(row), mended[row][place])
        self._table = replace(essays.table, rows=mended)
        self._cells = TraitCells(self._table, Trait("", [str(place + 1)]), "mean")

    def _field(self, row: int) -> str:
        return f"mark-{self._place + 1}-{row}"

    def _said(self, name: str) -> str:
        return self._form.get(f"{name}-{self._place + 1}", "").strip()

    def criterion(self, title: str) -> Criterion:
        numbers = self._numbers()
        filled = [at for at, row in enumerate(self._rows) if self._cells.count([row])]
        kind = self._said("kind") or ("marks" if 2 * len(numbers) >= len(filled) else "grades")
        guess = self._marks_guess(numbers) if kind == "marks" else self._grades_guess(filled)
        try:
            scale = self._marks_scale(guess) if kind == "marks" else self._grades_scale(guess)
        except ConfigError as error:
            return Criterion(title, guess, np.full(len(self._rows), np.nan), fault=f"{title}: {error.notice.cause}")
        return Criterion(title, scale, *self._marks_on(scale))

    def _numbers(self) -> np.ndarray:
        found = []
        for row in self._rows:
            with suppress(BadRow):
                found.append(self._cells.rating(row, self._place, None))
        return np.array(found)[~np.isnan(found)]

    def _marks_guess(self, numbers: np.ndarray) -> Scale:
        stated = self._cells.stated_scale(self._rows)
        usual = stated or self._cells.plausible(self._rows)
        return scale_of_marks(numbers, usual, is_stated=bool(stated)) if usual else _NO_SCALE

    def _marks_scale(self, guess: Scale) -> Scale:
        ends = {"low": guess.low, "high": guess.high, "step": guess.step}
        try:
            return parse_scale(":".join(self._said(name) or str(usual) for name, usual in ends.items()))
        except ConfigError:
            raise ConfigError("the highest mark must be a whole number of steps above the lowest.") from None

    def _grades_guess(self, filled: Sequence[int]) -> Scale:
        cells = [" ".join(self._table.rows[self._rows[at]][self._place].split()) for at in filled]
        grades = grades_in(cells, [len(self._essays.texts[at]) for at in filled])
        return _graded(grades) if 2 <= len(grades) <= _MOST_GRADES else _NO_SCALE

    def _grades_scale(self, guess: Scale) -> Scale:
        typed = {grade.casefold(): grade for part in self._said("grades").split(",") if (grade := part.strip())}
        grades = list(typed.values()) or guess.levels
        if not 2 <= len(grades) <= _MOST_GRADES:
            raise ConfigError(f"it must hold numbers, or from 2 to {_MOST_GRADES} different grades.")
        return _graded(oriented(grades, self._said("best"), guess.levels))

    def _marks_on(self, scale: Scale) -> tuple[np.ndarray, list[OddMark]]:
        stated = None if scale.levels else self._cells.stated_scale(self._rows)
        marks = np.full(len(self._rows), np.nan)
        odd = []
        for at, row in enumerate(self._rows):
            cause = ""
            try:
                self._cells.check_total([row], {f"{stated.high:g}"} if stated else set())
                mark = self._cells.rating(row, self._place, scale if scale.levels else None)
                if np.isnan(mark) or scale.holds(np.array(mark)):
                    marks[at] = mark
                else:
                    cause = f"{mark:g} is not on this scale"
            except BadRow as bad:
                cause = bad.cause
            typed = self._table.rows[row][self._place]
            if cause or typed != self._essays.table.rows[row][self._place]:
                place = f"{self._table.unit} {self._table.numbers[row]}".capitalize()
                odd.append(OddMark(self._field(row), place, typed, cause))
        return marks, odd


def _graded(grades: Sequence[str]) -> Scale:
    return Scale(1, len(grades), 1, tuple(grades))
