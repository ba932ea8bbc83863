"""Pre-training's objectives, and its figures on held-out essays."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from nea_disco.backend import keras, tf
from nea_disco.config import PretrainConfig, Schedule
from nea_disco.data.batching import Batch, Batches
from nea_disco.data.corpus import Ints
from nea_disco.data.error_types import Mistake
from nea_disco.data.inputs import outputs
from nea_disco.data.negatives import Twins
from nea_disco.evaluation.order import Pairs, order_accuracy, shape_accuracy
from nea_disco.models.inference import Inference
from nea_disco.text.tokenizer import PAD, Tokenizer
from nea_disco.training.loop import Task

_MOST_BASELINE_ESSAYS = 5000
_HELD_OUT_PAIRS_A_BATCH = 32
_LINEAR_WEIGHT, _STYLE_WEIGHT = 0.5, 0.1


def pair_losses(predicted: Batch, pairs: Batch, settings: PretrainConfig) -> tf.Tensor:
    """One loss a pair. The order terms count only where the twin differs from its original."""
    original, twin = tf.split(predicted["logit"][:, 0], 2)
    yes_no = (tf.nn.softplus(-original) + tf.nn.softplus(twin)) / 2
    order = settings.pairwise_weight * tf.nn.softplus(twin - original) + settings.yes_no_weight * yes_no
    if settings.kind_head:
        labels = tf.concat([tf.zeros_like(pairs["kinds"]), pairs["kinds"] + 1], axis=0)
        naming = tf.add_n(tf.split(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, predicted["kind"]), 2)) / 2
        order += (settings.pairwise_weight + settings.yes_no_weight) * naming
    losses, entropy = order * tf.cast(pairs["differs"], tf.float32), tf.nn.sigmoid_cross_entropy_with_logits
    if settings.word_objective:
        marked = tf.one_hot(pairs["damaged"] - 1, len(Mistake))
        for name, weight in (("damaged", 1), ("plainly_damaged", _LINEAR_WEIGHT)):
            losses += weight * len(Mistake) * _by_pair(entropy(marked, predicted[name]), pairs["tokens"])
        losses += _STYLE_WEIGHT * _by_pair(tf.square(predicted["style"] - pairs["style"][:, None]), pairs["tokens"])
    if settings.place_weight:
        losses += settings.place_weight * _by_pair(entropy(pairs["places"], predicted["places"]), pairs["tokens"])
    return losses


def _by_pair(losses: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
    """For each pair, the mean loss over its labels and real tokens."""
    real, per_token = tf.cast(tokens != PAD, tf.float32), tf.reduce_mean(losses, axis=2)
    return tf.add_n(tf.split(tf.reduce_sum(per_token * real, axis=1) / tf.reduce_sum(real, axis=1), 2)) / 2


class Coherence:
    """A coherence model at work on one corpus."""

    def __init__(self, model: keras.Model, twins: Twins, settings: PretrainConfig, seed: int) -> None:
        self._model, self._twins, self._settings, self._seed = model, twins, settings, seed
        self._dev_losses = Inference(lambda batch: self._losses(batch, training=False), "Validating")
        self._logits = Inference(self._paired_logits, "Validating")
        self._texts = Inference(lambda batch: twins.pairs(batch)["tokens"], "Shape baseline")

    def task(
        self, name: str, number: int, schedule: Schedule, train: Ints, held_out: Ints, save: Callable[[Path], None]
    ) -> Task:
        """Stage `number` of the run, which draws new shuffles each epoch."""
        size = schedule.batch_size // 2

        def batches(epoch: int) -> Batches:
            return self._twins.batches(train, size, np.random.default_rng([self._seed, number, epoch]))

        def loss(batch: Batch) -> tf.Tensor:
            return tf.reduce_sum(self._losses(batch, training=True)) / size

        def validate(epoch: int) -> dict[str, float]:
            figures = {"dev_loss": float(self._dev_losses.rows(self._fixed(held_out, None)).mean())}
            for kind, kind_name in self._kinds(held_out):
                originals, twins, *named = self._logits.rows(self._fixed(held_out, kind)).T
                accuracy = order_accuracy(originals, twins) | ({"named": float(np.mean(named))} if named else {})
                figures |= {f"{kind_name}_{measure}": value for measure, value in accuracy.items()}
            return figures

        return Task(name, self._model, batches, loss, validate, save)

    def report(
        self, best: dict[str, float], tokenizer: Tokenizer, train: Ints, held_out: Ints
    ) -> dict[str, dict[str, float]]:
        """By kind: the encoder's held-out accuracy, and that of the shape-only baseline on the same pairs."""
        sample = np.random.default_rng(self._seed).permutation(train)
        report = {}
        for kind, name in self._kinds(held_out):
            usable = self._twins.corruptible[kind]
            report[name] = {
                "essays": int(usable[held_out].sum()),
                **{m: best[f"{name}_{m}"] for m in ("pairwise", "single", "named") if f"{name}_{m}" in best},
            }
            if usable[train].any():
                taught = self._pairs(sample[usable[sample]][:_MOST_BASELINE_ESSAYS], kind)
                baseline = shape_accuracy(tokenizer, taught, self._pairs(held_out, kind))
                report[name] |= {f"shape_{measure}": value for measure, value in baseline.items()}
        return report

    def _kinds(self, essays: Ints) -> Iterator[tuple[int, str]]:
        for kind, name in enumerate(self._settings.shuffles):
            if self._twins.corruptible[kind, essays].any():
                yield kind, name

    def _fixed(self, essays: Ints, kind: int | None) -> Batches:
        """The same shuffles at every call, so that epochs can be compared."""
        return self._twins.batches(essays, _HELD_OUT_PAIRS_A_BATCH, np.random.default_rng([self._seed, 0]), kind)

    def _pairs(self, essays: Ints, kind: int) -> Pairs:
        halves = [np.split(tokens, 2) for tokens in self._texts.each(self._fixed(essays, kind))]
        return [ids for originals, _ in halves for ids in originals], [ids for _, twins in halves for ids in twins]

    def _losses(self, batch: Batch, training: bool) -> tf.Tensor:
        pairs = self._twins.pairs(batch)
        return pair_losses(outputs(self._model, pairs, training), pairs, self._settings)

    def _paired_logits(self, batch: Batch) -> tf.Tensor:
        """The original's and the twin's and, with the kind head, whether it names the twin's kind."""
        pairs = self._twins.pairs(batch)
        predicted = outputs(self._model, pairs)
        parts = tf.split(predicted["logit"], 2)
        if self._settings.kind_head:
            # Half of all texts are intact, so that class would win even over a kind that the head suspects.
            is_named = tf.argmax(tf.split(predicted["kind"], 2)[1][:, 1:], axis=1) == pairs["kinds"]
            parts.append(tf.cast(is_named, tf.float32)[:, None])
        return tf.concat(parts, axis=1)
