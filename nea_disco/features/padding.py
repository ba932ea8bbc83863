"""Signs that an essay has been padded. Saved scorers read them, so their definitions must not change."""

from functools import cache

import numpy as np

from nea_disco.features.corpus import Corpus, owners_of
from nea_disco.features.overlap import is_repeat, overlap
from nea_disco.text.function_words import WordClass, word_classes
from nea_disco.text.indicators import built_in_indicators
from nea_disco.text.tokenizer import UNKNOWN, Tokenizer

# The columns of `padding_measures`.
PADDING_MEASURES = (
    "long repeats",
    "short repeats",
    "least related paragraph",
    "stray paragraphs",
    "cut in two",
    "stray passage",
    "list",
    "connectives",
    "length",
)
_SHORT_RUN = 4
_MOST_BLOCKS = 64
# A word weighs by the log of its rank in the vocabulary, from the first of these to the second.
_COMMON = 30
_RARE = 2000
_HALF = (0.2, 0.8)
_PASSAGE = (0.08, 0.35)
# A sentence strays by as much as it falls below this share of its essay's mean relatedness.
_STRAY_BELOW = 0.6
# A short sentence says little, so it is drawn towards that mean as if by words of this weight.
_PRIOR_WEIGHT = 1.0
_TINY = 1e-3


def padding_measures(corpus: Corpus, tokenizer: Tokenizer) -> np.ndarray:
    """A row an essay. Each rises with padding."""
    shared = overlap(corpus, tokenizer)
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


def _topic_weights(corpus: Corpus, tokenizer: Tokenizer) -> np.ndarray:
    """For each of the corpus's words, how much it says of a topic. A function word or a mark says nothing."""
    ranks = tokenizer.ids(corpus.lower_case)
    weights = np.where(ranks == UNKNOWN, 1, np.log1p(ranks / _COMMON) / np.log1p(_RARE / _COMMON)).clip(0, 1)
    is_word = np.array([len(word) > 2 and word.isalpha() for word in corpus.words], bool)
    return np.asarray(weights * (is_word & (corpus.word_classes == WordClass.CONTENT)))


def _normalized_cuts(corpus: Corpus, tokenizer: Tokenizer) -> np.ndarray:
    """After Malioutov and Barzilay (2006): how far a run of sentences falls short of the words that it would share
    with the rest by chance. Two columns: the most for a cut in two, and for a passage.
    """
    weights = _topic_weights(corpus, tokenizer)
    places = np.flatnonzero(weights[corpus.tokens])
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


def stray_sentences(corpus: Corpus, tokenizer: Tokenizer) -> np.ndarray:
    """The share of each essay's topic words that are in sentences whose words the rest of it does not use.

    A sentence's relatedness is the mean, over its distinct stems, of the log of the number of sentences that have each.
    """
    weights = _topic_weights(corpus, tokenizer)[corpus.tokens]
    places = np.flatnonzero(weights)
    essay_of = owners_of(corpus.paragraph_offsets[corpus.essay_offsets])
    size = len(corpus.words)
    keys = owners_of(corpus.sentence_offsets)[places] * size + corpus.stems[corpus.tokens[places]]
    keys, firsts = np.unique(keys, return_index=True)
    weights = weights[places[firsts]]
    sentences, stems = np.divmod(keys, size)
    _, in_essay, holders = np.unique(essay_of[sentences] * size + stems, return_inverse=True, return_counts=True)

    lengths = np.bincount(sentences, weights, len(essay_of))
    shared = np.bincount(sentences, weights * np.log(holders[in_essay]), len(essay_of))
    totals = np.maximum(np.bincount(essay_of, lengths), _TINY)
    usual = (np.bincount(essay_of, shared) / totals)[essay_of]
    relatedness = (shared + _PRIOR_WEIGHT * usual) / (lengths + _PRIOR_WEIGHT)
    shortfalls = np.maximum(_STRAY_BELOW - (relatedness + _TINY) / (usual + _TINY), 0)
    return np.asarray(np.bincount(essay_of, lengths * shortfalls) / totals)
