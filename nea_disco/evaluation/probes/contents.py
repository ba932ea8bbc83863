"""What the vectors hold: linear probes for facts and for order, nearest neighbours, and a map.

Each essay's answer comes from a probe that was fitted without it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from nea_disco.evaluation.bootstrap import Sample, ratio
from nea_disco.evaluation.findings import Figures, figures_of, mean_figures
from nea_disco.evaluation.measures import Moments
from nea_disco.evaluation.probes.linear import Components, logistic, ridge, standardised
from nea_disco.evaluation.probes.order import order_credits, shape_log_odds, shapes
from nea_disco.features.corpus import Ragged, offsets_of
from nea_disco.model_file.contents import ModelFile
from nea_disco.scoring.predictor import Predictor

# By name, a value an essay: floats, where NaN is unknown, or labels, where "" is.
Facts = Mapping[str, np.ndarray]
TRAINED = "linear probe"
UNTRAINED = "untrained encoder"
# A kind of corruption, the essays that it works on, and their negatives' ids.
Negatives = tuple[str, np.ndarray, list[np.ndarray]]
FEWEST_ESSAYS = 10

_FOLDS = 5
# A leaf of the boosted trees holds 20 rows or more, so on fewer pairs than this they can hardly split.
_ENOUGH_FOR_TREES = 100
_NEIGHBOURS_AT_ONCE = 1024


def with_random_bilstm(model: ModelFile, seed: int) -> Predictor:
    """The same word vectors under a BiLSTM as Keras initialises it: Glorot, orthogonal, and a forget bias of 1."""
    rng = np.random.default_rng(seed)
    width = model.word_vectors.shape[1]
    units = model.vector_size // 2
    limit = np.sqrt(6 / (width + 4 * units))
    weights = []
    for _ in ("forward", "backward"):
        kernel = rng.uniform(-limit, limit, (width, 4 * units))
        orthogonal, triangle = np.linalg.qr(rng.normal(size=(4 * units, units)))
        recurrent_kernel = (orthogonal * np.sign(triangle.diagonal())).T
        bias = np.repeat([0, 1, 0, 0], units)
        weights += [np.ascontiguousarray(array, np.float32) for array in (kernel, recurrent_kernel, bias)]
    return Predictor(ModelFile(model.tokenizer, model.encoder | {"bilstm": weights}, heads={}))


def _varying(facts: Facts) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each fact that enough essays have and differ in, and which essays those are."""
    for name, values in facts.items():
        known = ~np.isnan(values) if values.dtype.kind == "f" else values != ""
        differ = len(set(values[known]))
        # Labels that are nearly all different are no classes.
        if known.sum() >= FEWEST_ESSAYS and differ > 1 and (values.dtype.kind == "f" or 2 * differ <= known.sum()):
            yield name, values, known


def probe_figures(vectors: Mapping[str, np.ndarray], facts: Facts) -> Iterator[Figures]:
    """R² for a number, or accuracy for a label, under each system's vectors and by always giving the usual answer."""
    for name, values, known in _varying(facts):
        targets = values[known]
        sample = Sample.resampled(int(known.sum()))
        if targets.dtype.kind == "f":
            guesses = {system: probed(rows[known], targets) for system, rows in vectors.items()}
            fits = {system: Moments.of(targets, guess, sample) for system, guess in guesses.items()}
            draws = {system: 1 - ratio(fit.mse, fit.variances[0]) for system, fit in fits.items()}
            measure = "R²"
            chance = 0.0
        else:
            _, labels, counts = np.unique(targets, return_inverse=True, return_counts=True)
            draws = {system: sample.means(probed(rows[known], labels) == labels)[1] for system, rows in vectors.items()}
            measure = "accuracy"
            chance = float(counts.max() / len(labels))
        yield {"target": name, "essays": len(targets), "measure": measure, "chance": chance, **figures_of(draws)}


def nearest(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each essay's nearest other, by the cosine of the standardised vectors, and that cosine."""
    standard = standardised(vectors, by=vectors)
    directions = standard / np.maximum(np.linalg.norm(standard, axis=1, keepdims=True), 1e-12)
    others = np.empty(len(vectors), int)
    for start in range(0, len(vectors), _NEIGHBOURS_AT_ONCE):
        rows = slice(start, start + _NEIGHBOURS_AT_ONCE)
        cosines = directions[rows] @ directions.T
        np.fill_diagonal(cosines[:, rows], -np.inf)
        others[rows] = cosines.argmax(axis=1)
    return others, np.sum(directions * directions[others], axis=1)


def neighbour_figures(others: np.ndarray, facts: Facts) -> Iterator[Figures]:
    """How alike an essay and its nearest neighbour are in each fact, beside two essays taken at random."""
    for name, values, known in _varying(facts):
        both = known & known[others]
        ours = values[both]
        theirs = values[others[both]]
        sample = Sample.resampled(int(both.sum()))
        if values.dtype.kind == "f":
            measure = "correlation"
            chance = 0.0
            draws = Moments.of(ours, theirs, sample).pearson
        else:
            counts = np.unique(values[known], return_counts=True)[1]
            chance = float(np.sum(counts * (counts - 1)) / (known.sum() * (known.sum() - 1)))
            measure = "share that match"
            draws = sample.means(ours == theirs)[1]
        yield {"target": name, "measure": measure, "chance": chance, **figures_of({"neighbours": draws})}


def essay_figures(
    ids: Sequence[str], vectors: np.ndarray, others: np.ndarray, cosines: np.ndarray
) -> Iterator[Figures]:
    """Each essay's place on the map, which is the first two principal components, and its neighbour."""
    two_wide = np.pad(vectors, ((0, 0), (0, 1)))
    places = Components.of(two_wide, two_wide[:0]).known[:, :2].tolist()
    for name, (x, y), other, cosine in zip(ids, places, others, cosines.tolist(), strict=True):
        yield {"essay_id": name, "x": x, "y": y, "neighbour": ids[other], "cosine": cosine}


def order_figures(
    models: Mapping[str, Predictor], vectors: Mapping[str, np.ndarray], ids: Ragged, kinds: Sequence[Negatives]
) -> Iterator[Figures]:
    """A row for each kind and system. `vectors` are the essays' under each of the `models`."""
    trained = models[TRAINED]
    tokenizer = models[TRAINED].model.tokenizer
    intact = shapes(tokenizer, [ids[essay] for essay in range(len(ids))])
    # The kinds are encoded together, which gives fuller batches.
    every_negative = [negative for _, _, negatives in kinds for negative in negatives]
    offsets = offsets_of([len(essays) for _, essays, _ in kinds])
    encoded = {name: Ragged(model.encode_ids(every_negative), offsets) for name, model in models.items()}
    for number, (kind, essays, negatives) in enumerate(kinds):
        corrupted = {name: rows[number] for name, rows in encoded.items()}
        found = {name: order_log_odds(vectors[name][essays], corrupted[name]) for name in models}
        if trained.model.spec is None:
            sides = vectors[TRAINED][essays], corrupted[TRAINED]
            found = {"own head": np.hstack([trained.log_odds(side) for side in sides]), **found}
        found["shape only"] = _by_shape(np.stack([intact[essays], shapes(tokenizer, negatives)]))
        for system, log_odds in found.items():
            yield {"corruption": kind, "system": system, **mean_figures(**order_credits(*log_odds.T))}


def _by_shape(pairs: np.ndarray) -> np.ndarray:
    if pairs.shape[1] < _ENOUGH_FOR_TREES:
        return order_log_odds(*pairs)
    return cross_fitted(pairs.shape[1], lambda known, asked: shape_log_odds(pairs[:, known], pairs[:, asked]).T)


def folds_of(count: int) -> list[np.ndarray]:
    """Each fold's rows, which depend on the count alone."""
    return np.array_split(np.random.default_rng(0).permutation(count), _FOLDS)


def cross_fitted(count: int, answers: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """`answers` learns from its first rows and answers for its second."""
    folds = folds_of(count)
    parts = [answers(np.setdiff1d(np.arange(count), fold), fold) for fold in folds]
    return np.asarray(np.concatenate(parts)[np.argsort(np.concatenate(folds))])


def probed(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """By ridge regression; on each label's indicator, unless the targets are floats."""

    def answers(known: np.ndarray, asked: np.ndarray) -> np.ndarray:
        rows = Components.of(vectors[known], vectors[asked])
        if targets.dtype.kind == "f":
            return ridge(rows, targets[known, None])[:, 0]
        labels = np.unique(targets[known])
        return np.asarray(labels[ridge(rows, targets[known, None] == labels).argmax(axis=1)])

    return cross_fitted(len(targets), answers)


def order_log_odds(originals: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """Two columns, by logistic regression: for each original, and for its negative, of being intact."""
    pairs = np.stack([originals, negatives])

    def answers(known: np.ndarray, asked: np.ndarray) -> np.ndarray:
        rows = Components.of(np.concatenate(pairs[:, known]), pairs[:, asked])
        return logistic(rows, np.repeat([1, 0], len(known))).T

    return cross_fitted(len(originals), answers)
