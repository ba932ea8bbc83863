"""What a scorer has to beat: the mean, length and paragraph shape, and TF-IDF ridge."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils.extmath import safe_sparse_dot

from nea_disco.features.corpus import Corpus, Ints
from nea_disco.scoring.clusters import left_out_errors
from nea_disco.text.tokenizer import WORD_PATTERN

BASELINES = ("mean", "length and shape", "TF-IDF ridge")
MEAN, _, STRONGEST = BASELINES

_PENALTIES = np.logspace(-1, 3, 13)
# TF-IDF rows have length 1; this keeps the log length from drowning them.
_LENGTH_WEIGHT = 0.1
# Large, so that the penalty hardly touches a group's intercept.
_GROUP_WEIGHT = 3.0


def baseline_scores(
    texts: Sequence[str],
    corpus: Corpus,
    scores: np.ndarray,
    groups: np.ndarray,
    train: Ints,
    dev: Ints,
    test: Ints,
    clusters: Ints | None = None,
    fits_dev: bool = False,
) -> dict[str, np.ndarray]:
    """Each baseline's scores for `test`. It learns from `train` and is tuned on `dev`, where they are not NaN.

    Where essays are in `groups` with scales of their own, each group has its own mean and intercept.
    A training essay among `test` gets the score that ridge would give it had its cluster been left out. One that
    `fits_dev` then learns from the development essays too, for the sake of all the essays that are in neither part.
    """
    fitted = np.r_[train, dev] if fits_dev else train
    unseen = np.setdiff1d(test, np.r_[train, dev])
    clusters = np.arange(len(texts)) if clusters is None else clusters
    shape = _shape(corpus)
    shape = StandardScaler().fit(shape[train]).transform(shape)
    fewest = 2 if len(train) > 50 else 1
    vectorizer = TfidfVectorizer(token_pattern=WORD_PATTERN, ngram_range=(1, 2), sublinear_tf=True, min_df=fewest)
    terms = vectorizer.fit([texts[essay] for essay in fitted]).transform(texts)
    members = groups[:, None] == np.unique(groups[train])
    intercepts = _GROUP_WEIGHT * members[:, : members.shape[1] * (members.shape[1] > 1)]
    tfidf = sparse.hstack([terms, _LENGTH_WEIGHT * shape[:, :1], intercepts], format="csr")

    def ridge_scores(features: np.ndarray) -> np.ndarray:
        columns = []
        for trait in scores.T:
            known = train[~np.isnan(trait[train])]
            fits = [Ridge(penalty).fit(features[known], trait[known]) for penalty in _PENALTIES]
            best = min(fits, key=lambda fit: np.nansum((fit.predict(features[dev]) - trait[dev]) ** 2))
            predicted = best.predict(features)
            if np.isin(test, known).any():
                predicted[known] = left_out_scores(features[known], trait[known], best.alpha, clusters[known])
            if fits_dev:
                known = fitted[~np.isnan(trait[fitted])]
                predicted[unseen] = Ridge(best.alpha).fit(features[known], trait[known]).predict(features[unseen])
            columns.append(np.clip(predicted[test], trait[known].min(), trait[known].max()))
        return np.column_stack(columns)

    means = np.tile(np.nanmean(scores[fitted], axis=0), (len(texts), 1))
    for mask in members.T:
        known = scores[fitted[mask[fitted]]]
        counts = np.sum(~np.isnan(known), axis=0)
        means[mask] = np.where(counts, np.nansum(known, axis=0) / np.maximum(counts, 1), means[mask])
    found = means[test], ridge_scores(np.hstack([shape, intercepts])), ridge_scores(tfidf)
    return dict(zip(BASELINES, found, strict=True))


def left_out_scores(features: np.ndarray, scores: np.ndarray, penalty: float, clusters: Ints) -> np.ndarray:
    """Each essay's score by ridge regression on the essays of all the other clusters."""
    inverse = np.linalg.inv(safe_sparse_dot(features, features.T, dense_output=True) + penalty * np.eye(len(scores)))
    sums = inverse.sum(axis=1)
    # This is I - H for a fit whose intercept has no penalty.
    residual = penalty * (inverse - np.outer(sums, sums) / sums.sum())
    errors = left_out_errors(residual @ scores[:, None], clusters, lambda at: residual[at[:, :, None], at[:, None]])
    return np.asarray(scores - errors[:, 0])


def _shape(corpus: Corpus) -> np.ndarray:
    """Log length first; then counts and lengths of sentences and paragraphs."""
    paragraphs = np.split(np.diff(corpus.sentence_offsets[corpus.paragraph_offsets]), corpus.essay_offsets[1:-1])
    sentences = np.diff(corpus.paragraph_offsets[corpus.essay_offsets])
    rows = []
    for lengths, count in zip(paragraphs, sentences, strict=True):
        total = lengths.sum()
        logs = np.log([total, count, len(lengths), lengths[0], lengths[-1], lengths.max(), lengths.min()])
        rows.append([*logs, logs[0] ** 2, lengths.std() / lengths.mean(), min(len(lengths), 5), len(lengths) == 1])
    return np.array(rows, float)
