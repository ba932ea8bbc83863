"""How near an essay's words lie to its prompt's. Saved scorers read these measures, so they must not change."""

from collections.abc import Sequence
from dataclasses import replace
from operator import mul
from types import ModuleType
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from nea_disco.features.corpus import Corpus, Ragged, analyse, offsets_of
from nea_disco.model_file.relevance import RelevanceModel
from nea_disco.text.document import Document
from nea_disco.text.stems import stem

_SATURATION = 0.7
_FLOOR = 0.005
_TINY = 1e-6
# The least weight of a word that tells a topic.
_TELLING = 0.15
_LONGEST_WORD = 30
_TITLE = 4
_FULL = 14
# Of a longer text, the commonest stems stand for the rest.
_MOST_STEMS = 400
_KEY_WORDS = 25
_USUAL_COUNT = 3
_MOST_PARAGRAPHS = 100


class Bag(NamedTuple):
    """A text's distinct stems, as rows of the model's vectors, and how often each stands there."""

    rows: np.ndarray
    counts: np.ndarray


class Words(NamedTuple):
    """A bag's unit vectors, weights and counts. In a batch, padding has a count of zero."""

    vectors: Any
    weights: Any
    counts: Any


def bags_of(corpus: Corpus, model: RelevanceModel) -> list[Bag]:
    """A stem that the model lacks is hashed to a random vector, so that it matches only itself."""
    index = model.index
    spare = len(model.weights) - len(model.stems)
    stems = (stem(word) if word.isalpha() and len(word) <= _LONGEST_WORD else "" for word in corpus.lower_case)
    rows = np.array([index.get(one, len(index) + crc32(one.encode()) % spare) for one in stems], np.int32)
    essays = corpus.word_numbers()
    counts_at_all = model.weights[rows] > 0
    bags = []
    for tokens in map(essays.__getitem__, range(len(corpus))):
        found, counts = np.unique(rows[tokens[counts_at_all[tokens]]], return_counts=True)
        kept = np.argsort(-counts, kind="stable")[:_MOST_STEMS]
        bags.append(Bag(found[kept], counts[kept].astype(np.float32)))
    return bags


def words_of(bag: Bag, model: RelevanceModel) -> Words:
    return Words(model.vectors[bag.rows], model.weights[bag.rows], bag.counts)


def measures(essay: Words, prompt: Words, ops: ModuleType = np) -> Any:
    """Of one pair or of a batch. `ops` is NumPy, or `keras.ops` in training."""

    def unit(values: Any) -> Any:
        return values / ops.sqrt(ops.sum(values**2, axis=-1, keepdims=True) + _TINY)

    def mean(values: Any, weights: Any) -> Any:
        return ops.sum(values * weights, axis=-1) / (ops.sum(weights, axis=-1) + _TINY)

    own, asked = (side.weights * side.counts**_SATURATION for side in (essay, prompt))
    is_real = ops.sign(essay.counts)[..., :, None] * ops.sign(prompt.counts)[..., None, :]
    near = ops.square(ops.maximum(essay.vectors @ ops.swapaxes(prompt.vectors, -1, -2), 0)) * is_real
    nearer = ops.square(near)
    stressed = own * essay.counts**_SATURATION
    # Two soft cosines; how much of each side the other covers; and how often the prompt's words are used.
    found = [ops.sum(ops.sum(unit(own)[..., None] * one, axis=-2) * unit(asked), axis=-1) for one in (near, nearer)]
    found += [mean(ops.max(near, axis=-2), asked), mean(ops.max(nearer, axis=-1), stressed)]
    found.append(mean(ops.log1p(ops.sum(essay.counts[..., None] * near * nearer, axis=-2)), asked))
    topics = (
        ops.sum(weights[..., None] * side.vectors, axis=-2) for weights, side in ((stressed, essay), (asked, prompt))
    )
    found = [*(ops.log(one + _FLOOR) for one in found), ops.sum(mul(*map(unit, topics)), axis=-1)]
    found += [ops.log1p(ops.sum(weights, axis=-1)) for weights in (own, asked)]
    # From 0 for a title to 1 for a prompt in full, whose words a real essay is far surer to use.
    fullness = ops.clip((ops.sum(ops.sign(prompt.counts), axis=-1) - _TITLE) / (_FULL - _TITLE), 0, 1)
    return ops.stack([*found, fullness, *(one * fullness for one in found)], axis=-1)


def log_odds(essays: Sequence[Bag], prompts: Sequence[str], model: RelevanceModel) -> np.ndarray:
    """That each essay is on its clean prompt. NaN where either has no word that tells a topic."""
    distinct = list(dict.fromkeys(prompts))
    bags = zip(distinct, bags_of(analyse(map(Document, distinct)), model), strict=True)
    asked = {prompt: words_of(bag, model) for prompt, bag in bags if _tells_topic(bag, model)}
    found = np.full(len(essays), np.nan)
    for at, (essay, prompt) in enumerate(zip(essays, prompts, strict=True)):
        if len(essay.rows) and prompt in asked:
            found[at] = measures(words_of(essay, model), asked[prompt]) @ model.kernel + model.bias[0]
    return found


def log_odds_among(essays: Sequence[Bag], peers: Sequence[Bag], model: RelevanceModel) -> list[float]:
    """With the words that most `peers` use standing in for the prompt."""
    rows, holders = np.unique(np.concatenate([peer.rows for peer in peers]), return_counts=True)
    topic = _key_words(Bag(rows, (_USUAL_COUNT * holders / holders.max()).astype(np.float32)), model)
    return [float(measures(words_of(essay, model), topic) @ model.kernel + model.bias[0]) for essay in essays]


def _key_words(bag: Bag, model: RelevanceModel) -> Words:
    """Of one bag or of a batch."""
    chief = np.argsort(-bag.counts * model.weights[bag.rows], kind="stable")[..., :_KEY_WORDS]
    rows = np.broadcast_to(bag.rows, bag.counts.shape)
    return words_of(Bag(np.take_along_axis(rows, chief, -1), np.take_along_axis(bag.counts, chief, -1)), model)


def paragraph_log_odds(essay: Corpus, model: RelevanceModel) -> np.ndarray:
    """Two for each paragraph of one essay: with the rest standing in for its prompt, and the other way round."""
    bags = bags_of(replace(essay, essay_offsets=np.arange(len(essay.paragraph_offsets))), model)
    (whole,) = bags_of(essay, model)
    found = np.full((len(bags), 2), np.nan)
    bags = bags[:_MOST_PARAGRAPHS]
    rest_counts = np.array([whole.counts - bag.counts @ (bag.rows[:, None] == whole.rows) for bag in bags])
    judged = [at for at, bag in enumerate(bags) if len(bag.rows) and rest_counts[at].any()]
    if judged:
        own = _batch_of([bags[at] for at in judged])
        # Every rest has the whole essay's words, with counts of its own.
        rest = Bag(whole.rows, rest_counts[judged])
        for column, (one, other) in enumerate(((own, rest), (rest, own))):
            found[judged, column] = measures(words_of(one, model), _key_words(other, model)) @ model.kernel
    return np.asarray(found + model.bias)


def _batch_of(bags: Sequence[Bag]) -> Bag:
    offsets = offsets_of([len(bag.rows) for bag in bags])
    return Bag(
        *(Ragged(np.concatenate(part), offsets).padded(np.arange(len(bags))) for part in zip(*bags, strict=True))
    )


def _tells_topic(bag: Bag, model: RelevanceModel) -> bool:
    return bool(np.any((bag.rows < len(model.stems)) & (model.weights[bag.rows] > _TELLING)))
