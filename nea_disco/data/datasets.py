"""Essays and their negative samples as a dataset for a plain `model.fit`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import count, repeat
from typing import NamedTuple, TypeAlias

import numpy as np

from nea_disco.backend import tf
from nea_disco.config import DEFAULT_SEED, KINDS, PretrainConfig, Schedule, check_choice, checked_numbers
from nea_disco.data.negatives import NegativeSampler
from nea_disco.data.pieces import PieceFinder
from nea_disco.data.texts import check_tokenizer, essays_in
from nea_disco.errors import ConfigError, InputError
from nea_disco.features.corpus import Ints, Ragged, analyse
from nea_disco.features.inputs import Arrays, plan
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.document import Document
from nea_disco.text.indicators import built_in_indicators
from nea_disco.text.tokenizer import Tokenizer

Paragraphs: TypeAlias = list[list[str]]
Corruption: TypeAlias = Callable[[Paragraphs, np.random.Generator], Paragraphs | None]

# How often a user's corruption is tried on an essay that it leaves as it was.
_TRIES = 8


def coherence_dataset(
    texts: Iterable[str],
    tokenizer: Tokenizer,
    corruptions: Sequence[str | Corruption] | str | Corruption = "paragraph",
    *,
    batch_size: int = Schedule.batch_size,
    fresh: bool = True,
    seed: int = DEFAULT_SEED,
) -> tf.data.Dataset:
    """Makes a `tf.data.Dataset` of essays and their corrupted copies, for training a coherence model.

    In each epoch, every essay gets one negative, by a corruption that is chosen at random among those that can change
    it. An essay that none can change is left out.

    Args:
        texts: The essays, as strings with a blank line between paragraphs.
        tokenizer: The encoder's tokenizer.
        corruptions: One or several. Each is the name of one of ours, such as "paragraph" or "sentence", or a function
            `corrupt(paragraphs, rng)` of your own. That gets the essay as a list of paragraphs, each a list of
            sentences as strings, and a NumPy `Generator`. It returns the corrupted essay in the same form, or None if
            it cannot corrupt this one. It may change the lists that it is given.
        batch_size: The texts in a batch, of which half are negatives. Essays of like length share a batch.
        fresh: Whether each epoch gets new negatives. Turn this off for validation.
        seed: The seed of all the random choices.

    Returns:
        A dataset of `(tokens, labels)`. The first half of a batch's rows are essays, with the label 1. The second
        half are their negatives in the same order, with the label 0.

    Example:
        >>> def backwards(paragraphs, rng):
        ...     return [sentences[::-1] for sentences in paragraphs]
        ...
        >>>
        >>> tokenizer = data.learn_tokenizer(texts)
        >>> tokens, labels = next(iter(data.coherence_dataset(texts, tokenizer, ["paragraph", backwards])))
    """
    check_tokenizer(tokenizer)
    checked_numbers(batch_size=batch_size, seed=seed)
    listed = [corruptions] if isinstance(corruptions, str) or callable(corruptions) else list(corruptions)
    if not listed:
        raise ConfigError("corruptions is empty. Name one of ours, or pass a function.")
    pairs = _Pairs(essays_in(texts), tokenizer, listed, batch_size // 2, seed)
    epochs = count() if fresh else repeat(0)

    # `from_generator` would do, but it changes how the whole process gets memory, which halves the speed of fit.
    @tf.autograph.experimental.do_not_convert
    def next_epoch(_: tf.Tensor) -> tf.data.Dataset:
        epoch = tf.numpy_function(lambda: np.int64(next(epochs)), [], tf.int64)
        places = tf.data.Dataset.range(len(pairs.batches))
        return places.map(tf.autograph.experimental.do_not_convert(lambda place: pairs.labelled(epoch, place)))

    batches = tf.data.Dataset.range(1).flat_map(next_epoch)
    return batches.apply(tf.data.experimental.assert_cardinality(len(pairs.batches))).prefetch(2)


class _OwnCorruption:
    """A user's function, which runs in Python. `trials` has a negative for each essay that it can change."""

    def __init__(
        self, corrupt: Corruption, documents: Sequence[Document], tokenizer: Tokenizer, rng: np.random.Generator
    ) -> None:
        self._corrupt = corrupt
        self._tokenizer = tokenizer
        self._essays = [document.sentence_texts() for document in documents]
        self._originals = list(map(self._ids, self._essays))
        self.trials = [self._tried(essay, rng) for essay in range(len(documents))]

    def negative(self, essay: int, rng: np.random.Generator) -> np.ndarray:
        ids = self._tried(essay, rng)
        return ids if len(ids) else self.trials[essay]

    def _tried(self, essay: int, rng: np.random.Generator) -> np.ndarray:
        """It is empty if every try failed."""
        for _ in range(_TRIES):
            paragraphs = self._corrupt(list(map(list, self._essays[essay])), rng)
            ids = self._ids([] if paragraphs is None else paragraphs)
            if len(ids) and not np.array_equal(ids, self._originals[essay]):
                return ids
        return np.zeros(0, np.int32)

    def _ids(self, paragraphs: Iterable[Iterable[str]]) -> np.ndarray:
        listed = list(paragraphs) if isinstance(paragraphs, Iterable) else [paragraphs]
        if any(isinstance(sentences, str) or not isinstance(sentences, Iterable) for sentences in listed):
            name = getattr(self._corrupt, "__name__", "A corruption")
            raise ConfigError(f"{name} must return a list of paragraphs, each a list of sentences, or None.")
        joined = (" ".join(sentences) for sentences in listed)
        single_spaced = (" ".join(paragraph.split()) for paragraph in joined)
        text = PARAGRAPH_BREAK.join(filter(None, single_spaced))
        return np.asarray(self._tokenizer.padded_ids([text])[0])


class _Epoch(NamedTuple):
    """The sampler's draws and the chosen corruption for each essay, and the order of the batches."""

    per_essay: Mapping[str, np.ndarray]
    corruptions: Ints
    order: Ints


class _Pairs:
    """The `batches` keep their essays from epoch to epoch, since Keras needs as many batches in each."""

    def __init__(
        self,
        documents: Sequence[Document],
        tokenizer: Tokenizer,
        corruptions: Sequence[str | Corruption],
        size: int,
        seed: int,
    ) -> None:
        rng = np.random.default_rng(seed)
        names = tuple(check_choice("A corruption's name", one, KINDS) for one in corruptions if not callable(one))
        # The sampler loads the essays, so it needs one kind even if all the corruptions are the user's.
        config = PretrainConfig(shuffles=names or ("paragraph",))
        corpus = analyse(documents)
        finder = PieceFinder(tokenizer, built_in_indicators(), config.swap_by_sense)
        pieces = finder.pieces_of_each(corpus, config.units)
        self._sampler = NegativeSampler(corpus.ids(tokenizer), pieces, config.moves, tokenizer.recased_ids(), None)
        self._own = [_OwnCorruption(one, documents, tokenizer, rng) for one in corruptions if callable(one)]
        by_own = [[len(ids) > 0 for ids in own.trials] for own in self._own]
        # A row for each corruption, the user's first, and a column for each essay.
        self._can_change = np.array([*by_own, *self._sampler.corruptible[: len(names)]])
        self._essays = np.flatnonzero(self._can_change.any(axis=0))
        if not len(self._essays):
            advice = 'For essays of one paragraph, try the corruption "sentence".'
            raise InputError(f"These corruptions can change none of the {len(documents):,} essays. {advice}")
        self._size = size
        self._seed = seed
        self.batches = plan(self._essays, self._sampler.lengths, size, rng)
        self._load = self._sampler.batches(self._essays, size, rng).load
        self._epoch = lru_cache(1)(self._drawn_epoch)

    def _drawn_epoch(self, number: int) -> _Epoch:
        rng = np.random.default_rng([self._seed, number])
        per_essay = self._sampler.batches(self._essays, self._size, rng).per_essay
        chosen = np.argmax(rng.random(self._can_change.shape) + self._can_change, axis=0)
        return _Epoch(per_essay, chosen, rng.permutation(len(self.batches)))

    def _batch_entries(self, number: int, place: int) -> Arrays:
        """What one batch of an epoch is made from. A row of "own" is a user's negative, or zeros for one of ours."""
        epoch = self._epoch(number)
        essays = self.batches[epoch.order[place]]
        own = self._own_negatives(essays, epoch.corruptions, np.random.default_rng([self._seed, number, place + 1]))
        entries = {name: values[essays] for name, values in epoch.per_essay.items()}
        return entries | {"essays": essays.astype(np.int64), "own": own}

    def _own_negatives(self, essays: Ints, chosen: Ints, rng: np.random.Generator) -> np.ndarray:
        rows = [
            self._own[chosen[essay]].negative(essay, rng) if chosen[essay] < len(self._own) else np.zeros(1, np.int32)
            for essay in essays
        ]
        return Ragged.of(rows).padded(np.arange(len(rows))).astype(np.int32)

    def labelled(self, epoch: tf.Tensor, place: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        first = self._batch_entries(0, 0)
        tensors = tf.numpy_function(
            lambda *numbers: list(self._batch_entries(*map(int, numbers)).values()),
            [epoch, place],
            [values.dtype for values in first.values()],
        )
        batch = {
            name: tf.ensure_shape(one, [None] * first[name].ndim) for name, one in zip(first, tensors, strict=True)
        }
        own = batch.pop("own")
        tokens = self._sampler.pairs(self._load(batch))["tokens"]
        width = tf.maximum(tf.shape(tokens)[1], tf.shape(own)[1])
        tokens, own = (tf.pad(rows, [[0, 0], [0, width - tf.shape(rows)[1]]]) for rows in (tokens, own))
        originals, negatives = tf.split(tokens, 2)
        tokens = tf.concat([originals, tf.where(own[:, :1] > 0, own, negatives)], axis=0)
        labels = tf.repeat([[1.0], [0.0]], tf.shape(own)[0], axis=0)
        return tf.ensure_shape(tokens, [None, None]), tf.ensure_shape(labels, [None, 1])
