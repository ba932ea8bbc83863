"""Training one scorer on one split of scored essays: its stages, and its losses for the training loop."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nea_disco.backend import keras, tf
from nea_disco.config import HeadConfig, PathLike, Schedule
from nea_disco.data.batching import Batch, Batches, ScorerBatches
from nea_disco.errors import TrainingError, argument
from nea_disco.features.corpus import Ints
from nea_disco.features.encoder import can_run
from nea_disco.features.inputs import Arrays, in_batches, scorer_inputs
from nea_disco.features.relevance import bags_of, log_odds
from nea_disco.features.words import word_bags
from nea_disco.io.output.files import write_bytes
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.relevance import RelevanceModel
from nea_disco.model_file.spec import ScorerSpec
from nea_disco.model_file.writing import model_bytes
from nea_disco.models.encoder import TextEncoder
from nea_disco.models.inference import BATCH_SIZE, inference, keras_engine, model_file_of, outputs, set_layer_weights
from nea_disco.models.scorer import above_encoder, build_scorer
from nea_disco.progress import log
from nea_disco.scoring import corrections
from nea_disco.scoring.calibration import rescaling
from nea_disco.scoring.calibration.ranges import fitted_ranges
from nea_disco.scoring.flags.drift import profile_of
from nea_disco.scoring.predictor import Context, ScorerPredictor, score_rows
from nea_disco.scoring.ridge import ridge_solution
from nea_disco.scoring.scored import ScoredEssays, Split, partners
from nea_disco.training.checkpoints import TrainingRun
from nea_disco.training.loop import NOT_FINITE_ADVICE, Task, fit
from nea_disco.training.resistance import fit_resistance


class ScorerTrainer:
    """Builds `scorer`, the whole Keras model, on the encoder. `trained` is the part of it that batches run through.

    A `tagger` is carried as it is, and gives inputs. So is a `relevance` model, which lowers what is off its prompt.
    One that `resists` is trained against attacks. Unless it `is_tuned`, no epoch follows the ridge start.
    """

    def __init__(
        self,
        encoder: TextEncoder,
        spec: ScorerSpec,
        data: ScoredEssays,
        split: Split,
        seed: int,
        tagger: ModelFile | None = None,
        relevance: RelevanceModel | None = None,
        resists: bool = False,
        is_tuned: bool = True,
    ) -> None:
        self.relevance = relevance
        self._resists = resists
        self._is_tuned = is_tuned
        self.encoder = encoder
        self.data = data
        self.split = split
        self.seed = seed
        self.tagger = tagger
        self.scorer = self.trained = build_scorer(encoder.network, spec)
        profile = profile_of(data.corpus, encoder.tokenizer, split.train)
        self.spec = replace(spec, profile=profile, rescaling=rescaling.no_rescaling(spec.scales))
        self.inputs = dict(scorer_inputs(data.corpus, encoder.tokenizer, spec, data.prompts))
        self.inputs |= data.tagged(tagger).scorer_inputs(spec)
        self.targets = spec.scales.to_unit(data.scores, data.groups)
        self.weights = np.ones(len(data.ids)) if data.weights is None else data.weights / data.weights.mean()
        self._forward = inference(self.scorer, ["scores", *spec.all_features])
        # The development essays' raw scores, once it is trained.
        self.held_out = np.zeros(0)

    def encode_once(self, known: Arrays) -> None:
        """Train on a frozen encoder's features of each essay. Those that are not `known` yet are added to it."""
        scorer = self.scorer
        features = list(map(str, self.spec.encoder_features))
        missing = [name for name in features if name not in known]
        if missing:
            inputs = {name: scorer.input[name] for name in ("tokens", "seeds")}
            below = keras.Model(inputs, {name: scorer.output[name] for name in missing})
            known |= in_batches(inference(below, missing), {"tokens": self.inputs["tokens"]}, BATCH_SIZE)
        self.inputs |= {name: known[name] for name in features}
        self.trained = above_encoder(scorer, self.spec)
        self._forward = inference(self.trained, ["scores", *self.spec.all_features])

    def train(self, task: Task, schedule: Schedule, run: TrainingRun, initialize_head: bool = True) -> dict[str, float]:
        """Gives the figures of the epoch that is kept."""
        dev_targets = self._initialize_head() if initialize_head else None
        if not self._is_tuned:
            log.info(f"{task.name}: fitted by ridge regression alone. To tune it too, set {argument('epochs')}.")
        best = fit(task if self._is_tuned else replace(task, most_epochs=0), schedule, run)
        was_solved = self._solve_head_again(was_tuned=bool(best["epoch"]))
        if dev_targets is not None and (best["epoch"] or was_solved):
            # Before the corrections, which average out, and on so few essays would only add noise.
            self.rescale(self.split.dev, self.raw_scores(self.split.dev), dev_targets)
        self._fit_corrections()
        dev = self.split.dev
        if len(dev):
            self.held_out = self._predicted(dev) if self._resists or self.relevance else self.raw_scores(dev)
            if dev_targets is None:
                self.rescale(dev, self.held_out)
        return best

    def _initialize_head(self) -> np.ndarray | None:
        """A sigmoid head starts at the mean score, as NEA's does; a linear one at the ridge solution.

        A few raters' scores would give a noisy rescaling. So with few development essays the ridge start is rescaled on
        every essay's held-out score, and this gives its scaled scores of them, to stand in for the raters'.
        """
        train = self.split.train
        dev = self.split.dev
        if self.spec.head.sigmoid:
            mean = np.clip(np.nanmean(self.targets[train], axis=0), 1e-3, 1 - 1e-3)
            self.scorer.get_layer("scores").bias.assign(np.log(mean / (1 - mean)))
            return None
        left_out = self._solve_head(replace(self.spec.head, rbf_units=0, word_buckets=0))
        if not self.split.has_few_dev:
            return None
        at_start = self.raw_scores(dev)
        self.rescale(np.r_[train, dev], np.r_[self.spec.scales.from_unit(left_out, self.data.groups[train]), at_start])
        return self._scaled(dev, at_start)

    def _solve_head_again(self, was_tuned: bool) -> bool:
        """Tuning leaves every score a little high or low, and a few development essays cannot tell that from a gain."""
        head = self.spec.head
        is_linear = not head.sigmoid and self.data.families is None
        is_needed = bool(head.rbf_units or head.word_buckets) or (was_tuned and is_linear)
        if is_needed:
            self._solve_head(head)
        return is_needed

    def _fit_corrections(self) -> None:
        train = self.split.train
        if self._resists:
            padding = fit_resistance(self.scorer, self.model_file(), self.data, train, self.outputs(train), self.seed)
            self.spec = replace(self.spec, padding=padding)
        if self.relevance and self.data.prompts:
            prompts = [self.data.prompts[essay] for essay in train]
            on_prompt = log_odds(bags_of(self.data.corpus.only(train), self.relevance), prompts, self.relevance)
            self.spec = replace(self.spec, allowances=corrections.allowances_of(prompts, on_prompt))

    def _solve_head(self, head: HeadConfig) -> np.ndarray:
        """By ridge regression. Gives each training essay's scores had it been left out."""
        train = self.split.train
        found = self.outputs(self.split.train)
        features: Arrays = {name: found[name] for name in self.spec.features}
        if not all(np.isfinite(columns).all() for columns in features.values()):
            raise TrainingError(f"scorer: the essays' vectors hold NaN before any training. {NOT_FINITE_ADVICE}")
        bags = word_bags(self.data.corpus.only(train), head.word_buckets) if head.word_buckets else None
        layers, left_out = ridge_solution(
            features,
            self.targets[train],
            head,
            seed=self.seed,
            bags=bags,
            weights=self.weights[train],
            clusters=self.data.clusters[train],
        )
        set_layer_weights(self.scorer, layers)
        return left_out

    def rescale(self, essays: Ints, held_out_scores: np.ndarray, targets: np.ndarray | None = None) -> None:
        """Towards people's scores, which also give the ranges; or else towards these `targets`."""
        known = self.data.groups[essays], self.data.scores[essays] if targets is None else targets
        self.spec = replace(self.spec, rescaling=rescaling.fitted_rescaling(self.spec.scales, *known, held_out_scores))
        if targets is None:
            self.spec = replace(self.spec, ranges=fitted_ranges(self.spec.scales, *known, held_out_scores))

    def outputs(self, essays: Ints) -> Arrays:
        """Of the model as it stands in training. The essays' numbers must be in order."""
        return in_batches(self._forward, self.inputs, BATCH_SIZE, essays)

    def raw_scores(self, essays: Ints) -> np.ndarray:
        """Before the padding head's penalty, and any loss for relevance."""
        return self.spec.scales.from_unit(self.outputs(essays)["scores"], self.data.groups[essays])

    def _scaled(self, essays: Ints, raw: np.ndarray) -> np.ndarray:
        return rescaling.as_score_type("scaled", raw, self.data.groups[essays], self.spec.scales, self.spec.rescaling)

    def model_file(self) -> ModelFile:
        model = model_file_of(self.encoder, self.scorer, spec=self.spec, tagger=self.tagger, relevance=self.relevance)
        return replace(model, training_essays=frozenset(self.data.hashes[essay] for essay in self.split.known))

    def save(self, path: PathLike) -> None:
        write_bytes(path, model_bytes(self.model_file()))

    def test_scores(self, essays: Ints) -> np.ndarray:
        """The raw and the scaled scores that `score` will give, as (2, essays, traits)."""
        raw = self._predicted(essays)
        return np.stack([raw, self._scaled(essays, raw)])

    def _predicted(self, essays: Ints) -> np.ndarray:
        model = self.model_file()
        data = self.data
        predictor = ScorerPredictor(model, None if can_run(model) else keras_engine(self.scorer))
        contexts = [Context(data.prompts[essay] if data.prompts else "", data.groups[essay]) for essay in essays]
        return score_rows(predictor.predict([data.documents[essay] for essay in essays], contexts))


def scoring_task(
    trainer: ScorerTrainer, name: str, size: int, error: Callable[[tf.Tensor], tf.Tensor] = tf.square
) -> Task:
    """In batches of this `size`. Essays in families are trained by the ranking loss, in place of `error`."""
    data = trainer.data
    train = trainer.split.train
    scales = trainer.spec.scales
    low, high = (scales.from_unit(np.full_like(data.scores, end), data.groups) for end in (0, 1))
    labels = {"targets": trainer.targets, "known": ~np.isnan(trainer.targets), "spans": high - low}
    labels["weights"] = trainer.weights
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
            errors = tf.reduce_mean(error((scores - batch["targets"]) * batch["known"]), axis=1)
            return tf.reduce_sum(errors * batch["weights"]) / size
        return tf.reduce_sum(ranking_losses(scores * batch["spans"], batch["targets"], batch["known"])) / (size // 2)

    def validate(number: int) -> dict[str, float]:
        dev = trainer.split.dev
        if not len(dev):
            return {}
        if data.families is None:
            return _squared_errors(trainer, dev)
        # On the same pairs at every call, and before the scores are held to the scale.
        pairs = np.concatenate(partners(data.scores, data.families, dev, np.random.default_rng(trainer.seed)))
        points = trainer.outputs(dev)["scores"][np.searchsorted(dev, pairs)] * labels["spans"][pairs]
        return {"dev_loss": float(np.mean(ranking_losses(points, labels["targets"][pairs], labels["known"][pairs])))}

    return Task(name, trainer.scorer, epoch, loss, validate, trainer.save, may_keep_start=not trainer.spec.head.sigmoid)


def _squared_errors(trainer: ScorerTrainer, dev: Ints) -> dict[str, float]:
    predicted = trainer.raw_scores(dev)
    scored = ~np.isnan(trainer.targets[dev])
    scales = trainer.spec.scales
    by_trait = zip(scales.traits, (predicted - trainer.data.scores[dev]).T, scored.T, strict=True)
    mse = {f"dev_mse_{trait}": float(np.mean(errors[at] ** 2)) for trait, errors, at in by_trait if at.any()}
    on_unit = scales.to_unit(predicted, trainer.data.groups[dev]) - trainer.targets[dev]
    weights = np.broadcast_to(trainer.weights[dev, None], scored.shape)
    return {"dev_loss": float(np.average(on_unit[scored] ** 2, weights=weights[scored])), **mse}


def ranking_losses(points: tf.Tensor, targets: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
    """Mesgar and Strube's max(0, 1 - (better - worse)) in score points, for each essay and its partner.

    The essays are the first half of the rows, and their partners the second.
    """
    (first, second), (target, partner_target), is_known = (tf.split(part, 2) for part in (points, targets, known))
    sign = tf.sign(target - partner_target) * is_known[0] * is_known[1]
    return tf.reduce_mean(tf.abs(sign) * tf.nn.relu(1 - sign * (first - second)), axis=1)
