"""Signs that an essay has been padded. Saved scorers read them, so their definitions must not change."""

from functools import cache

import numpy as np

from nea_disco.features.corpus import Corpus, owners_of
from nea_disco.features.overlap import is_repeat, overlap
from nea_disco.text.function_words import WordClass, word_classes
from nea_disco.text.indicators import built_in_indicators
from nea_disco.text.tokenizer import UNKNOWN, Tokenizer

# Each measure, and the least deviation that real essays are taken to have in it. The length stays last.
PADDING_MEASURES = {
    "long repeats": 0.1,
    "short repeats": 0.05,
    "least related paragraph": 0.15,
    "stray paragraphs": 0.05,
    "cut in two": 0.08,
    "stray passage": 0.08,
    "list": 0.2,
    "connectives": 0.005,
    "length": 0.1,
}
_SHORT_RUN = 4
_MOST_BLOCKS = 64
# A word weighs by the log of its rank in the vocabulary, from the first of these to the second.
_COMMON = 30
_RARE = 2000
_HALF = (0.2, 0.8)
_PASSAGE = (0.08, 0.35)


def padding_measures(corpus: Corpus, tokenizer: Tokenizer, known_overlap: object = None) -> np.ndarray:
    """A row an essay. Each rises with padding. Some are among those of `overlap`, which may be known."""
    shared = known_overlap if isinstance(known_overlap, np.ndarray) else overlap(corpus, tokenizer)
    essays = corpus.without_marks
    is_content = corpus.word_classes == WordClass.CONTENT
    owners = owners_of(essays.offsets)
    lengths = np.maximum(essays.lengths, 1)

    # The longest run without a function word.
    bounds = np.union1d(np.flatnonzero(~is_content[essays.values]), essays.offsets)
    runs = np.ones(len(corpus))
    np.maximum.at(runs, owners[bounds[:-1]], np.diff(bounds))
    repeated = shared[:, 0], np.sqrt(essays.shares(is_repeat(corpus, _SHORT_RUN)))
    stray = -shared[:, 3], shared[:, 4], *_normalized_cuts(corpus, tokenizer).T
    connectives = essays.shares(_opens_connective(corpus))
    return np.column_stack([*repeated, *stray, np.log(runs), connectives, np.log(lengths)])


@cache
def _connectives() -> tuple[frozenset[str], dict[str, int], np.ndarray]:
    """The discourse indicators of one word that are no function words. Then, of the longer ones' first two words, a
    number for each word, and which two numbers make such a pair.
    """
    phrases = built_in_indicators().senses
    single = (phrase[0] for phrase in phrases if len(phrase) == 1 and not word_classes(phrase)[0])
    pairs = [phrase[:2] for phrase in phrases if len(phrase) > 1]
    numbers = {word: number for number, word in enumerate({word for pair in pairs for word in pair}, 1)}
    is_pair = np.zeros((len(numbers) + 1,) * 2, bool)
    for first, second in pairs:
        is_pair[numbers[first], numbers[second]] = True
    return frozenset([*single, "however"]), numbers, is_pair


def _opens_connective(corpus: Corpus) -> np.ndarray:
    single, numbers, is_pair = _connectives()
    essays = corpus.without_marks
    codes = np.array([numbers.get(word, 0) for word in corpus.lower_case], int)[essays.values]
    following = np.roll(codes, -1)
    following[essays.offsets[1:][essays.lengths > 0] - 1] = 0
    return np.asarray(
        np.array([word in single for word in corpus.lower_case], bool)[essays.values] | is_pair[codes, following]
    )


def _normalized_cuts(corpus: Corpus, tokenizer: Tokenizer) -> np.ndarray:
    """After Malioutov and Barzilay (2006): how far a run of sentences falls short of the words that it would share
    with the rest by chance. Two columns: the most for a cut in two, and for a passage.
    """
    ranks = tokenizer.ids(corpus.lower_case)
    weights = np.where(ranks == UNKNOWN, 1, np.log1p(ranks / _COMMON) / np.log1p(_RARE / _COMMON)).clip(0, 1)
    is_content = np.array([len(word) > 2 and word.isalpha() for word in corpus.words], bool)
    places = np.flatnonzero((is_content & (corpus.word_classes == WordClass.CONTENT))[corpus.tokens])
    tokens = corpus.tokens[places]
    sentences = owners_of(corpus.sentence_offsets)[places]
    stems = corpus.stems[tokens]
    weights = weights[tokens]
    cuts = np.zeros((len(corpus), 2))
    bounds = np.searchsorted(places, corpus.word_numbers().offsets).tolist()
    for essay in np.flatnonzero(np.diff(bounds)).tolist():
        own = slice(bounds[essay], bounds[essay + 1])
        blocks = sentences[own] - sentences[own][0]
        blocks = blocks * _MOST_BLOCKS // max(blocks[-1] + 1, _MOST_BLOCKS)
        _, firsts, columns = np.unique(stems[own], return_index=True, return_inverse=True)
        # The stems' counts in the first so many blocks.
        held = np.zeros((blocks[-1] + 2, len(firsts)))
        held[blocks + 1, columns] = 1
        counts = held.cumsum(axis=0)
        totals = counts[-1]
        before = counts.sum(axis=1)
        pairs = (counts * (weights[own][firsts] / np.sqrt(totals) * (totals > 1))) @ counts.T
        within = pairs.diagonal() + pairs.diagonal()[:, None] - 2 * pairs
        share = (before - before[:, None]) / before[-1]
        by_chance = weights[own][firsts] @ (np.sqrt(totals) * (totals - 1))
        shortfall = 1 - (pairs[-1] - pairs[-1][:, None] - within + 1) / (np.abs(share * (1 - share)) * by_chance + 1)
        cuts[essay, 0] = shortfall[0].max(where=(share[0] > _HALF[0]) & (share[0] < _HALF[1]), initial=0)
        cuts[essay, 1] = shortfall.max(where=(share > _PASSAGE[0]) & (share < _PASSAGE[1]), initial=0)
    return cuts
