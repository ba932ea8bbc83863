"""Train the grammar head on the frozen language model's states: on planted mistakes, and then also on real ones."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.proofreading.examples import planted_sentences, real_sentences, states_of
from benchmarks.proofreading.planting import NAMED_EDITS, Labelled
from nea_disco.backend import building, keras
from nea_disco.model_file.grammar import GrammarHead

_UNITS = 384
_CONTEXT_UNITS = 256
_DROPOUT = 0.1
# A batch is so many stretches of the stream of words, each this long.
_STRETCHES = 32
_STRETCH = 32
_NO_LABEL = -1
_MEASURED_WORDS = 20_000


class Stage(NamedTuple):
    steps: int
    learning_rate: float
    real_stretches: int


_STAGES = (Stage(6000, 1e-3, real_stretches=1), Stage(150, 1e-4, real_stretches=12))


class Stream(NamedTuple):
    """Sentences end to end, with a row of zeros and no label after each."""

    states: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, sentences: Sequence[Labelled], folder: Path) -> "Stream":
        numbers = {edit: number for number, edit in enumerate(NAMED_EDITS)}
        labels = [label for one in sentences for label in (*(numbers[edit] for _, edit in one), _NO_LABEL)]
        return cls(states_of([[word for word, _ in one] for one in sentences], folder), np.array(labels))

    def stretches(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The first and last word of each are only context."""
        rows = rng.integers(len(self.labels) - _STRETCH, size=(count, 1)) + np.arange(_STRETCH)
        return self.states[rows], self.labels[rows[:, 1:-1]]


def _network(mean: np.ndarray, deviation: np.ndarray) -> Any:
    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input((_STRETCH, len(mean))),
            layers.Normalization(mean=mean, variance=deviation**2),
            layers.Dense(_UNITS, activation="relu"),
            layers.Dropout(_DROPOUT),
            layers.Conv1D(_CONTEXT_UNITS, 3, activation="relu"),
            layers.Dense(len(NAMED_EDITS)),
        ]
    )


def _batches(planted: Stream, real: Stream, stage: Stage) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng(stage.steps)
    for _ in range(stage.steps):
        parts = planted.stretches(_STRETCHES - stage.real_stretches, rng), real.stretches(stage.real_stretches, rng)
        states, labels = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        yield states, labels


def fitted(planted: Stream, real: Stream, stages: Sequence[Stage] = _STAGES) -> GrammarHead:
    """The states are standardised, since a few of their channels are far larger than the rest."""
    sample = planted.states[:_MEASURED_WORDS].astype(np.float32)
    mean, deviation = sample.mean(axis=0), sample.std(axis=0)
    with building():
        network = _network(mean, deviation)
        for stage in stages:
            schedule = keras.optimizers.schedules.CosineDecay(stage.learning_rate, stage.steps)
            loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=_NO_LABEL)
            network.compile(keras.optimizers.AdamW(schedule, weight_decay=0.05), loss)
            network.fit(_batches(planted, real, stage), steps_per_epoch=stage.steps, shuffle=False, verbose=2)
    (kernel, bias), *later = (tuple(layer.get_weights()) for layer in network.layers if layer.trainable_weights)
    unstandardised = kernel / deviation[:, None]
    layers = [(unstandardised, bias - mean @ unstandardised), *later]
    return GrammarHead(layers, [(action.value, str(argument)) for action, argument in NAMED_EDITS])


def trained(corpora: Path, folder: Path) -> GrammarHead:
    return fitted(Stream.of(planted_sentences(corpora), folder), Stream.of(real_sentences(corpora), folder))
