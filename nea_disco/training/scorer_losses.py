"""A scorer's task for the training loop: regression on people's scores, or ranking within families of essays."""

from collections.abc import Callable

import numpy as np

from nea_disco.backend import tf
from nea_disco.data.batching import Batch, Batches, ScorerBatches
from nea_disco.data.corpus import Ints
from nea_disco.models.inference import outputs
from nea_disco.training.loop import Task
from nea_disco.training.scored import partners
from nea_disco.training.scorer_trainer import ScorerTrainer


def scoring_task(
    trainer: ScorerTrainer, name: str, size: int, error: Callable[[tf.Tensor], tf.Tensor] = tf.square
) -> Task:
    """In batches of this `size`. Essays in families are trained by the ranking loss, in place of `error`."""
    data, train, scales = trainer.data, trainer.split.train, trainer.spec.scales
    low, high = (scales.from_unit(np.full_like(data.scores, end), data.groups) for end in (0, 1))
    labels = {"targets": trainer.targets, "known": ~np.isnan(trainer.targets), "spans": high - low}
    labels = {name: np.nan_to_num(values).astype(np.float32) for name, values in labels.items()}
    # Longer essays score higher, so batches of like length would pull NEA's scores up and down in turn.
    by_length = trainer.encoder.nea is None
    batches = ScorerBatches({str(name): rows for name, rows in trainer.inputs.items()} | labels, by_length)

    def epoch(number: int) -> Batches:
        rng = np.random.default_rng([trainer.seed, number])
        if data.families is None:
            return batches.epoch(train, size, rng)
        return batches.paired_epoch(*partners(data.scores, data.families, train, rng), size // 2, rng)

    def loss(batch: Batch) -> tf.Tensor:
        scores = outputs(trainer.trained, batch, training=True)["scores"]
        if data.families is None:
            return tf.reduce_sum(tf.reduce_mean(error((scores - batch["targets"]) * batch["known"]), axis=1)) / size
        return tf.reduce_sum(ranking_losses(scores * batch["spans"], batch["targets"], batch["known"])) / (size // 2)

    def validate(number: int) -> dict[str, float]:
        if not len(dev := trainer.split.dev):
            return {}
        if data.families is None:
            return _squared_errors(trainer, dev)
        # On the same pairs at every call, and before the scores are held to the scale.
        pairs = np.concatenate(partners(data.scores, data.families, dev, np.random.default_rng(trainer.seed)))
        points = trainer.outputs(dev)["scores"][np.searchsorted(dev, pairs)] * labels["spans"][pairs]
        return {"dev_loss": float(np.mean(ranking_losses(points, labels["targets"][pairs], labels["known"][pairs])))}

    return Task(name, trainer.scorer, epoch, loss, validate, trainer.save, may_keep_start=not trainer.spec.head.sigmoid)


def _squared_errors(trainer: ScorerTrainer, dev: Ints) -> dict[str, float]:
    predicted, scored, scales = trainer.raw_scores(dev), ~np.isnan(trainer.targets[dev]), trainer.spec.scales
    by_trait = zip(scales.traits, (predicted - trainer.data.scores[dev]).T, scored.T, strict=True)
    mse = {f"dev_mse_{trait}": float(np.mean(errors[at] ** 2)) for trait, errors, at in by_trait if at.any()}
    on_unit = scales.to_unit(predicted, trainer.data.groups[dev]) - trainer.targets[dev]
    return {"dev_loss": float(np.mean(on_unit[scored] ** 2)), **mse}


def ranking_losses(points: tf.Tensor, targets: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
    """Mesgar and Strube's max(0, 1 - (better - worse)) in score points, for each essay and its partner.

    The essays are the first half of the rows, and their partners the second.
    """
    (first, second), (target, partner_target), is_known = (tf.split(part, 2) for part in (points, targets, known))
    sign = tf.sign(target - partner_target) * is_known[0] * is_known[1]
    return tf.reduce_mean(tf.abs(sign) * tf.nn.relu(1 - sign * (first - second)), axis=1)
