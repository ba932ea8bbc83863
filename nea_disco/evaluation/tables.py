"""Evidence from a table that holds people's scores beside a machine's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nea_disco.config import PathLike, ReportConfig
from nea_disco.data import corpus, features
from nea_disco.errors import ConfigError, InputError
from nea_disco.evaluation.evidence import Evidence, Predictions, TraitScores
from nea_disco.io import names
from nea_disco.io.cells import document_of
from nea_disco.io.problems import Problems
from nea_disco.io.ratings import BadRow, Trait, TraitCells, padded
from nea_disco.io.rubric import Rubric, scales_of, subgroups_of
from nea_disco.io.scales import ONE_GROUP, Scale, Scales
from nea_disco.io.scales import number as as_number
from nea_disco.io.tables import Table, read_table
from nea_disco.progress import log
from nea_disco.runtime.rescaling import as_score_type, fitted_rescaling
from nea_disco.runtime.score_table import cuts_by_trait

MACHINE = "the machine"
_WORDS: names.Names = [["words", "word_count", "num_words"], ["length"]]
_FOOT_ROWS = 3
# Squares of larger numbers, summed, could overflow.
_LARGEST = 1e12


@dataclass(frozen=True)
class Columns:
    """`machine` has one column a trait. The others are found by their usual names unless they are given."""

    machine: Sequence[str]
    id: str | None = None
    text: str | None = None
    words: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class _Row:
    """`scores` has, for each trait, people's, the machine's, and the machine's scaled one."""

    number: int
    prompt: str
    scores: list[tuple[float, float, float]]
    ratings: list[list[float]]
    words: float


def read_evidence(
    path: PathLike, rubric: Rubric, columns: Columns, settings: ReportConfig, problems: Problems
) -> Evidence:
    if len(columns.machine) != len(rubric.traits):
        mismatch = f"--machine names {len(columns.machine)} columns and --human {len(rubric.traits)}"
        raise ConfigError(f"{mismatch}. Give as many.")
    table = read_table(path, [*rubric.columns, *columns.machine], columns.sheet, or_documents=False)
    id_column = table.id_column(columns.id)
    text_column = table.role(names.TEXT, columns.text, "--text-column")
    ids = [f"{table.unit} {number}" for number in table.numbers] if id_column is None else table.cells(id_column)
    reader, rows = _RowReader(table, rubric, columns, counts_words=text_column is None or bool(columns.words)), []
    for number, name in enumerate(ids):
        if number >= len(ids) - _FOOT_ROWS and names.is_total([table.rows[number][id_column or 0]]):
            problems.unused(table.place(number), name, "a row of totals, not an essay")
            continue
        try:
            row = reader.read(number)
        except BadRow as bad:
            problems.bad(bad.args[0], name, bad.args[1])
            continue
        has_human, has_machine = (~np.isnan(row.scores)[:, :2]).T
        if (has_human & has_machine).any():
            rows.append(row)
        else:
            problems.unused(table.place(number), name, "no machine score" if has_human.any() else "no human score")
    if not rows:
        cause = problems.left_out[-1]
        raise InputError(f"{table.path}: no row has both scores. {cause.place}: {cause.reason}.")

    def cells(column: int) -> list[str]:
        return [table.rows[row.number][column] for row in rows]

    ids, prompts = [ids[row.number] for row in rows], np.array([row.prompt for row in rows])
    if repeats := len(given := [name for name in ids if name.strip()]) - len(set(given)):
        log.warning(f"{table.path}: {repeats:,} ids are repeated. If the essays are too, the intervals are too narrow.")
    documents = [] if text_column is None else list(map(document_of, cells(text_column)))
    texts, words = [document.text for document in documents] or None, np.array([row.words for row in rows])
    counts = words if reader.words else features.word_counts(corpus.analyse(documents)) if documents else None
    subgroups = {name: subgroups_of(cells(table.column(name, "Check --group.")), name) for name in settings.subgroups}
    traits = _traits(table.path, rows, prompts, rubric.declared(prompts, reader.scale_by))
    found = Evidence(ids, texts, counts, prompts, traits, MACHINE, None, settings.score_type, subgroups)
    flagged = np.array([bool(cell.strip()) for cell in cells(named[0])]) if (named := table.named("flags")) else None
    cuts = cuts_by_trait(settings.cuts, Scales({trait.name: dict(trait.scales) for trait in traits}))
    return replace(found, flagged=flagged, cuts=cuts)


class _RowReader:
    def __init__(self, table: Table, rubric: Rubric, columns: Columns, counts_words: bool) -> None:
        def one(title: str, flag: str) -> TraitCells:
            table.column(title, f"Check {flag}.")
            return TraitCells(table, Trait(title, [title]), "mean")

        self._table, self._rubric, self.scale_by = table, rubric, rubric.scale_column(table)
        self._prompt = None if self.scale_by is None else table.column(self.scale_by, "Check --scale-by.")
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

    def read(self, number: int) -> _Row:
        table = self._table
        if number in table.faults:
            raise BadRow(table.place(number), table.faults[number])
        prompt = ONE_GROUP if self._prompt is None else table.rows[number][self._prompt].strip()
        if self._prompt is not None and not prompt:
            raise BadRow(table.place(number, self._prompt), "the cell is empty, so the scale is not known")
        scores, ratings = [], []
        for trait, readers in enumerate(zip(self._human, self._machine, self._scaled, strict=True)):
            scale = self._rubric.known_scale(trait, self.scale_by, prompt)
            human, given = readers[0].read([number], scale, len(readers[0].columns))
            machine, scaled = (self._machine_score(reader, number, scale) for reader in readers[1:])
            if np.any(np.abs([human, machine, scaled, *given]) > _LARGEST):
                raise BadRow(table.place(number), "a score is too large to be one")
            scores.append((human, machine, scaled))
            ratings.append(given)
        words = self.words.read([number], None, 1)[0] if self.words else 0
        if self.words and not words >= 0:
            raise BadRow(table.place(number, self.words.columns[0]), "this is not a number of words")
        return _Row(number, prompt, scores, ratings, words)

    def _machine_score(self, reader: TraitCells | None, row: int, scale: Scale | None) -> float:
        """It may be off the scale, and may be a number where people gave labels."""
        if reader is None:
            return np.nan
        is_label = scale and scale.levels and as_number(self._table.rows[row][reader.columns[0]]) is None
        return reader.read([row], scale if is_label else None, 1)[0]


def _traits(source: str, rows: Sequence[_Row], prompts: np.ndarray, declared: Scales) -> list[TraitScores]:
    humans, machines, given = np.moveaxis(np.array([row.scores for row in rows]), 2, 0)
    spanned, traits = scales_of(humans, prompts, declared), []
    for at, (name, found) in enumerate(spanned.by_trait.items()):
        human, machine, known = humans[:, at], machines[:, at], declared.by_trait[name]
        if np.isnan(human + machine).all():
            raise InputError(f'{source}: no row has both scores for "{name}".')
        scales = found | {key: found[key].holding(machine[prompts == key]) for key in found if key not in known}
        if set(scales) - set(known):
            described = Scales({name: scales}, declared.column).described(name)
            log.info(f"{name}: taking the scale to be {described}. Give --scale if it is another.")
        ends = ((key, (scale.low, scale.high)) for key, scale in known.items())
        if off := sum(np.sum((prompts == key) & ((machine < low) | (machine > high))) for key, (low, high) in ends):
            log.warning(f"{name}: {off:,} of the machine's scores are off the scale. Rounding brings them to its ends.")
        is_given = not np.isnan(given[~np.isnan(machine), at]).any()
        scaled = given[:, at] if is_given else _rescaled(human, machine, prompts, Scales({name: scales}))
        ratings = padded([row.ratings[at] for row in rows])
        predictions = Predictions(machine[None], scaled[None], is_given)
        traits.append(TraitScores(name, scales, human, ratings, {MACHINE: predictions}))
    return traits


def _rescaled(human: np.ndarray, machine: np.ndarray, prompts: np.ndarray, scales: Scales) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        rescaling = fitted_rescaling(scales, prompts, human[:, None], machine[:, None])
    return as_score_type("scaled", machine[:, None], prompts, scales, rescaling)[:, 0]
