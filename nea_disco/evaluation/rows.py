"""One row of a table that holds people's scores beside a machine's."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from nea_disco.io.labels.mixed_scales import mixed_scales
from nea_disco.io.labels.origins import BLANK, prompt_labels, usual_column
from nea_disco.io.labels.ratings import BadRow, Trait, TraitCells
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.labels.scales import ONE_GROUP, Scale
from nea_disco.io.labels.scales import number as as_number
from nea_disco.io.tables import names
from nea_disco.io.tables.table import Table
from nea_disco.progress import log, printable

_WORDS: names.Names = [["words", "word_count", "num_words"], ["length"]]
# Squares of larger numbers, summed, could overflow.
_LARGEST = 1e12


@dataclass(frozen=True)
class Columns:
    """`machine` has one column a trait. The others are found by their usual names unless they are given."""

    machine: Sequence[str]
    id: str | None = None
    text: str | None = None
    words: str | None = None
    prompt: str | None = None
    writer: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Row:
    """`scores` has, for each trait, people's, the machine's, and the machine's scaled one. `group` tells its scale."""

    number: int
    group: str
    scores: list[tuple[float, float, float]]
    ratings: list[list[float]]
    words: float


class RowReader:
    """Where no scale is given, a score that lies far from the others is a bad row, as it is in training."""

    def __init__(self, table: Table, rubric: Rubric, columns: Columns, counts_words: bool) -> None:
        def one(title: str, flag: str) -> TraitCells:
            table.column(title, f"Check {flag}.")
            return TraitCells(table, Trait(title, [title]), "mean")

        self._table = table
        self._rubric = rubric
        for title in (title for trait in rubric.traits for title in trait.columns):
            table.column(title, "Check --human.")
        self._human = [TraitCells(table, trait, rubric.combine) for trait in rubric.traits]
        self._machine = [one(title, "--machine") for title in columns.machine]
        if any(human.columns == machine.columns for human, machine in zip(self._human, self._machine, strict=True)):
            log.warning("--human and --machine name the same column, which can only agree with itself.")
        scaled = (f"{title}_scaled" for title in columns.machine)
        self._scaled = [None if table.find(title) is None else one(title, "--machine") for title in scaled]
        words = table.role(_WORDS, columns.words, "--words-column") if counts_words else None
        self.words = None if words is None else one(table.header[words], "--words-column")
        self.prompt_column = usual_column(table, names.ANY_PROMPT, columns.prompt, "prompt_column")
        self.scale_by, self._groups = self._scale_groups()
        rows_of_group = defaultdict(list)
        for row, group in enumerate(self._groups):
            rows_of_group[group].append(row)
        self.stated = {
            (trait, group): scale
            for trait, human in enumerate(self._human)
            for group, rows in rows_of_group.items()
            if (scale := human.stated_scale(rows))
        }
        self._usual = {group: self._usual_ranges(group, rows) for group, rows in rows_of_group.items()}

    def _scale_groups(self) -> tuple[str | None, list[str]]:
        """The column that tells each row's scale, if there is one, and each row's value of it."""
        table = self._table
        name = self._rubric.scale_column(table)
        if name is not None:
            return name, [cell.strip() for cell in table.cells(table.column(name, "Check --scale-by."))]
        if self.prompt_column is not None and self._rubric.leaves_scales_open:
            prompts = prompt_labels(table.cells(self.prompt_column))
            fault = mixed_scales(self._rubric.names, self._human_scores(), prompts)
            if fault and prompts is not None:
                log.info(printable(f"{table.path}: {fault}. Each prompt is measured apart, unless you give --scale."))
                return table.header[self.prompt_column], ["" if prompt == BLANK else prompt for prompt in prompts]
        return None, [ONE_GROUP] * len(table.rows)

    def _human_scores(self) -> np.ndarray:
        """As far as they can be read, with a row an essay."""
        scores = np.full((len(self._table.rows), len(self._human)), np.nan)
        for row, trait in np.ndindex(scores.shape):
            with suppress(BadRow):
                scores[row, trait], _ = self._human[trait].read([row], None, len(self._human[trait].columns))
        return scores

    def _scale(self, trait: int, group: str) -> Scale | None:
        return self._rubric.known_scale(trait, self.scale_by, group) or self.stated.get((trait, group))

    def _usual_ranges(self, group: str, rows: list[int]) -> list[tuple[Scale | None, Scale | None]]:
        """For each trait, those of people's ratings and of the machine's scores. None where the scale is known."""
        ranges: list[tuple[Scale | None, Scale | None]] = []
        for trait, (human, machine) in enumerate(zip(self._human, self._machine, strict=True)):
            if self._scale(trait, group):
                ranges.append((None, None))
                continue
            of_people = human.plausible(rows)
            of_machine = machine.plausible(rows)
            if of_people and of_machine:
                of_machine = of_machine.holding(np.array([of_people.low, of_people.high]))
            ranges.append((of_people, of_machine))
        return ranges

    def read(self, number: int) -> Row:
        """Raises `BadRow` if it cannot be used."""
        table = self._table
        group = self._groups[number]
        if number in table.faults:
            raise BadRow(table.place(number), table.faults[number])
        if self.scale_by and not group:
            raise BadRow(table.place(number, table.find(self.scale_by)), "the cell is empty, so the scale is not known")
        scores = []
        ratings = []
        for trait, (usual_for_people, usual_for_machine) in enumerate(self._usual[group]):
            scale = self._scale(trait, group)
            people = self._human[trait]
            human, given = people.read([number], scale, len(people.columns), usual_for_people)
            machine = self._machine_score(self._machine[trait], number, scale, usual_for_machine)
            scaled = self._machine_score(self._scaled[trait], number, scale)
            if np.any(np.abs([human, machine, scaled, *given]) > _LARGEST):
                raise BadRow(table.place(number), "a score is too large to be one")
            scores.append((human, machine, scaled))
            ratings.append(given)
        words = self.words.read([number], None, 1)[0] if self.words else 0
        if self.words and not words >= 0:
            raise BadRow(table.place(number, self.words.columns[0]), "this is not a number of words")
        return Row(number, group, scores, ratings, words)

    def _machine_score(
        self, reader: TraitCells | None, row: int, scale: Scale | None, usual: Scale | None = None
    ) -> float:
        """It may be off the scale, and may be a number where people gave labels."""
        if reader is None:
            return np.nan
        is_label = scale and scale.levels and as_number(self._table.rows[row][reader.columns[0]]) is None
        return reader.read([row], scale if is_label else None, 1, usual)[0]
