"""`probe`, from files to its report."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from nea_disco.config import DEFAULT_SEED, KINDS, PathLike, PretrainConfig
from nea_disco.data.pieces import PieceFinder
from nea_disco.errors import ConfigError, InputError
from nea_disco.evaluation.bootstrap import Sample
from nea_disco.evaluation.findings import Figures, figures_of
from nea_disco.evaluation.measures import Moments, ranks
from nea_disco.evaluation.probes import arguments, contents, planted, robustness
from nea_disco.evaluation.probes.contents import FEWEST_ESSAYS, folds_of, probed
from nea_disco.evaluation.probes.corruptions import Pieced, corrupted, donors_for
from nea_disco.evaluation.spans import Elements
from nea_disco.features.corpus import Corpus
from nea_disco.features.words import word_counts
from nea_disco.io.essays import Essays, Layout, read_essays
from nea_disco.io.labels.ratings import Rated, Trait
from nea_disco.io.labels.rubric import Rubric, groups_of, optional_scores, rated_files
from nea_disco.io.labels.scales import in_order
from nea_disco.io.labels.spans import read_labels
from nea_disco.io.output import files
from nea_disco.io.problems import Problems
from nea_disco.io.tables import names
from nea_disco.progress import log, progress
from nea_disco.report.probes import write_probe_report
from nea_disco.scoring.attacks.evidence import Argument
from nea_disco.scoring.predictor import Context, Predictor
from nea_disco.text.elements import ARGUMENT_STRENGTH, mean_effectiveness
from nea_disco.text.indicators import built_in_indicators
from nea_disco.text.tokenizer import Tokenizer

_DRAFT = ("writer", "draft")


@dataclass(frozen=True)
class ProbeJob:
    """What the user asks of `probe`."""

    essays: PathLike
    model: PathLike
    most_essays: int
    layout: Layout = field(default_factory=Layout)
    skip_bad_rows: bool = False
    rubric: Rubric | None = None
    ratings: PathLike | None = None
    rating_column: str = "coherence"
    seed: int = DEFAULT_SEED
    spans: PathLike | None = None
    effectiveness: PathLike | None = None
    drafts: PathLike | None = None
    draft_column: str = "total"
    includes_essays: bool = False


def probe(job: ProbeJob, model: Predictor, untrained: Predictor, folder: Path) -> Figures:
    """`model` is the one under test. `untrained` has its word vectors under a new encoder."""
    problems = Problems(job.skip_bad_rows)
    every = read_essays(job.essays, job.layout).usable(problems)
    _check_count(every)
    rated = _read_ratings(job, problems)
    drafts = _read_drafts(job, problems)
    labels = _read_labels(job, model, every, problems)
    spec = model.model.spec
    tokenizer = model.model.tokenizer
    chosen = np.sort(np.random.default_rng(job.seed).permutation(len(every.ids))[: job.most_essays])
    essays = every.only(chosen.tolist())
    if len(chosen) < len(every.ids):
        share = f"{len(chosen):,} of the {len(every.ids):,}"
        log.info(f"{job.essays}: probing with {share} essays. Raise --most-essays to use more.")
    # The attacks pair essays by prompt, even for a model that reads none.
    pairs = zip(model.contexts(essays), essays.prompts(), strict=True)
    contexts = [context._replace(prompt=prompt) for context, prompt in pairs]
    model.check_scales(contexts)
    corpus = model.analyse(essays.documents)
    true, with_ratings = ([elements[essay] for essay in chosen] for elements in labels)
    human = {ARGUMENT_STRENGTH: np.array([*map(mean_effectiveness, with_ratings)])} if any(with_ratings) else {}
    human |= {name: scores[chosen] for name, scores in _scores(job, model, every, problems).items()}
    facts = {f"score: {name}": scores for name, scores in human.items()}
    facts["log of words"] = np.log1p(word_counts(corpus))
    facts["log of paragraphs"] = np.log(np.diff(corpus.essay_offsets))
    facts["prompt"] = np.array([cell.strip() for cell in essays.find(names.PROMPT_ID) or essays.prompts()], object)
    log.info("Trying the attacks.")
    real = model.predict(essays.documents, contexts)
    usual = Counter(contexts).most_common(1)[0][0]
    elements = true if job.spans else [prediction.elements for prediction in real]
    argued = list(map(Argument, (document.raw for document in essays.documents), elements, facts["prompt"]))
    attacks = robustness.attack_figures(model, real, contexts, argued, job.seed)
    log.info("Probing the vectors.")
    models = {contents.TRAINED: model, contents.UNTRAINED: untrained}
    vectors = {name: encoder.encode(essays.documents) for name, encoder in models.items()}
    others, cosines = contents.nearest(vectors[contents.TRAINED])
    negatives = list(_negatives(corpus, tokenizer, job.seed))
    found: Figures = {
        "model": Path(job.model).name,
        "kind": "scorer" if spec else "encoder",
        "order_traits": list(spec.order_traits) if spec else [],
        "essays": len(chosen),
        "essays_read": len(every.ids),
        "left_out": len(problems.left_out),
        "trained_on": sum(map(model.model.has_learned_from, essays.texts)),
        "tricks": attacks,
        "order": list(contents.order_figures(models, vectors, corpus.ids(tokenizer), negatives)),
        "probes": list(contents.probe_figures(vectors, facts)),
        "neighbours": list(contents.neighbour_figures(others, facts)),
        "ratings": rated and _rating_figures(models, rated, usual),
        "length": list(arguments.length_figures(real, human)),
        "spans": arguments.tagging_figures(model, real, contexts, (true, with_ratings), facts["prompt"].tolist())
        if any(true)
        else None,
        "drafts": drafts and _draft_figures(model, drafts, usual),
        "planted": planted.planted_figures(model, essays.documents, contexts, job.seed),
        "map": list(contents.essay_figures(essays.ids, vectors[contents.TRAINED], others, cosines)),
    }
    write_probe_report(folder, found, essays, others, facts, problems, includes_essays=job.includes_essays)
    files.write_json(folder / "metrics.json", found)
    return found


def _check_count(essays: Essays) -> None:
    size = len(essays.ids)
    if size < FEWEST_ESSAYS:
        raise InputError(f"{essays.table.path}: {size} essays are too few to probe with. Give {FEWEST_ESSAYS} or more.")


def _read_ratings(job: ProbeJob, problems: Problems) -> Rated | None:
    if job.ratings is None:
        return None
    essays = read_essays(job.ratings, Layout(wanted=[job.rating_column]))
    essays.column(job.rating_column, "Name the column of the raters' scores with --rating-column.")
    (rated,) = rated_files([essays], Rubric([Trait(job.rating_column)]), problems)
    _check_count(rated.essays)
    return rated


def _read_labels(job: ProbeJob, model: Predictor, essays: Essays, problems: Problems) -> tuple[Elements, Elements]:
    """Each essay's elements, and those that are rated."""
    if job.spans is None:
        return [()] * len(essays.ids), [()] * len(essays.ids)
    if not (model.tagger and model.tagger.tagging):
        raise ConfigError("--spans needs a scorer that carries a tagger, such as --model argument.")
    texts = [document.raw for document in essays.documents]
    types = model.tagger.tagging.types
    return read_labels(job.spans, job.effectiveness, essays.ids, texts, problems, types)


def _read_drafts(job: ProbeJob, problems: Problems) -> Rated | None:
    """By writer, and then by draft."""
    if job.drafts is None:
        return None
    essays = read_essays(job.drafts, Layout(wanted=["writer", "draft", job.draft_column]))
    essays.column(job.draft_column, "Name the column of the raters' scores with --draft-column.")
    (rated,) = rated_files([essays], Rubric([Trait(job.draft_column)]), problems)
    writers, drafts = (rated.essays.column(name, "Each draft needs its writer and its number.") for name in _DRAFT)
    ranks = {draft: rank for rank, draft in enumerate(in_order(drafts))}
    order = sorted(range(len(drafts)), key=lambda at: (writers[at], ranks[drafts[at]]))
    return replace(rated, essays=rated.essays.only(order), scores=rated.scores[order])


def _draft_figures(model: Predictor, drafts: Rated, context: Context) -> Figures:
    essays = drafts.essays
    predictions = model.predict(essays.documents, [context] * len(essays.ids))
    rows = arguments.draft_figures(predictions, essays.column(_DRAFT[0], ""), drafts.scores[:, 0])
    return {"source": Path(essays.table.path).name, "outputs": list(rows)}


def _scores(job: ProbeJob, model: Predictor, essays: Essays, problems: Problems) -> dict[str, np.ndarray]:
    """People's scores: those asked for, or else those of a scorer's traits that the essays have.

    Where prompts have scales of their own, each prompt's are standardised apart.
    """
    traits = model.outputs if model.model.spec else []
    present = [Trait(name) for name in traits if any(map(str.strip, essays.find([], name) or ()))]
    rubric = job.rubric or (Rubric(present) if present else None)
    if rubric is None:
        return {}
    scores = optional_scores([essays], rubric, problems)
    groups = np.array(groups_of(essays, rubric.scale_column(essays)))
    for group in set(groups) if len(set(groups)) > 1 else ():
        values = np.ma.masked_invalid(scores[groups == group])
        scores[groups == group] = ((values - values.mean(axis=0)) / values.std(axis=0)).filled(np.nan)
    return dict(zip(rubric.names, scores.T, strict=True))


def _rating_figures(models: dict[str, Predictor], rated: Rated, context: Context) -> Figures:
    """Spearman's correlation with people's ratings. A scorer is told that each text has this `context`."""
    documents = rated.essays.documents
    human = rated.scores[:, 0]
    model = models[contents.TRAINED]
    predictions = model.predict(documents, [context] * len(documents))
    sample = Sample.resampled(len(documents))
    found = {f"own output: {name}": np.array([p.scores[name] for p in predictions]) for name in model.probed_outputs}
    found |= {name: probed(encoder.encode(documents), human) for name, encoder in models.items()}
    found[arguments.LENGTH] = np.array([prediction.measures["words"] for prediction in predictions])
    ranked = {name: ranks(values) for name, values in found.items() if not np.isnan(values).any()}
    spearman = {name: Moments.of(ranks(human), ranked[name], sample).pearson for name in ranked}
    rows = [{"system": name, **figures_of({"spearman": values})} for name, values in spearman.items()]
    return {"source": Path(rated.essays.table.path).name, "texts": len(documents), "systems": rows}


def _negatives(corpus: Corpus, tokenizer: Tokenizer, seed: int) -> Iterator[contents.Negatives]:
    """Each kind that works on enough essays, those essays, and their negatives' ids."""
    config = PretrainConfig(shuffles=tuple(KINDS))
    finder = PieceFinder(tokenizer, built_in_indicators(), config.swap_by_sense)
    pieces = finder.pieces_of_each(corpus, config.units)
    ids = corpus.ids(tokenizer)
    recased = tokenizer.recased_ids()
    for number, kind in enumerate(progress(KINDS, "Corruptions", unit="kind")):
        essays = np.flatnonzero(pieces[number].lengths)
        if len(essays) >= FEWEST_ESSAYS:
            rng = np.random.default_rng([seed, number])
            negatives = {}
            # A fold at a time, or a probe could learn as intact the very paragraphs that a held-out negative was given.
            for fold in folds_of(len(essays)):
                own = [Pieced(ids[essay], pieces[number][essay]) for essay in essays[fold]]
                for at, essay, donor in zip(fold, own, donors_for(own, rng), strict=True):
                    negatives[at] = corrupted(essay, config.moves[number], donor=donor, recased=recased, rng=rng)
            yield kind, essays, [negatives[at] for at in range(len(essays))]
