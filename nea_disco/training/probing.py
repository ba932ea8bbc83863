"""`probe`, from files to its report."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from nea_disco.config import DEFAULT_SEED
from nea_disco.data.features import word_counts
from nea_disco.errors import InputError
from nea_disco.evaluation.bootstrap import Sample
from nea_disco.evaluation.findings import Figures, figures_of
from nea_disco.evaluation.measures import Moments
from nea_disco.evaluation.probes import contents
from nea_disco.evaluation.probes.linear import FEWEST_ESSAYS, probed
from nea_disco.evaluation.probes.order import TRAINED, UNTRAINED, order_figures
from nea_disco.evaluation.probes.planting import planted_figures
from nea_disco.evaluation.probes.robustness import trick_figures
from nea_disco.evaluation.probes.subject import Context, Reader, Subject
from nea_disco.io.essays import Essays, Layout, read_essays
from nea_disco.io.files import PathLike, write_json
from nea_disco.io.names import PROMPT_ID
from nea_disco.io.problems import Problems
from nea_disco.io.ratings import Rated, Trait
from nea_disco.io.rubric import Rubric, groups_of, rated_files
from nea_disco.progress import log
from nea_disco.report.probes import write_probe_report


@dataclass(frozen=True)
class ProbeJob:
    """What the user asks of `probe`. `model` is a scorer's file, or else an encoder's."""

    essays: PathLike
    model: PathLike
    is_scorer: bool
    most_essays: int
    layout: Layout = field(default_factory=Layout)
    skip_bad_rows: bool = False
    rubric: Rubric | None = None
    ratings: PathLike | None = None
    rating_column: str = "coherence"
    seed: int = DEFAULT_SEED


def probe(job: ProbeJob, folder: Path) -> Figures:
    problems = Problems(job.skip_bad_rows)
    every = read_essays(job.essays, job.layout).usable(problems)
    _check_count(every)
    rated = _read_ratings(job, problems)
    subject = Subject.of_scorer(job.model) if job.is_scorer else Subject.of_encoder(job.model)
    chosen = np.sort(np.random.default_rng(job.seed).permutation(len(every.ids))[: job.most_essays])
    essays = every.only(chosen.tolist())
    if len(chosen) < len(every.ids):
        log.info(
            f"{job.essays}: probing with {len(chosen):,} of the {len(every.ids):,} essays. --most-essays sets that."
        )
    contexts, corpus = subject.contexts(essays), subject.reader.corpus(essays.texts)
    facts = {name: scores[chosen] for name, scores in _scores(job, subject, every, problems).items()} | {
        "log of words": np.log1p(word_counts(corpus)),
        "log of paragraphs": np.log(np.diff(corpus.essay_offsets)),
        "prompt": np.array([cell.strip() for cell in essays.find(PROMPT_ID) or essays.prompts()], object),
    }
    log.info("Trying the tricks.")
    tricks = trick_figures(subject, essays.texts, contexts, job.seed)
    log.info("Probing the vectors.")
    readers = {TRAINED: subject.reader, UNTRAINED: subject.reader.untrained(job.seed)}
    vectors = {name: reader.vectors(corpus) for name, reader in readers.items()}
    others, cosines = contents.nearest(vectors[TRAINED])
    found: Figures = {
        "model": Path(job.model).name,
        "kind": "scorer" if job.is_scorer else "encoder",
        "order_traits": list(subject.marker.spec.order_traits) if subject.marker else [],
        "essays": len(chosen),
        "essays_read": len(every.ids),
        "left_out": len(problems.left_out),
        "tricks": tricks,
        "order": list(order_figures(subject, readers, vectors, corpus, job.seed)),
        "probes": list(contents.probe_figures(vectors, facts)),
        "neighbours": list(contents.neighbour_figures(others, facts)),
        "ratings": rated and _rating_figures(subject, readers, rated, Counter(contexts).most_common(1)[0][0]),
        "planted": planted_figures(subject, essays.texts, contexts, job.seed),
        "map": list(contents.essay_figures(essays.ids, vectors[TRAINED], others, cosines)),
    }
    write_probe_report(folder, found, essays, others, facts, problems)
    write_json(folder / "metrics.json", found)
    return found


def _check_count(essays: Essays) -> None:
    if len(essays.ids) < FEWEST_ESSAYS:
        raise InputError(
            f"{essays.table.path}: {len(essays.ids)} essays are too few to probe with. Give {FEWEST_ESSAYS} or more."
        )


def _read_ratings(job: ProbeJob, problems: Problems) -> Rated | None:
    if job.ratings is None:
        return None
    essays = read_essays(job.ratings, Layout(wanted=[job.rating_column]))
    essays.column(job.rating_column, "Name the column of people's ratings with --rating-column.")
    (rated,) = rated_files([essays], Rubric([Trait(job.rating_column)]), problems)
    _check_count(rated.essays)
    return rated


def _scores(job: ProbeJob, subject: Subject, essays: Essays, problems: Problems) -> dict[str, np.ndarray]:
    """People's scores: those asked for, or else those of a scorer's traits that the essays have.

    Where prompts have scales of their own, each prompt's are standardised apart.
    """
    traits = subject.marker.spec.scales.traits if subject.marker else []
    present = [Trait(name) for name in traits if any(map(str.strip, essays.find([], name) or ()))]
    if (rubric := job.rubric or (Rubric(present) if present else None)) is None:
        return {}
    # An essay with no score is still probed in every other way, so it is not listed as left out.
    own = Problems(problems.skip)
    (rated,) = rated_files([essays], rubric, own)
    faults = (row for row in own.left_out if row.is_fault)
    problems.left_out.extend(replace(row, reason=f"{row.reason}; only its scores are left out") for row in faults)
    scores = np.full((len(essays.ids), len(rubric.names)), np.nan)
    scores[np.isin([rows[0] for rows in essays.rows], [rows[0] for rows in rated.essays.rows])] = rated.scores
    groups = np.array(groups_of(essays, rubric.scale_column(essays)))
    for group in set(groups) if len(set(groups)) > 1 else ():
        values = np.ma.masked_invalid(scores[groups == group])
        scores[groups == group] = ((values - values.mean(axis=0)) / values.std(axis=0)).filled(np.nan)
    return {f"score: {name}": column for name, column in zip(rubric.names, scores.T, strict=True)}


def _rating_figures(subject: Subject, readers: dict[str, Reader], rated: Rated, context: Context) -> Figures:
    """Spearman's correlation with people's ratings. A scorer is told that each text has this `context`."""
    texts, human = rated.essays.texts, rated.scores[:, 0]
    corpus, judged = subject.reader.corpus(texts), subject.judged(texts, [context] * len(texts))
    found = {f"own output: {name}": judged[name].to_numpy(float) for name in subject.outputs}
    found |= {name: probed(reader.vectors(corpus), human) for name, reader in readers.items()}
    found["number of words"], sample = word_counts(corpus), Sample.resampled(len(texts))
    rows = [
        {"system": name, **figures_of({"spearman": Moments.of(rankdata(human), rankdata(own), sample).pearson})}
        for name, own in found.items()
        if not np.isnan(own).any()
    ]
    return {"source": Path(rated.essays.table.path).name, "texts": len(texts), "systems": rows}
