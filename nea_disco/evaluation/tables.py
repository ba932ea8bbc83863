"""Evidence from a table that holds people's scores beside a machine's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nea_disco.config import PathLike, ReportConfig
from nea_disco.errors import ConfigError, InputError
from nea_disco.evaluation.evidence import TRAINED_ON, Evidence, Predictions, TraitScores
from nea_disco.evaluation.rows import Columns, Row, RowReader
from nea_disco.features import corpus
from nea_disco.features.words import word_counts
from nea_disco.io.cells import document_of
from nea_disco.io.labels.origins import prompt_labels, usual_column, writer_keys
from nea_disco.io.labels.ratings import BadRow, padded
from nea_disco.io.labels.rubric import Rubric, scales_of, subgroups_of
from nea_disco.io.labels.scales import Scales
from nea_disco.io.problems import Problems
from nea_disco.io.tables import names
from nea_disco.io.tables.table import Table, read_table
from nea_disco.model_file.contents import ModelFile
from nea_disco.progress import log
from nea_disco.scoring.calibration.rescaling import as_score_type, fitted_rescaling
from nea_disco.scoring.clusters import clusters_by_labels
from nea_disco.scoring.flags.checks import FEWEST_WORDS
from nea_disco.scoring.score_table import TRAINED_ON_COLUMN, cuts_by_trait
from nea_disco.text.hashes import essay_hash

MACHINE = "the machine"
_FOOT_ROWS = 3


@dataclass(frozen=True)
class EvaluationJob:
    """What the user asks of `evaluate`. `scorer` is the model that gave the machine's scores, if they have named it."""

    table: PathLike
    rubric: Rubric
    columns: Columns
    report: ReportConfig
    scorer: ModelFile | None = None


def read_evidence(job: EvaluationJob, problems: Problems) -> Evidence:
    """From the rows that have both scores. The others are added to the `problems`."""
    rubric = job.rubric
    columns = job.columns
    report = job.report
    if len(columns.machine) != len(rubric.traits):
        mismatch = f"--machine names {len(columns.machine)} columns and --human {len(rubric.traits)}"
        raise ConfigError(f"{mismatch}. Give as many.")
    table = read_table(job.table, [*rubric.columns, *columns.machine], columns.sheet, or_documents=False)
    id_column = table.id_column(columns.id)
    text_column = table.role(names.TEXT, columns.text, "--text-column")
    writer_column = usual_column(table, names.WRITER, columns.writer, "writer_column")
    ids = [f"{table.unit} {number}" for number in table.numbers] if id_column is None else table.cells(id_column)
    documents = [] if text_column is None else list(map(document_of, table.cells(text_column)))
    texts = [document.text for document in documents]
    reader = RowReader(table, rubric, columns, counts_words=text_column is None or bool(columns.words))
    rows = _scored_rows(table, reader, ids=ids, id_column=id_column, problems=problems)

    is_trained_on = _trained_on(table, texts, job.scorer)
    trained_on = [row.number for row in rows if is_trained_on[row.number]]
    if len(trained_on) == len(rows):
        fault = f"the scorer learned from the labels of all {len(rows):,} essays, so they cannot test it"
        raise InputError(f"{table.path}: {fault}. Give essays that it has not seen.")
    for number in trained_on:
        problems.unused(table.place(number), ids[number], TRAINED_ON)
    rows = [row for row in rows if not is_trained_on[row.number]]
    kept = [row.number for row in rows]

    def cells(column: int) -> list[str]:
        return [table.rows[number][column] for number in kept]

    ids = [ids[number] for number in kept]
    given_ids = [name for name in ids if name.strip()]
    if writer_column is None and (repeats := len(given_ids) - len(set(given_ids))):
        log.warning(f"{table.path}: {repeats:,} ids are repeated. If the essays are too, the intervals are too narrow.")
    words = None
    if reader.words:
        words = np.array([row.words for row in rows])
    elif documents:
        words = word_counts(corpus.analyse(documents[number] for number in kept))
    groups = np.array([row.group for row in rows])
    traits = _traits(table.path, rows, groups, rubric.declared(groups, reader.scale_by, reader.stated))
    writers = [""] * len(kept) if writer_column is None else writer_keys(cells(writer_column))
    copies = [_copy_key(texts[number]) if texts else "" for number in kept]
    flags_columns = table.named("flags")
    return Evidence(
        ids=ids,
        texts=[texts[number] for number in kept] if texts and report.includes_essays else None,
        words=words,
        groups=groups,
        traits=traits,
        lead=MACHINE,
        score_type=report.score_type,
        subgroups={name: subgroups_of(cells(table.column(name, "Check --group.")), name) for name in report.subgroups},
        flagged=np.array([bool(cell.strip()) for cell in cells(flags_columns[0])]) if flags_columns else None,
        cuts=cuts_by_trait(report.cuts, Scales({trait.name: dict(trait.scales) for trait in traits})),
        prompts=None if reader.prompt_column is None else prompt_labels(cells(reader.prompt_column)),
        clusters=clusters_by_labels(writers, copies),
        trained_on=len(trained_on),
    )


def _copy_key(text: str) -> str:
    """What copies of an essay share. Short answers are often the same by chance, and have none."""
    return essay_hash(text) if len(text.split()) >= FEWEST_WORDS else ""


def _scored_rows(
    table: Table, reader: RowReader, ids: Sequence[str], id_column: int | None, problems: Problems
) -> list[Row]:
    rows = []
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
    return rows


def _trained_on(table: Table, texts: Sequence[str], scorer: ModelFile | None) -> list[bool]:
    """For each row, whether the scorer learned from its essay. The `scorer` knows, and so does a table from `score`."""
    if scorer and not texts:
        raise table.lacks("text", "--model needs the essays, to recognise those that it learned from.")
    if scorer:
        return list(map(scorer.has_learned_from, texts))
    marks = table.named(TRAINED_ON_COLUMN)
    return [any(row[column].strip().casefold() in ("true", "1") for column in marks) for row in table.rows]


def _traits(source: str, rows: Sequence[Row], groups: np.ndarray, declared: Scales) -> list[TraitScores]:
    humans, machines, given = np.moveaxis(np.array([row.scores for row in rows]), 2, 0)
    traits = []
    for at, (name, found) in enumerate(scales_of(humans, groups, declared).by_trait.items()):
        human = humans[:, at]
        machine = machines[:, at]
        known = declared.by_trait[name]
        if np.isnan(human + machine).all():
            raise InputError(f'{source}: no row has both scores for "{name}".')
        scales = found | {key: found[key].holding(machine[groups == key]) for key in found if key not in known}
        if set(scales) - set(known):
            described = Scales({name: scales}, declared.column).described(name)
            log.info(f"{name}: taking the scale to be {described}. Give --scale if it is another.")
        ends = ((key, (scale.low, scale.high)) for key, scale in known.items())
        off = sum(np.sum((groups == key) & ((machine < low) | (machine > high))) for key, (low, high) in ends)
        if off:
            log.warning(f"{name}: {off:,} of the machine's scores are off the scale. Rounding brings them to its ends.")
        is_given = not np.isnan(given[~np.isnan(machine), at]).any()
        scaled = given[:, at] if is_given else _rescaled(human, machine, groups, Scales({name: scales}))
        ratings = padded([row.ratings[at] for row in rows])
        predictions = Predictions(machine[None], scaled[None], is_given)
        traits.append(TraitScores(name, scales, human, ratings, {MACHINE: predictions}))
    return traits


def _rescaled(human: np.ndarray, machine: np.ndarray, groups: np.ndarray, scales: Scales) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        rescaling = fitted_rescaling(scales, groups, human[:, None], machine[:, None])
    return as_score_type("scaled", machine[:, None], groups, scales, rescaling)[:, 0]
