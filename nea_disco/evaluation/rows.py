"""One essay's scores by people and by a machine, read from its rows."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from nea_disco.errors import ConfigError, InputError
from nea_disco.evaluation.sources import Column, Entry, Sources
from nea_disco.io.labels.mixed_scales import mixed_scales
from nea_disco.io.labels.origins import BLANK, prompt_labels
from nea_disco.io.labels.ratings import BadRow, Trait, TraitCells, check_rows, raters_of_rows
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.labels.scales import ONE_GROUP, Scale
from nea_disco.io.labels.scales import number as as_number
from nea_disco.io.tables.table import Table
from nea_disco.progress import log, printable

# Squares of larger numbers, summed, could overflow.
_LARGEST = 1e12


@dataclass(frozen=True)
class Marked:
    """`scores` has, for each trait, people's, the machine's, and the machine's scaled one. `group` tells its scale.

    `raters` has the names that go with each trait's `ratings`, as far as they are known.
    """

    entry: Entry
    group: str
    scores: list[tuple[float, float, float]]
    ratings: list[list[float]]
    raters: list[list[str]]
    words: float


class _Numbers:
    """A column with one number an essay, which the essay's rows may repeat."""

    def __init__(self, sources: Sources, column: Column) -> None:
        self.column = column
        self._sources = sources
        self._cells = TraitCells(column.table, Trait(column.title, [column.name]), "mean")

    def plausible(self, entries: Sequence[Entry]) -> Scale | None:
        table = self.column.table
        return self._cells.plausible(row for entry in entries for row in self._sources.rows(entry, table))

    def read(self, entry: Entry, scale: Scale | None = None, usual: Scale | None = None) -> float:
        """It may be off the scale, and may be a number where people gave labels. It is NaN if there is none."""
        table, column = self.column
        found = np.nan
        for row in self._sources.rows(entry, table):
            is_label = scale and scale.levels and as_number(table.rows[row][column]) is None
            value, _ = self._cells.read([row], scale if is_label else None, 1, usual)
            if np.isnan(found):
                found = value
            elif not (np.isnan(value) or np.isclose(value, found)):
                fault = f'the id "{entry.id[:60]}" has {value:g} here, and {found:g} on an earlier row'
                raise BadRow(table.place(row, column), fault, "Give each essay an id of its own")
        return found


class MarkReader:
    """Where no scale is given, a score that lies far from the others is a bad row, as it is in training."""

    def __init__(
        self,
        sources: Sources,
        entries: Sequence[Entry],
        rubric: Rubric,
        machine: Sequence[Column],
        words: Column | None,
    ) -> None:
        self._sources = sources
        self._rubric = rubric
        self._human = _human_cells(sources, rubric, machine)
        # The table of people's scores.
        self.table = self._human[0].table
        self._rater = sources.rater(self.table)
        self._machine = [_Numbers(sources, column) for column in machine]
        scaled = ((column.table, column.table.find(f"{column.title}_scaled")) for column in machine)
        self._scaled = [None if at is None else _Numbers(sources, Column(table, at)) for table, at in scaled]
        self._words = _Numbers(sources, words) if words else None
        self._counts = [self._usual_count(human, entries) for human in self._human]
        self.scale_by, self.groups = self._scale_groups(entries)
        by_group = defaultdict(list)
        for entry, group in zip(entries, self.groups, strict=True):
            by_group[group].append(entry)
        self.stated = {
            (trait, group): scale
            for trait, human in enumerate(self._human)
            for group, members in by_group.items()
            if (scale := human.stated_scale(self._rows(*members)))
        }
        self._usual = {group: self._usual_ranges(group, members) for group, members in by_group.items()}

    def _rows(self, *entries: Entry) -> list[int]:
        """Those that hold people's scores of these essays."""
        return [row for entry in entries for row in self._sources.rows(entry, self.table)]

    def _usual_count(self, human: TraitCells, entries: Sequence[Entry]) -> int:
        """How many ratings a sum needs."""
        return max(len(human.columns), human.usual_count(map(self._rows, entries)))

    def _scale_groups(self, entries: Sequence[Entry]) -> tuple[str | None, list[str]]:
        """The column that tells each essay's scale, if there is one, and each essay's value of it."""
        sources = self._sources
        name = next(filter(None, map(self._rubric.scale_column, sources.tables)), None)
        if name is not None:
            return name, [cell.strip() for cell in sources.cells(entries, sources.column(name, "Check --scale-by."))]
        prompts = prompt_labels(sources.prompts(entries)) if self._rubric.leaves_scales_open else None
        if prompts is not None and (fault := mixed_scales(self._rubric.names, self._human_scores(entries), prompts)):
            log.info(printable(f"{self.table.path}: {fault}. Each prompt is measured apart, unless you give --scale."))
            title = sources.prompt.title if sources.prompt else "prompt"
            return title, ["" if prompt == BLANK else prompt for prompt in prompts]
        return None, [ONE_GROUP] * len(entries)

    def _human_scores(self, entries: Sequence[Entry]) -> np.ndarray:
        """As far as they can be read, with a row an essay."""
        scores = np.full((len(entries), len(self._human)), np.nan)
        for essay, trait in np.ndindex(scores.shape):
            with suppress(BadRow):
                scores[essay, trait], _ = self._human[trait].read(self._rows(entries[essay]), None, self._counts[trait])
        return scores

    def _scale(self, trait: int, group: str) -> Scale | None:
        return self._rubric.known_scale(trait, self.scale_by, group) or self.stated.get((trait, group))

    def _usual_ranges(self, group: str, entries: Sequence[Entry]) -> list[tuple[Scale | None, Scale | None]]:
        """For each trait, those of people's ratings and of the machine's scores. None where the scale is known."""
        ranges: list[tuple[Scale | None, Scale | None]] = []
        for trait, (human, machine) in enumerate(zip(self._human, self._machine, strict=True)):
            if self._scale(trait, group):
                ranges.append((None, None))
                continue
            of_people = human.plausible(self._rows(*entries))
            of_machine = machine.plausible(entries)
            if of_people and of_machine:
                of_machine = of_machine.holding(np.array([of_people.low, of_people.high]))
            ranges.append((of_people, of_machine))
        return ranges

    def _raters(self, entry: Entry, rows: list[int]) -> list[str]:
        """The rater of each of these rows of the essay. Raises `BadRow` if two rows cannot be told apart."""
        rater = self._rater
        if rater and rater.table is not self.table:
            check_rows(self.table, rows, None, entry.id)
            return raters_of_rows(rater.table, self._sources.rows(entry, rater.table), rater.number)[:1]
        column = rater.number if rater else None
        check_rows(self.table, rows, column, entry.id)
        return raters_of_rows(self.table, rows, column)

    def read(self, entry: Entry, group: str) -> Marked:
        """For an essay that has a row of people's scores. Raises `BadRow` if it cannot be used."""
        place = self._sources.place(entry)
        if self.scale_by and not group:
            raise BadRow(place, f'column "{self.scale_by}" is empty, so the scale is not known')
        rows = self._rows(entry)
        names = self._raters(entry, rows)
        scores = []
        ratings = []
        for trait, (usual_for_people, usual_for_machine) in enumerate(self._usual[group]):
            scale = self._scale(trait, group)
            human, given = self._human[trait].read(rows, scale, self._counts[trait], usual_for_people)
            machine = self._machine[trait].read(entry, scale, usual_for_machine)
            scaled_column = self._scaled[trait]
            scaled = scaled_column.read(entry, scale) if scaled_column else np.nan
            if np.any(np.abs([human, machine, scaled, *given]) > _LARGEST):
                raise BadRow(place, "a score is too large to be one")
            scores.append((human, machine, scaled))
            ratings.append(given)
        words = self._words.read(entry) if self._words else 0
        if self._words and not words >= 0:
            raise BadRow(f'{place}, column "{self._words.column.title}"', "this is not a number of words")
        raters = [human.raters(names) for human in self._human]
        return Marked(entry=entry, group=group, scores=scores, ratings=ratings, raters=raters, words=words)


def _human_cells(sources: Sources, rubric: Rubric, machine: Sequence[Column]) -> list[TraitCells]:
    """From the table of --scores, unless only the first table has such columns beside the machine's own."""
    table = sources.tables[-1]
    traits = rubric.traits
    if not TraitCells.are_in(table, traits[0]):
        taken = [column.number for column in machine if column.table is sources.table]
        if sources.table.find(rubric.columns[0]) not in (None, *taken):
            table = sources.table
    for trait in traits:
        if not TraitCells.are_in(table, trait):
            raise _lacking(table, trait)
    found = [TraitCells(table, trait, rubric.combine) for trait in traits]
    for human, column in zip(found, machine, strict=True):
        _check_sides(human, column)
    return found


def _check_sides(human: TraitCells, machine: Column) -> None:
    """`score` names its column after the trait, as the raters' table does, so the two are easily confused."""
    table = human.table
    if machine.table is table and human.columns == [machine.number]:
        kept = f"{machine.title}_input"
        advice = "If the raters' scores are in another table, give it as --scores."
        if table.find(kept) is not None:
            advice = f'If the raters\' scores are in "{kept}", give that as --human.'
        fault = f'--human and --machine both name the column "{machine.title}", which can only agree with itself'
        raise ConfigError(f"{table.path}: {fault}.", advice)
    is_named_alike = human.columns == [table.find(machine.title)]
    if is_named_alike and table.find("flags") is not None and machine.table.find("flags") is None:
        log.warning(
            f"the raters' scores are taken from {table.path}, which looks like the output of score. "
            "If the tables are swapped, give that one first, and the raters' table as --scores."
        )


def _lacking(table: Table, trait: Trait) -> InputError:
    name = next((name for name in trait.columns if table.find(name) is None), trait.name)
    return table.lacks(name, "Check --human.")
