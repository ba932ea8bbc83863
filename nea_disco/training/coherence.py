"""Pre-training's objectives, and its figures on held-out essays."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path

import numpy as np

from nea_disco.backend import keras, tf
from nea_disco.config import PretrainConfig, Schedule
from nea_disco.data.batching import Batch, Batches
from nea_disco.data.negatives import NegativeSampler
from nea_disco.evaluation.findings import Figures
from nea_disco.evaluation.probes.order import Pairs, order_accuracy, shape_accuracy
from nea_disco.features.corpus import Ints
from nea_disco.features.error_rates import ErrorType
from nea_disco.models.inference import outputs, traced
from nea_disco.text.tokenizer import PAD, Tokenizer
from nea_disco.training.loop import Task

_MOST_BASELINE_ESSAYS = 5000
_HELD_OUT_PAIRS_A_BATCH = 32
_LINEAR_WEIGHT = 0.5
_STYLE_WEIGHT = 0.1


def pretraining_losses(predicted: Batch, pairs: Batch, config: PretrainConfig) -> tf.Tensor:
    """One loss a pair. The order terms count only where the negative differs from its original."""
    original, negative = tf.split(predicted["logit"][:, 0], 2)
    classification = (tf.nn.softplus(-original) + tf.nn.softplus(negative)) / 2
    order = config.pairwise_weight * tf.nn.softplus(negative - original) + config.classification_weight * classification
    if config.kind_head:
        labels = tf.concat([tf.zeros_like(pairs["kinds"]), pairs["kinds"] + 1], axis=0)
        naming = tf.add_n(tf.split(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, predicted["kind"]), 2)) / 2
        order += (config.pairwise_weight + config.classification_weight) * naming
    losses = order * tf.cast(pairs["differs"], tf.float32)
    entropy = tf.nn.sigmoid_cross_entropy_with_logits
    if config.error_detection:
        error_labels = tf.one_hot(pairs["errors"] - 1, len(ErrorType))
        for name, weight in (("errors", 1), ("state_errors", _LINEAR_WEIGHT)):
            losses += weight * len(ErrorType) * _by_pair(entropy(error_labels, predicted[name]), pairs["tokens"])
        losses += _STYLE_WEIGHT * _by_pair(tf.square(predicted["style"] - pairs["style"][:, None]), pairs["tokens"])
    if config.position_weight:
        losses += config.position_weight * _by_pair(entropy(pairs["position"], predicted["position"]), pairs["tokens"])
    return losses


def _by_pair(losses: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
    """For each pair, the mean loss over its labels and real tokens."""
    real = tf.cast(tokens != PAD, tf.float32)
    per_token = tf.reduce_mean(losses, axis=2)
    return tf.add_n(tf.split(tf.reduce_sum(per_token * real, axis=1) / tf.reduce_sum(real, axis=1), 2)) / 2


class PretrainingTasks:
    """The training loop's tasks for a coherence model on one corpus."""

    def __init__(self, model: keras.Model, negatives: NegativeSampler, config: PretrainConfig, seed: int) -> None:
        self.model = model
        self._negatives = negatives
        self._config = config
        self._seed = seed
        self._judged = traced(self._loss_and_logits)
        self._texts = traced(lambda batch: negatives.pairs(batch)["tokens"])

    def task(
        self, name: str, number: int, schedule: Schedule, train: Ints, held_out: Ints, save: Callable[[Path], None]
    ) -> Task:
        """Stage `number` of the run, which draws new shuffles each epoch."""
        size = schedule.batch_size // 2

        def batches(epoch: int) -> Batches:
            return self._negatives.batches(train, size, np.random.default_rng([self._seed, number, epoch]))

        def loss(batch: Batch) -> tf.Tensor:
            pairs = self._negatives.pairs(batch)
            return tf.reduce_sum(pretraining_losses(outputs(self.model, pairs, True), pairs, self._config)) / size

        def validate(epoch: int) -> dict[str, float]:
            mixed = self._fixed(held_out, None).rows(self._judged)
            is_one_kind = len(self._config.shuffles) == 1 and not self._config.error_detection
            figures = {"dev_loss": float(mixed[:, 0].mean())}
            for kind, kind_name in self._kinds(held_out):
                judged = mixed if is_one_kind else self._fixed(held_out, kind).rows(self._judged)
                _, originals, negatives, *named = judged.T
                accuracy = order_accuracy(originals, negatives) | ({"named": float(np.mean(named))} if named else {})
                figures |= {f"{kind_name}_{measure}": value for measure, value in accuracy.items()}
            return figures

        return Task(name, self.model, batches, loss, validate, save)

    def report(self, best: dict[str, float], tokenizer: Tokenizer, train: Ints, held_out: Ints) -> Figures:
        """By kind: the encoder's held-out accuracy, and that of the shape-only baseline on the same pairs."""
        sample = np.random.default_rng(self._seed).permutation(train)
        report = {}
        for kind, name in self._kinds(held_out):
            usable = self._negatives.corruptible[kind]
            measures = {m: best[f"{name}_{m}"] for m in ("pairwise", "single", "named") if f"{name}_{m}" in best}
            report[name] = {"essays": int(usable[held_out].sum()), **measures}
            if usable[train].any():
                taught = self._pairs(sample[usable[sample]][:_MOST_BASELINE_ESSAYS], kind)
                baseline = shape_accuracy(tokenizer, taught, self._pairs(held_out, kind))
                report[name] |= {f"shape_{measure}": value for measure, value in baseline.items()}
        return report

    def _kinds(self, essays: Ints) -> list[tuple[int, str]]:
        usable = self._negatives.corruptible[:, essays]
        return [(kind, name) for kind, name in enumerate(self._config.shuffles) if usable[kind].any()]

    def _fixed(self, essays: Ints, kind: int | None) -> Batches:
        """The same shuffles at every call, so that epochs can be compared."""
        return self._negatives.batches(essays, _HELD_OUT_PAIRS_A_BATCH, np.random.default_rng([self._seed, 0]), kind)

    def _pairs(self, essays: Ints, kind: int) -> Pairs:
        halves = (np.split(tokens, 2) for tokens in self._fixed(essays, kind).map(self._texts))
        originals, negatives = zip(*halves, strict=True)
        return list(chain(*originals)), list(chain(*negatives))

    def _loss_and_logits(self, batch: Batch) -> tf.Tensor:
        """Each pair's loss, its two logits and, with the kind head, whether that names the negative's kind."""
        pairs = self._negatives.pairs(batch)
        predicted = outputs(self.model, pairs)
        parts = [pretraining_losses(predicted, pairs, self._config)[:, None], *tf.split(predicted["logit"], 2)]
        if self._config.kind_head:
            # Half of all texts are intact, so that class would win even over a kind that the head suspects.
            is_named = tf.argmax(tf.split(predicted["kind"], 2)[1][:, 1:], axis=1) == pairs["kinds"]
            parts.append(tf.cast(is_named, tf.float32)[:, None])
        return tf.concat(parts, axis=1)
