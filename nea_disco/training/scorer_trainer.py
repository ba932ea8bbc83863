"""One scorer on one split of scored essays: built, trained, and asked for scores."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nea_disco.backend import keras, tf
from nea_disco.config import HeadConfig, Schedule, System
from nea_disco.data.bag_of_words import word_bags
from nea_disco.data.batching import Batch, Batches
from nea_disco.data.corpus import Corpus, Ints
from nea_disco.data.inputs import ModelInputs, inference_of, outputs
from nea_disco.data.randomness import seeded_weights
from nea_disco.errors import TrainingError
from nea_disco.io.files import PathLike
from nea_disco.models.encoder import WORD_HEAD, TextEncoder
from nea_disco.models.scorer import ScorerSpec, above_encoder, below_head, scoring_model
from nea_disco.models.store import HeadWeights, load_encoder, save_model
from nea_disco.progress import log
from nea_disco.runtime.drift import profile_of
from nea_disco.runtime.rescaling import as_score_type, fitted_rescaling, no_rescaling
from nea_disco.text.paragraph_functions import default_rules
from nea_disco.training.adversarial import fit_guard, guarded_traits
from nea_disco.training.loop import Task, fit
from nea_disco.training.ranking import partners, ranking_losses
from nea_disco.training.ridge import ridge_solution
from nea_disco.training.run import Run
from nea_disco.training.scored import ScoredEssays, Split
from nea_disco.training.start import new_encoder, new_tokenizer

# What each frozen encoder makes of the essays, by its path and their width. It holds for any split of one corpus.
KnownVectors = dict[tuple[PathLike | None, int], np.ndarray]


class Learner:
    """Build it in the scope of the run's strategy.

    `word_head` has the starting weights for any mistake rates. With `encode`, the encoder is frozen, and that gives
    what the scorer's `below_head` makes of each essay.
    """

    def __init__(
        self,
        encoder: TextEncoder,
        spec: ScorerSpec,
        data: ScoredEssays,
        corpus: Corpus,
        split: Split,
        seed: int,
        word_head: HeadWeights | None = None,
        encode: Callable[[keras.Model], np.ndarray] | None = None,
    ) -> None:
        profile = profile_of(corpus, encoder.tokenizer, split.train)
        self.spec = replace(spec, profile=profile, rescaling=no_rescaling(spec.scales))
        self.model = scoring_model(encoder, spec)
        for name, weights in (word_head or {}).items():
            self.model.get_layer(name).set_weights(weights)
            self.model.get_layer(name).trainable = encoder.network.trainable
        vectors = encode(below_head(self.model)) if encode else None
        self.encoder, self._data, self._split, self._seed = encoder, data, split, seed
        self._corpus = corpus
        self._trained = self.model if vectors is None else above_encoder(self.model)
        prompts = data.prompts if spec.uses_prompts else None
        self._inputs = ModelInputs(self._trained, corpus, encoder.tokenizer, spec.function_rules, prompts, vectors)
        self._scores = inference_of(self._trained, "scores", "Scoring")
        # The development essays' raw scores, once it is trained.
        self.held_out = np.zeros(0)
        self._left_out = np.zeros(0)
        self._targets = spec.scales.to_unit(data.scores, data.groups)
        ends = [spec.scales.from_unit(np.full_like(data.scores, end), data.groups) for end in (0, 1)]
        self._spans = np.nan_to_num(ends[1] - ends[0]).astype(np.float32)

    def predict(self, essays: Ints) -> np.ndarray:
        """Raw scores, a column a trait. The essays' numbers must be in order."""
        return self.spec.scales.from_unit(self._scores.rows(self._inputs.in_order(essays)), self._data.groups[essays])

    def scaled(self, essays: Ints, raw: np.ndarray) -> np.ndarray:
        return as_score_type("scaled", raw, self._data.groups[essays], self.spec.scales, self.spec.rescaling)

    def rescale(self, essays: Ints, held_out_scores: np.ndarray, targets: np.ndarray | None = None) -> None:
        """Towards people's scores, unless other `targets` are given."""
        known = self._data.groups[essays], self._data.scores[essays] if targets is None else targets
        self.spec = replace(self.spec, rescaling=fitted_rescaling(self.spec.scales, *known, held_out_scores))

    def save(self, path: PathLike) -> None:
        save_model(path, "scorer", self.encoder, self.model, self.spec.to_json())

    def train(self, task: Task, schedule: Schedule, run: Run) -> dict[str, float]:
        """Gives the figures of the epoch that is kept, and fits the rescaling to its development scores.

        A few raters' scores would give a noisy line. So the ridge start is rescaled first, on every essay's held-out
        score, and its scaled scores of the development essays stand in for theirs.
        """
        train, dev, targets = self._split.train, self._split.dev, None
        if self._split.has_few_dev and not self.spec.head.sigmoid:
            task.start()
            task, at_start = replace(task, start=lambda: None), self.predict(dev)
            left_out = self.spec.scales.from_unit(self._left_out, self._data.groups[train])
            self.rescale(np.r_[train, dev], np.r_[left_out, at_start])
            targets = self.scaled(dev, at_start)
        best = fit(task, schedule, run)
        head = self.spec.head
        # Tuning leaves every score a little high or low, and a few development essays cannot tell that from a gain.
        if head.radial_units or (best["epoch"] and not head.sigmoid and self._data.families is None):
            self._solve(head)
        if self.spec.order_traits:
            fit_guard(self.model, self.encoder.tokenizer, self.spec, self._data, train, self._seed)
        if len(dev):
            self.held_out = self.predict(dev)
            if targets is None or best["epoch"] or head.radial_units or self.spec.order_traits:
                self.rescale(dev, self.held_out, targets)
        return best

    def task(self, name: str, size: int, error: Callable[[tf.Tensor], tf.Tensor] = tf.square) -> Task:
        """In batches of this `size`. Essays in families are trained by the ranking loss, in place of `error`."""
        known = ~np.isnan(self._targets)
        extra = {"targets": np.nan_to_num(self._targets).astype(np.float32), "known": known.astype(np.float32)}
        extra["spans"], families = self._spans, self._data.families
        # Longer essays score higher, so batches of like length would pull NEA's scores up and down in turn.
        alike = self.encoder.nea is None

        def batches(epoch: int) -> Batches:
            rng = np.random.default_rng([self._seed, epoch])
            if families is None:
                return self._inputs.at_random(self._split.train, size, rng, extra, alike)
            pairs = partners(self._data.scores, families, self._split.train, rng)
            return self._inputs.in_pairs(self._inputs.at_random(pairs[0], size // 2, rng, extra, alike), *pairs)

        def loss(batch: Batch) -> tf.Tensor:
            scores = outputs(self._trained, batch, training=True)["scores"]
            if families is not None:
                losses = ranking_losses(scores * batch["spans"], batch["targets"], batch["known"])
                return tf.reduce_sum(losses) / (size // 2)
            return tf.reduce_sum(tf.reduce_mean(error((scores - batch["targets"]) * batch["known"]), axis=1)) / size

        return Task(name, self.model, batches, loss, self._validate, self.save, self._start, not self.spec.head.sigmoid)

    def _validate(self, epoch: int) -> dict[str, float]:
        if not len(dev := self._split.dev):
            return {}
        if self._data.families is not None:
            return {"dev_loss": self._ranking_loss(dev, self._data.families)}
        predicted, scored = self.predict(dev), ~np.isnan(self._targets[dev])
        errors = zip(self.spec.scales.traits, (predicted - self._data.scores[dev]).T, scored.T, strict=True)
        by_trait = {f"dev_mse_{trait}": float(np.mean(own[at] ** 2)) for trait, own, at in errors if at.any()}
        on_unit = self.spec.scales.to_unit(predicted, self._data.groups[dev]) - self._targets[dev]
        return {"dev_loss": float(np.mean(on_unit[scored] ** 2)), **by_trait}

    def _ranking_loss(self, essays: Ints, families: np.ndarray) -> float:
        """On the same pairs at every call, and before the scores are held to the scale."""
        pairs = np.concatenate(partners(self._data.scores, families, essays, np.random.default_rng(self._seed)))
        points = self._scores.rows(self._inputs.in_order(essays))[np.searchsorted(essays, pairs)] * self._spans[pairs]
        targets = self._targets[pairs].astype(np.float32)
        return float(np.mean(ranking_losses(points, np.nan_to_num(targets), np.isfinite(targets).astype(np.float32))))

    def _start(self) -> None:
        """A sigmoid head starts at the mean score, as NEA's does; a linear one at the ridge solution."""
        layer, targets = self.model.get_layer("scores"), self._targets[self._split.train]
        if self.spec.head.sigmoid:
            mean = np.clip(np.nanmean(targets, axis=0), 1e-3, 1 - 1e-3)
            layer.bias.assign(np.log(mean / (1 - mean)))
            return
        self._left_out = self._solve(replace(self.spec.head, radial_units=0, word_buckets=0))

    def _solve(self, head: HeadConfig) -> np.ndarray:
        """Sets the head's weights, and gives each training essay's scores had it been left out."""
        train = self._split.train
        features = inference_of(self._trained, "features", "Encoding").rows(self._inputs.in_order(train))
        if not np.isfinite(features).all():
            raise TrainingError(
                "scorer: the essays' vectors hold NaN before any training. "
                "Check the word vectors and the starting encoder for huge values."
            )
        bags = word_bags(self._corpus.only(train), head.word_buckets) if head.word_buckets else None
        layers, left_out = ridge_solution(features, self._targets[train], self.encoder.size, head, self._seed, bags)
        for name, weights in layers.items():
            self.model.get_layer(name).set_weights(weights)
        return left_out


def learner_of(
    system: System,
    data: ScoredEssays,
    corpus: Corpus,
    split: Split,
    seed: int,
    run: Run,
    known_vectors: KnownVectors | None = None,
) -> Learner:
    guarded = guarded_traits(system.recipe, split)
    with seeded_weights(seed), run.cluster.strategy.scope():
        encoder, _, heads = load_encoder(system.encoder) if system.encoder else (None, {}, {})
        encoder, head = encoder or _untrained(system, data, corpus, split, seed), system.recipe.head
        word_head = {name: heads[name] for name in WORD_HEAD if name in heads and head.mistake_rates}
        head = replace(head, mistake_rates=bool(word_head))
        if len(split.train) < 2 * head.radial_units or data.families is not None:
            head = replace(head, radial_units=0, word_buckets=0)
        encoder.network.trainable = not system.freeze_encoder
        known = known_vectors if system.encoder and known_vectors is not None else {}

        def encode(network: keras.Model) -> np.ndarray:
            if (key := (system.encoder, network.output["encoded"].shape[1])) not in known:
                batches = ModelInputs(network, corpus, encoder.tokenizer).in_order()
                known[key] = inference_of(network, "encoded", "Encoding").rows(batches)
            return known[key]

        # The local coherence branch reads every token's state, which is too much to keep.
        is_cached = system.freeze_encoder and not head.local_coherence
        rules = default_rules() if system.pfe else None
        uses_prompts = data.prompts is not None and (system.pfe or system.prompt_encoder)
        spec = ScorerSpec(split.scales, head, rules, system.prompt_encoder, uses_prompts, guarded)
        return Learner(encoder, spec, data, corpus, split, seed, word_head, encode if is_cached else None)


def _untrained(system: System, data: ScoredEssays, corpus: Corpus, split: Split, seed: int) -> TextEncoder:
    """Its vocabulary and word vectors come from the training essays alone."""
    log.info("No pre-trained encoder: starting from random weights.")
    own, settings = corpus.only(split.train), system.recipe.encoder
    prompts = [data.prompts[essay] for essay in split.train] if system.prompt_encoder and data.prompts else []
    return new_encoder(
        own, new_tokenizer(own, settings, not settings.one_way, prompts=prompts), settings, system.embeddings, seed
    )
