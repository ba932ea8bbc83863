"""What was understood of a source, for the user to look over before training on it."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, repeat

import numpy as np

from nea_disco.config import PathLike
from nea_disco.errors import NeaDiscoError
from nea_disco.features.corpus import analyse
from nea_disco.features.words import word_counts
from nea_disco.io.essays import Essays
from nea_disco.io.labels.folds import all_ids, read_folds
from nea_disco.io.labels.origins import prompts_of, writers_of
from nea_disco.io.labels.ratings import repeated_ids
from nea_disco.io.labels.rubric import Rubric, check_one_scale, groups_of, rated_files, scales_of
from nea_disco.io.labels.scales import inferred_scale, number
from nea_disco.io.problems import Problems
from nea_disco.io.tables.joins import id_key
from nea_disco.progress import log
from nea_disco.scoring.flags.checks import FEWEST_WORDS

_MOST_SHOWN = 12

Fact = tuple[str, str]


def summary(essays: Essays, rubric: Rubric | None, folds: PathLike | None, problems: Problems) -> list[Fact]:
    """The rows that cannot be used are added to the `problems`."""
    facts = [*_layout(essays), *_sizes(essays)]
    if rubric:
        try:
            facts += _scores(essays, rubric, problems)
        except NeaDiscoError as error:
            if not problems.left_out:
                raise
            facts.append(("Scores", str(error)))
            if not any(row.is_fault for row in problems.left_out):
                problems.bad(essays.table.path, "", "no essay has a score")
    else:
        usable = essays.usable(problems)
        for essay, (place, reason) in repeated_ids(usable).items():
            problems.bad(place, usable.ids[essay], reason)
        facts.append(("Could be scores", _numeric_columns(essays) or "no column"))
    if folds:
        found = read_folds(folds)
        ids = set(map(id_key, essays.ids))
        shown = ", ".join(f"{len(fold.test & ids):,} essays in fold {number}" for number, fold in found.items())
        facts.append(("Folds", f"{shown}; {len(all_ids(found) - ids):,} ids have no essay"))
    return facts


def _layout(essays: Essays) -> Iterator[Fact]:
    table = essays.table
    yield "Format", table.form
    if table.unit == "file":
        yield "Ids", f'the files\' names, such as "{essays.ids[0]}"'
    else:
        yield "Columns", table.listed()
        yield "Texts", table.listed([essays.text_column])
        ids = essays.id_column
        yield "Ids", "none, so numbered from 1" if ids is None else f'{table.listed([ids])}, such as "{essays.ids[0]}"'
    joined = essays.layout.joined_scores
    for name, other in (("scores", joined.table if joined else None), ("prompts", essays.layout.prompt_table)):
        if other:
            yield f"Table of {name}", f"{other.form}; {len(other.rows):,} rows of {other.listed()}"
    prompts = Counter(filter(None, essays.prompts()))
    example = f', such as "{_start(next(iter(prompts), ""))}"'
    yield "Prompts", f"{len(prompts):,} different ones, for {prompts.total():,} essays{example}" if prompts else "none"
    writers = Counter(filter(None, writers_of([essays])))
    if writers:
        yield "Writers", f"{len(writers):,} different ones, for {writers.total():,} essays"


def _sizes(essays: Essays) -> Iterator[Fact]:
    documents = [document for document in essays.documents if document.text]
    rows = len(essays.table.rows)
    yield "Essays", f"{len(essays.ids):,}" + (f", in {rows:,} rows" if rows != len(essays.ids) else "")
    if documents:
        corpus = analyse(documents)
        words = word_counts(corpus)
        paragraphs = np.diff(corpus.essay_offsets)
        yield "Words", f"{_spread(words)}; {np.sum(words < FEWEST_WORDS):,} essays have fewer than {FEWEST_WORDS}"
        yield "Paragraphs", f"{_spread(paragraphs)}; {np.sum(paragraphs == 1):,} essays have only one"
        yield "Repeated texts", f"{len(documents) - len({document.text for document in documents}):,}"
    named = zip(essays.ids, essays.documents, strict=True)
    aside = [f'{name}, {part}: "{_start(text)}"' for name, document in named for part, text in document.set_aside]
    yield from _listed("Set aside", aside)
    unclear = [name for name, one in zip(essays.ids, essays.documents, strict=True) if one.has_unclear_paragraphs]
    yield from _listed("Unclear paragraphs", unclear)


def _start(text: str) -> str:
    return " ".join(text.split())[:60]


def _listed(title: str, lines: list[str]) -> Iterator[Fact]:
    more = [f"and {len(lines) - _MOST_SHOWN:,} more"] * (len(lines) > _MOST_SHOWN)
    return zip(chain([title], repeat("")), [*lines[:_MOST_SHOWN], *more], strict=False)


def _spread(counts: np.ndarray) -> str:
    return f"{counts.min():,} to {counts.max():,}, median {np.median(counts):,.0f}"


def _scores(essays: Essays, rubric: Rubric, problems: Problems) -> Iterator[Fact]:
    (found,) = rated_files([essays], rubric, problems)
    column = rubric.scale_column(essays)
    groups = np.array(groups_of(found.essays, column))
    scales = scales_of(found.scores, groups, rubric.declared(groups, column, found.stated))
    check_one_scale(essays, rubric, found.scores, prompts_of([found.essays]))
    for name, columns, scores, ratings in zip(rubric.names, found.columns, found.scores.T, found.ratings, strict=True):
        twice = np.sum(np.sum(~np.isnan(ratings), axis=1) > 1)
        raters = f"; {twice:,} have several ratings" if twice else ""
        if any(scale.low == scale.high for scale in scales.by_trait[name].values()) and len(scores) > 1:
            log.warning(f"every score in {columns} is the same, so training needs --scale, or scores that differ.")
        yield name, f"{np.sum(~np.isnan(scores)):,} scores from {columns}{raters}; scale {scales.described(name)}"


def _numeric_columns(essays: Essays) -> str:
    joined = essays.layout.joined_scores
    table = joined.table if joined else essays.table
    found = []
    for column, title in enumerate(table.header):
        values = [number(cell.replace(",", ".")) for cell in set(table.cells(column)) if cell.strip()]
        if title and values and None not in values and (joined or column != essays.id_column):
            found.append(f'"{title}" ({inferred_scale(np.array(values))})')
    return ", ".join(found[:_MOST_SHOWN]) + (f" and {len(found) - _MOST_SHOWN} more" if found[_MOST_SHOWN:] else "")
