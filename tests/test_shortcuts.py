"""Fast ways to a result, held to the plain ones."""

import numpy as np
import pytest
from conftest import TEST, column, corpus_of
from rapidfuzz import process
from rapidfuzz.distance import OSA

from nea_disco.features.relevance import _key_words, bags_of, measures, paragraph_log_odds, words_of
from nea_disco.model_file.reading import shipped_relevance
from nea_disco.proofreading.suggestions import _maybe_near, _words_by_length


@pytest.mark.parametrize("word", ["becuase", "teh", "definatly", "zzz", "caf\xe9s", "wouldn'tt"])
def test_sifting_by_letters_loses_no_near_word(word):
    for length in range(3, 10):
        every = _words_by_length()[length][0].tolist()
        near = process.extract(word, every, scorer=OSA.distance, score_cutoff=3, limit=None)
        assert {one for one, _, _ in near} <= set(_maybe_near(word, length, 3))


@pytest.mark.parametrize("text", [*column(TEST, "text")[:3], "Dogs bark.\n\n...\n\nCats sleep.", "Dogs bark.", "..."])
def test_paragraphs_get_the_relatedness_that_each_gets_alone(text):
    model = shipped_relevance()
    paragraphs = text.split("\n\n")
    expected = np.full((len(paragraphs), 2), np.nan)
    (whole,) = bags_of(corpus_of([text]), model)
    for at, own in enumerate(bags_of(corpus_of(paragraphs), model)):
        counts = whole.counts - [own.counts[own.rows == row].sum() for row in whole.rows]
        rest = whole._replace(rows=whole.rows[counts > 0], counts=counts[counts > 0])
        if len(own.rows) and len(rest.rows):
            pairs = (own, rest), (rest, own)
            expected[at] = [measures(words_of(a, model), _key_words(b, model)) @ model.kernel for a, b in pairs]
    np.testing.assert_allclose(paragraph_log_odds(corpus_of([text]), model), expected + model.bias, atol=1e-4)
