"""Evidence from tables that hold people's scores and a machine's."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from nea_disco.config import PathLike, ReportConfig
from nea_disco.errors import ConfigError, InputError
from nea_disco.evaluation.evidence import TRAINED_ON, Evidence, Predictions, TraitScores
from nea_disco.evaluation.rows import Marked, MarkReader
from nea_disco.evaluation.sources import Entry, Sources
from nea_disco.features import corpus
from nea_disco.features.words import word_counts
from nea_disco.io.cells import document_of
from nea_disco.io.essays import Layout
from nea_disco.io.labels.origins import prompt_labels, writer_keys
from nea_disco.io.labels.periods import periods_of
from nea_disco.io.labels.ratings import BadRow, padded, padded_raters
from nea_disco.io.labels.rubric import Rubric, scales_of, subgroups_of
from nea_disco.io.labels.scales import Scales
from nea_disco.io.problems import Problems
from nea_disco.io.tables import names
from nea_disco.io.tables.table import read_table
from nea_disco.model_file.contents import ModelFile
from nea_disco.progress import log
from nea_disco.scoring.calibration.rescaling import as_score_type, fitted_rescaling
from nea_disco.scoring.clusters import clusters_by_labels
from nea_disco.scoring.flags.checks import FEWEST_WORDS
from nea_disco.scoring.score_table import TRAINED_ON_COLUMN, cuts_by_trait
from nea_disco.text.hashes import essay_hash

MACHINE = "the machine"
_FEWEST_TO_SHOW_A_SCALE = 10
_WORDS: names.Names = [["words", "word_count", "num_words"], ["length"]]


@dataclass(frozen=True)
class EvaluationJob:
    """What the user asks of `evaluate`. `machine` has a column for each trait.

    `scorer` is the model that gave the machine's scores, if they have named it.
    """

    table: PathLike
    layout: Layout
    rubric: Rubric
    machine: Sequence[str]
    report: ReportConfig
    words_column: str | None = None
    period_column: str | None = None
    scorer: ModelFile | None = None


def read_evidence(job: EvaluationJob, problems: Problems) -> Evidence:
    """From the essays that have both scores. The others are added to the `problems`."""
    rubric = job.rubric
    report = job.report
    if len(job.machine) != len(rubric.traits):
        mismatch = f"--machine names {len(job.machine)} columns and --human {len(rubric.traits)}"
        raise ConfigError(f"{mismatch}. Give as many.")
    layout = job.layout
    table = read_table(job.table, layout.names, layout.sheet, or_documents=False, encoding=layout.encoding)
    sources = Sources(table, layout)
    machine = [sources.column(name, "Check --machine.") for name in job.machine]
    words = sources.role(_WORDS, job.words_column, "words_column") if job.words_column or not sources.text else None
    entries = sources.entries(machine, problems)
    reader = MarkReader(sources, entries, rubric=rubric, machine=machine, words=words)
    marked = _marked_essays(sources, entries, reader, problems)
    essays = _unseen(sources, marked, job.scorer, problems)
    entries = [essay.entry for essay in essays]

    def cells(name: str, flag: str) -> list[str]:
        return sources.cells(entries, sources.column(name, f"Check {flag}."))

    documents = list(map(document_of, sources.cells(entries, sources.text)))
    counts = word_counts(corpus.analyse(documents)) if sources.text and not words else None
    groups = np.array([essay.group for essay in essays])
    traits = _traits(sources.table.path, essays, groups, rubric.declared(groups, reader.scale_by, reader.stated))
    writers = writer_keys(sources.cells(entries, sources.writer))
    flags = sources.find("flags")
    period = job.period_column
    return Evidence(
        ids=[entry.id for entry in entries],
        texts=[document.text for document in documents] if sources.text and report.includes_essays else None,
        words=np.array([essay.words for essay in essays]) if words else counts,
        groups=groups,
        traits=traits,
        lead=MACHINE,
        score_type=report.score_type,
        subgroups={name: subgroups_of(cells(name, "--group"), name) for name in report.subgroups},
        flagged=np.array(list(map(bool, sources.cells(entries, flags)))) if flags else None,
        cuts=cuts_by_trait(report.cuts, Scales({trait.name: dict(trait.scales) for trait in traits})),
        prompts=prompt_labels(_prompts(sources, entries, layout)),
        clusters=clusters_by_labels(writers, [_copy_key(document.text) for document in documents]),
        trained_on=len(marked) - len(essays),
        periods=periods_of(cells(period, "--period"), period) if period else None,
    )


def _prompts(sources: Sources, entries: Sequence[Entry], layout: Layout) -> list[str]:
    prompts = sources.prompts(entries)
    if layout.prompts and not any(prompts):
        raise InputError(f"{layout.prompts}: no row matches an essay of {sources.table.path}. Check their ids.")
    return prompts


def _copy_key(text: str) -> str:
    """What copies of an essay share. Short answers are often the same by chance, and have none."""
    return essay_hash(text) if len(text.split()) >= FEWEST_WORDS else ""


def _marked_essays(sources: Sources, entries: Sequence[Entry], reader: MarkReader, problems: Problems) -> list[Marked]:
    essays = []
    for entry, group in zip(entries, reader.groups, strict=True):
        place = sources.place(entry)
        if not sources.rows(entry, reader.table):
            problems.unused(place, entry.id, f"no row in {reader.table.path}")
            continue
        try:
            essay = reader.read(entry, group)
        except BadRow as bad:
            problems.bad(bad.args[0], entry.id, bad.args[1])
            continue
        has_human, has_machine = (~np.isnan(essay.scores)[:, :2]).T
        if (has_human & has_machine).any():
            essays.append(essay)
        else:
            problems.unused(place, entry.id, "no machine score" if has_human.any() else "no human score")
    if not essays:
        cause = problems.left_out[-1]
        hint = " The ids of both tables must match." * (len(sources.tables) > 1)
        raise InputError(f"{sources.table.path}: no row has both scores. {cause.place}: {cause.reason}.{hint}")
    return essays


def _unseen(sources: Sources, essays: Sequence[Marked], scorer: ModelFile | None, problems: Problems) -> list[Marked]:
    """Without the essays that the scorer learned from. The `scorer` knows them, and so does a table from `score`."""
    entries = [essay.entry for essay in essays]
    if scorer and not sources.text:
        raise sources.table.lacks("text", "--model needs the essays, to recognise those that it learned from.")
    if scorer:
        is_seen = [scorer.has_learned_from(document_of(cell).text) for cell in sources.cells(entries, sources.text)]
    else:
        marks = sources.cells(entries, sources.find(TRAINED_ON_COLUMN))
        is_seen = [cell.strip().casefold() in ("true", "1") for cell in marks]
    if all(is_seen):
        fault = f"the scorer learned from the labels of all {len(essays):,} essays, so they cannot test it"
        raise InputError(f"{sources.table.path}: {fault}. Give essays that it has not seen.")
    for entry in compress(entries, is_seen):
        problems.unused(sources.place(entry), entry.id, TRAINED_ON)
    return [essay for essay, seen in zip(essays, is_seen, strict=True) if not seen]


def _traits(source: str, essays: Sequence[Marked], groups: np.ndarray, declared: Scales) -> list[TraitScores]:
    humans, machines, given = np.moveaxis(np.array([essay.scores for essay in essays]), 2, 0)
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
        _warn_of_other_scale(name, human, machine)
        is_given = not np.isnan(given[~np.isnan(machine), at]).any()
        scaled = given[:, at] if is_given else _rescaled(human, machine, groups, Scales({name: scales}))
        ratings = padded([essay.ratings[at] for essay in essays])
        raters = padded_raters([essay.raters[at] for essay in essays], ratings)
        predictions = Predictions(machine[None], scaled[None], is_given)
        traits.append(TraitScores(name, scales, human, ratings, {MACHINE: predictions}, raters))
    return traits


def _warn_of_other_scale(trait: str, human: np.ndarray, machine: np.ndarray) -> None:
    has_both = ~np.isnan(human + machine)
    human = human[has_both]
    machine = machine[has_both]
    if len(human) >= _FEWEST_TO_SHOW_A_SCALE and not human.min() <= np.median(machine) <= human.max():
        log.warning(
            f"the raters' scores for {trait} run from {human.min():g} to {human.max():g}, and most of the machine's "
            "lie outside that range, so they may be on different scales. Check --human, --machine and --combine."
        )


def _rescaled(human: np.ndarray, machine: np.ndarray, groups: np.ndarray, scales: Scales) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        rescaling = fitted_rescaling(scales, groups, human[:, None], machine[:, None])
    return as_score_type("scaled", machine[:, None], groups, scales, rescaling)[:, 0]
