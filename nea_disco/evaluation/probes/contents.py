"""What the vectors hold: linear probes for facts and for order, nearest neighbours, and a map."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from nea_disco.data.corpus import Ragged
from nea_disco.evaluation.bootstrap import Sample, ratio
from nea_disco.evaluation.findings import Figures, figures_of, mean_figures
from nea_disco.evaluation.measures import Moments
from nea_disco.evaluation.order import order_credits, shape_log_odds, shapes
from nea_disco.evaluation.probes.linear import FEWEST_ESSAYS, cross_fitted, order_log_odds, probed
from nea_disco.runtime.predictor import Predictor

# By name, a value an essay: floats, where NaN is unknown, or labels, where "" is.
Facts = Mapping[str, np.ndarray]
TRAINED, UNTRAINED = "linear probe", "untrained encoder"
# A kind of corruption, the essays that it works on, and their negatives' ids.
Negatives = tuple[str, np.ndarray, list[np.ndarray]]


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
        targets, sample = values[known], Sample.resampled(int(known.sum()))
        if targets.dtype.kind == "f":
            guesses = {system: probed(rows[known], targets) for system, rows in vectors.items()}
            fits = {system: Moments.of(targets, guess, sample) for system, guess in guesses.items()}
            draws = {system: 1 - ratio(fit.mse, fit.variances[0]) for system, fit in fits.items()}
            measure, chance = "R²", 0.0
        else:
            _, labels, counts = np.unique(targets, return_inverse=True, return_counts=True)
            draws = {system: sample.means(probed(rows[known], labels) == labels)[1] for system, rows in vectors.items()}
            measure, chance = "accuracy", float(counts.max() / len(labels))
        yield {"target": name, "essays": len(targets), "measure": measure, "chance": chance, **figures_of(draws)}


def nearest(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each essay's nearest other, by the cosine of the standardised vectors, and that cosine."""
    standard = StandardScaler().fit_transform(vectors)
    distances, others = NearestNeighbors(n_neighbors=1, metric="cosine").fit(standard).kneighbors()
    return others[:, 0], 1 - distances[:, 0]


def neighbour_figures(others: np.ndarray, facts: Facts) -> Iterator[Figures]:
    """How alike an essay and its nearest neighbour are in each fact, beside two essays taken at random."""
    for name, values, known in _varying(facts):
        both = known & known[others]
        ours, theirs, sample = values[both], values[others[both]], Sample.resampled(int(both.sum()))
        if values.dtype.kind == "f":
            measure, chance, draws = "correlation", 0.0, Moments.of(ours, theirs, sample).pearson
        else:
            counts = np.unique(values[known], return_counts=True)[1]
            chance = float(np.sum(counts * (counts - 1)) / (known.sum() * (known.sum() - 1)))
            measure, draws = "share that match", sample.means(ours == theirs)[1]
        yield {"target": name, "measure": measure, "chance": chance, **figures_of({"neighbours": draws})}


def essay_figures(
    ids: Sequence[str], vectors: np.ndarray, others: np.ndarray, cosines: np.ndarray
) -> Iterator[Figures]:
    """Each essay's place on the map, which is the first two principal components, and its neighbour."""
    standard = np.pad(StandardScaler().fit_transform(vectors), ((0, 0), (0, 1)))
    with np.errstate(invalid="ignore"):
        places = PCA(2, svd_solver="full").fit_transform(standard).tolist()
    for name, (x, y), other, cosine in zip(ids, places, others, cosines.tolist(), strict=True):
        yield {"essay_id": name, "x": x, "y": y, "neighbour": ids[other], "cosine": cosine}


def order_figures(
    models: Mapping[str, Predictor], vectors: Mapping[str, np.ndarray], ids: Ragged, kinds: Iterable[Negatives]
) -> Iterator[Figures]:
    """A row for each kind and system. `vectors` are the essays' under each of the `models`."""
    trained, tokenizer = models[TRAINED], models[TRAINED].model.tokenizer
    intact = shapes(tokenizer, [ids[essay] for essay in range(len(ids))])
    for kind, essays, negatives in kinds:
        corrupted = {name: model.encode_ids(negatives) for name, model in models.items()}
        found = {name: order_log_odds(vectors[name][essays], corrupted[name]) for name in models}
        if trained.model.spec is None:
            sides = vectors[TRAINED][essays], corrupted[TRAINED]
            found = {"own head": np.hstack([trained.log_odds(side) for side in sides]), **found}
        found["shape only"] = _by_shape(np.stack([intact[essays], shapes(tokenizer, negatives)]))
        for system, log_odds in found.items():
            yield {"corruption": kind, "system": system, **mean_figures(**order_credits(*log_odds.T))}


def _by_shape(pairs: np.ndarray) -> np.ndarray:
    return cross_fitted(pairs.shape[1], lambda known, asked: shape_log_odds(pairs[:, known], pairs[:, asked]).T)
