"""Estimated effectiveness for the spans that nobody rated, for a tagger to learn from.

Only a quarter of PERSUADE's essays are rated, and a tagger soon knows those by heart. This linear model does not, and
it sees what a tagger cannot: the essay's prompt, and people's holistic score.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from nea_disco.text.elements import EFFECTIVENESS

_USUAL_LOG_SPAN = 3.3
_USUAL_LOG_ESSAY = 6
_ESSAY_WORDS_GAIN = 0.7


def estimated_ratings(essays: pd.DataFrame, rated: pd.DataFrame, elements: pd.DataFrame) -> pd.DataFrame:
    """The `elements` of those `essays` that have no `rated` span, with a column of probabilities for each rating."""
    essays, rated = essays.set_index("essay_id"), rated[rated.essay_id.isin(essays.essay_id)]
    unrated = elements[elements.essay_id.isin(essays.index) & ~elements.essay_id.isin(rated.essay_id)]
    features = _features(essays, pd.concat([rated, unrated]), essays.text[rated.essay_id.unique()])
    teacher = LogisticRegression(solver="newton-cg", tol=1e-3)
    teacher.fit(features[: len(rated)], rated.effectiveness.map(EFFECTIVENESS.index))
    chances = teacher.predict_proba(features[len(rated) :]).round(4).T
    return unrated.assign(**{name.lower(): column for name, column in zip(EFFECTIVENESS, chances, strict=True)})


def _features(essays: pd.DataFrame, spans: pd.DataFrame, known_texts: pd.Series) -> sparse.csr_array:
    owners = essays.index.get_indexer(pd.Index(spans.essay_id))
    kinds = pd.get_dummies(spans.discourse_type)
    texts = [essays.text[name][start:end] for name, start, end in spans[["essay_id", "start", "end"]].to_numpy()]
    own = np.log1p([[len(text.split())] for text in texts]) - _USUAL_LOG_SPAN
    whole = np.log([[len(text.split())] for text in essays.text])[owners] - _USUAL_LOG_ESSAY
    dense = [kinds, kinds * own, kinds * own**2 / 2, kinds * whole, 2 * whole, whole**2]
    dense += [pd.get_dummies(essays[name]).iloc[owners] for name in ("prompt_id", "holistic")]
    bags = TfidfVectorizer(min_df=3, sublinear_tf=True, ngram_range=(1, 2), token_pattern=r"\w+|\S", lowercase=False)
    words = [bags.fit(known_texts).transform(texts), _ESSAY_WORDS_GAIN * bags.transform(essays.text)[owners]]
    return sparse.csr_array(sparse.hstack([np.hstack(dense, dtype=float), *words], format="csr"))
