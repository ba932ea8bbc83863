"""Training one tagger on labelled essays: its labels, its losses for the training loop, and its calibration."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from nea_disco.backend import keras, tf
from nea_disco.config import PathLike, Schedule, TaggerConfig
from nea_disco.data.batching import Batch, Batches, ScorerBatches
from nea_disco.data.randomness import Stream, random_uniform
from nea_disco.evaluation.bootstrap import Sample
from nea_disco.evaluation.spans import f1_scores, log_losses, rating_rows, span_counts
from nea_disco.features.corpus import Ints, Ragged
from nea_disco.features.tagger.segments import segment_labels, token_offsets, token_spans
from nea_disco.features.tagger.tagging import tag, tagger_inputs
from nea_disco.io.output.files import write_bytes
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.language_model import LanguageModel
from nea_disco.model_file.spec import TaggerSpec
from nea_disco.model_file.writing import model_bytes
from nea_disco.models.encoder import TextEncoder
from nea_disco.models.inference import model_file_of, outputs, traced
from nea_disco.models.tagger import build_tagger
from nea_disco.text.elements import EFFECTIVENESS, Element
from nea_disco.text.tokenizer import RESERVED, UNKNOWN
from nea_disco.training.checkpoints import TrainingRun
from nea_disco.training.labelled import LabelledEssays
from nea_disco.training.loop import Task, fit

# For a type that the development essays have too few of to tell.
_USUAL_THRESHOLD = 0.3
_FEWEST_SPANS = 30
_LEAST_THRESHOLD = 0.1
# Those of PERSUADE's essays. Dividing by them makes each loss about a mean, whatever a batch holds.
_USUAL_SEGMENTS = 45
_USUAL_SPANS = 9
# So many segments tell the mean and the spread of a language model's states.
_SAMPLED_SEGMENTS = 20_000
_TERMS = ("types", "boundaries", "effectiveness", "scores")


class TaggerTrainer:
    """Builds `tagger`, the whole Keras model, on the encoder."""

    def __init__(
        self,
        encoder: TextEncoder,
        data: LabelledEssays,
        config: TaggerConfig,
        seed: int,
        language_model: LanguageModel | None = None,
    ) -> None:
        self.language_model = language_model
        self.encoder = encoder
        self.data = data
        self.config = config
        self.seed = seed
        self.spec = TaggerSpec(dict.fromkeys(data.types, _USUAL_THRESHOLD), any(data.rated), tuple(data.scores))
        inputs = tagger_inputs(data.corpus, data.documents, encoder.tokenizer, language_model)
        sample = inputs["segment_states"].values[:_SAMPLED_SEGMENTS] if language_model else None
        self.tagger = build_tagger(encoder.network, self.spec, config, sample)
        # The hashes of the essays whose labels it has learned from, here or in the tagger that it starts from.
        self.training_essays: frozenset[str] = frozenset()
        self._batches = ScorerBatches({**inputs, **self._labels(inputs)}, by_length=True)

    def _labels(self, inputs: dict[str, Ragged]) -> dict[str, Ragged | np.ndarray]:
        """An essay without rated spans gets one row of padding."""
        data = self.data
        offsets = token_offsets(self.data.corpus, inputs["tokens"], self.data.documents)
        labels = []
        spans = []
        ratings = []
        for at, (elements, rated) in enumerate(zip(data.elements, data.rated, strict=True)):
            labels.append(segment_labels(token_spans(elements, offsets[at], data.types), inputs["segments"][at]))
            spans.append(token_spans(rated, offsets[at], data.types) if rated else np.zeros((1, 3), np.int32))
            ratings.append([element.probabilities for element in rated] or [(0,) * len(EFFECTIVENESS)])
        scores = np.column_stack([*data.scores.values()] or [np.full(len(spans), np.nan)])
        rows = Ragged.of(spans)
        return {
            "labels": Ragged.of(labels),
            "is_labelled": np.array([bool(elements) for elements in data.elements], np.float32),
            "spans": rows,
            "ratings": Ragged(np.concatenate(ratings, dtype=np.float32), rows.offsets),
            "targets": np.nan_to_num(scores).astype(np.float32),
            "known": (~np.isnan(scores)).astype(np.float32),
        }

    def train(self, train: Ints, dev: Ints, schedule: Schedule, run: TrainingRun) -> None:
        fit(self._task(train, dev, schedule.batch_size), schedule, run)
        self._fit_thresholds(dev)
        self._calibrate_ratings(dev)

    def _task(self, train: Ints, dev: Ints, size: int) -> Task:
        config = self.config
        weights = np.array([1, config.boundary_weight, config.effectiveness_weight, config.score_weight], np.float32)
        dev_losses = traced(lambda batch: tagging_losses(outputs(self.tagger, batch), batch))

        def epoch(number: int) -> Batches:
            return self._batches.epoch(train, size, np.random.default_rng([self.seed, number]))

        def loss(batch: Batch) -> tf.Tensor:
            dropped = {**batch, "tokens": word_dropout(batch["tokens"], batch["seeds"], config.word_dropout)}
            return tf.reduce_sum(tagging_losses(outputs(self.tagger, dropped, training=True), batch) * weights) / size

        def validate(number: int) -> dict[str, float]:
            losses = self._batches.epoch(dev, size, np.random.default_rng(self.seed)).rows(dev_losses).mean(axis=0)
            terms = {f"dev_{name}": float(value) for name, value in zip(_TERMS, losses, strict=True) if value}
            return {"dev_loss": float(losses @ weights), **terms}

        return Task("tagger", self.tagger, epoch, loss, validate, self.save, average_from=config.average_from)

    def _fit_thresholds(self, dev: Ints) -> None:
        """One more span raises F1 if its chance of a match is above half of F1 (Lipton et al. 2014)."""
        essays = [essay for essay in dev.tolist() if self.data.elements[essay]]
        true = [self.data.elements[essay] for essay in essays]
        counts = span_counts(
            [self.data.documents[essay].raw for essay in essays], true, self.tagged(essays), self.data.types
        )
        by_type = zip(self.data.types, counts[0].sum(axis=1), f1_scores(counts, Sample.plain(len(essays))), strict=True)
        fitted = {name: max(float(f1) / 2, _LEAST_THRESHOLD) for name, spans, [f1] in by_type if spans >= _FEWEST_SPANS}
        self.spec = replace(self.spec, thresholds=self.spec.thresholds | fitted)

    def _calibrate_ratings(self, dev: Ints) -> None:
        essays = [essay for essay in dev.tolist() if self.data.rated[essay]]
        rated = [self.data.rated[essay] for essay in essays]
        if sum(map(len, rated)) >= _FEWEST_SPANS:
            gain, shifts = calibration(*map(rating_rows, (rated, self.tagged(essays, rated))))
            layer = self.tagger.get_layer("effectiveness")
            kernel, bias = layer.get_weights()
            layer.set_weights([gain * kernel, gain * bias + shifts])

    def tagged(self, essays: list[int], given: Sequence[Sequence[Element]] = ()) -> Sequence[Sequence[Element]]:
        """What `tag` will give."""
        documents = [self.data.documents[essay] for essay in essays]
        return (
            tag(self.model_file(), self.data.corpus.only(np.array(essays)), documents, given).elements if essays else []
        )

    def model_file(self) -> ModelFile:
        model = model_file_of(self.encoder, self.tagger, tagging=self.spec)
        return replace(model, training_essays=self.training_essays, language_model=self.language_model)

    def save(self, path: PathLike) -> None:
        write_bytes(path, model_bytes(self.model_file()))


def calibration(ratings: np.ndarray, chances: np.ndarray) -> tuple[float, np.ndarray]:
    """A multiplier of the logits and a shift for each, of least log loss (after Guo et al. 2017).

    A standard normal prior keeps the changes small where there are few ratings.
    """
    logits = np.log(np.maximum(chances, np.finfo(np.float32).tiny))

    def loss(changes: np.ndarray) -> float:
        changed = softmax((1 + changes[0]) * logits + changes[1:], axis=1)
        return float(log_losses(ratings, changed).sum() + changes @ changes / 2)

    changes = minimize(loss, np.zeros(1 + len(EFFECTIVENESS))).x
    return 1 + float(changes[0]), changes[1:]


def word_dropout(tokens: tf.Tensor, seeds: tf.Tensor, rate: float) -> tf.Tensor:
    """This share of the words become unknown, so that no span is told by a word of its prompt alone."""
    is_dropped = random_uniform(seeds, Stream.WORD_DROPOUT, tf.shape(tokens)[1]) < rate
    return tf.where(is_dropped & (tokens >= len(RESERVED)), UNKNOWN, tokens)


def tagging_losses(predicted: Batch, batch: Batch) -> tf.Tensor:
    """A row an essay, with a column for each of `_TERMS`. It is 0 where the essay has no such label."""
    types, boundaries = tf.unstack(tf.transpose(batch["labels"]), 2)
    counted = tf.cast(tf.transpose(batch["segments"]) > 0, tf.float32) * batch["is_labelled"] / _USUAL_SEGMENTS
    by_type = tf.nn.sparse_softmax_cross_entropy_with_logits(types, predicted["types"])
    boundaries = tf.cast(boundaries, tf.float32)
    by_boundary = keras.ops.binary_crossentropy(boundaries, predicted["boundaries"][:, :, 0], from_logits=True)
    by_rating = -batch["ratings"] * tf.nn.log_softmax(predicted["effectiveness"]) / _USUAL_SPANS
    by_score = tf.square(predicted["scores"] - batch["targets"]) * batch["known"]
    by_segment = [tf.reduce_sum(losses * counted, axis=0) for losses in (by_type, by_boundary)]
    return tf.stack([*by_segment, tf.reduce_sum(by_rating, axis=(1, 2)), tf.reduce_sum(by_score, axis=1)], axis=1)
