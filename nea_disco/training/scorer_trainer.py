"""Training a scorer's network by gradients: the encoder, the branches and a dense head, as one Keras model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nea_disco.backend import tf
from nea_disco.config import PathLike, Schedule
from nea_disco.data.batching import Batch, Batches, ScorerBatches
from nea_disco.errors import TrainingError
from nea_disco.features.blocks import BLOCKS
from nea_disco.features.blocks.block import Linear
from nea_disco.features.blocks.relevance import IRRELEVANCE
from nea_disco.features.corpus import Ints, Ragged
from nea_disco.features.encoder import can_run
from nea_disco.features.inputs import Arrays, in_batches, scorer_inputs
from nea_disco.io.output.files import write_bytes
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.layout import ERROR_DETECTION_LAYERS
from nea_disco.model_file.spec import Feature, Term, TermKind
from nea_disco.model_file.writing import model_bytes
from nea_disco.models.encoder import TextEncoder
from nea_disco.models.inference import BATCH_SIZE, inference, keras_engine, layer_weights, outputs, set_layer_weights
from nea_disco.models.scorer import HEAD_LAYERS, above_encoder, scorer_model
from nea_disco.scoring.fitting.head import fit_head
from nea_disco.scoring.fitting.scorer import Tuning, dev_figures
from nea_disco.scoring.fitting.start import Start
from nea_disco.scoring.fitting.store import NOT_FINITE_ADVICE, FeatureStore, SharedStores
from nea_disco.scoring.scored import ScoredEssays, Split, partners
from nea_disco.training.checkpoints import TrainingRun
from nea_disco.training.loop import Task, fit

# A branch that is constant in training would start with weights of exactly zero, and with them get no gradient.
_BRANCH_NOISE = 1e-3
_PUBLISHED_BLOCKS = set(Feature) - {Feature.VARIANCES, Feature.ERROR_RATES}


class ScorerTrainer:
    """Builds `scorer`, the whole Keras model, on the encoder. It must be made in the scope of the run's strategy."""

    def __init__(
        self, encoder: TextEncoder, start: Start, data: ScoredEssays, split: Split, *, seed: int, stores: SharedStores
    ) -> None:
        self.encoder = encoder
        self.data = data
        self.split = split
        self._seed = seed
        self._recipe = start.system.recipe
        self._is_pretrained = start.encoder is not None
        untrained = ModelFile(encoder.tokenizer, layer_weights(encoder.network.layers), {}, nea=encoder.nea)
        self._start = start.scorer_on(start.encoder or untrained, data, split)
        self._spec = spec = replace(self._start.scorer_spec, blocks=self._blocks_under_head())
        self._targets = spec.scales.to_unit(data.scores, data.groups)

        encoder.network.trainable = not start.system.freeze_encoder
        # The local coherence branch reads every token's state, which is too much to keep.
        encodes_once = start.system.freeze_encoder and not spec.branches.local_coherence
        given = [name for name in spec.blocks if name not in (*spec.encoder_features, *spec.branch_features)]
        known = self._known_features([*given, *spec.encoder_features] if encodes_once else given, stores)
        self._inputs: dict[str, Ragged | np.ndarray] = {
            **scorer_inputs(data.corpus, encoder.tokenizer, spec, data.prompts),
            **data.tagged(start.tagger if spec.pfe_tagger else None).scorer_inputs(spec),
            **known,
        }

        widths = {name: known[name].shape[1] for name in given}
        self.scorer = scorer_model(encoder.network, spec, self._recipe.trained_head, widths)
        if Feature.ERROR_RATES in spec.blocks:
            for name in ERROR_DETECTION_LAYERS:
                self.scorer.get_layer(name).set_weights(self._start.heads[name])
                self.scorer.get_layer(name).trainable = encoder.network.trainable
        # The part of the model that batches run through.
        self._trained = above_encoder(self.scorer, spec) if encodes_once else self.scorer
        self._forward = inference(self._trained, ["scores", *spec.blocks])

    def _blocks_under_head(self) -> tuple[str, ...]:
        blocks = self._start.scorer_spec.blocks
        head = self._recipe.trained_head
        if head is None:
            return tuple(name for name in blocks if isinstance(BLOCKS[name].prior, Linear))
        published = _PUBLISHED_BLOCKS - {Feature.MEAN_OVER_TIME} if head.coherence_alone else _PUBLISHED_BLOCKS
        return tuple(name for name in blocks if name in published)

    def _known_features(self, blocks: list[str], stores: SharedStores) -> Arrays:
        """These blocks, which training does not change. They have a row for every essay, and a test essay's is zero."""
        if not blocks:
            return {}
        branches = replace(self._spec.branches, local_coherence=None)
        spec = replace(self._spec, branches=branches, pfe_rules=None, pfe_tagger=False, prompt_branch=False)
        model = replace(self._start, spec=replace(spec, blocks=tuple(blocks)))
        # An untrained encoder is made for one split, so no other could use its store.
        store = stores.of(model) if self._is_pretrained else FeatureStore(model, self.data)
        known = {}
        for name, rows in store.of(self.split.known).items():
            known[name] = np.zeros((len(self.data.ids), rows.shape[1]), np.float32)
            known[name][self.split.known] = rows
        return known

    def train(self, task: Task, schedule: Schedule, run: TrainingRun, initialize_head: bool = True) -> Tuning:
        left_out = None
        if self._recipe.trained_head is None:
            left_out = self._start_at_ridge_solution()
        elif initialize_head:
            self._start_at_mean_score()
        return Tuning(fit(task, schedule, run), left_out)

    def _start_at_mean_score(self) -> None:
        """As NEA's head does."""
        mean = np.clip(np.nanmean(self._targets[self.split.train], axis=0), 1e-3, 1 - 1e-3)
        self.scorer.get_layer("scores").bias.assign(np.log(mean / (1 - mean)))

    def _start_at_ridge_solution(self) -> np.ndarray:
        """Gives each training essay's raw scores had it been left out."""
        found = self._outputs(self.split.train)
        features = {name: found[name] for name in self._spec.blocks}
        if not all(np.isfinite(columns).all() for columns in features.values()):
            raise TrainingError(f"scorer: the essays' vectors hold NaN before any training. {NOT_FINITE_ADVICE}")
        solved, left_out = fit_head(self._start, self.data, self.split.train, features=features)
        *linear_terms, intercept = solved.scorer_spec.terms
        (bias,) = solved.weights_of(intercept)
        rng = np.random.default_rng(self._seed)
        kernels = []
        for term in linear_terms:
            centre, kernel = solved.weights_of(term)
            if term.name in self._spec.branch_features:
                kernel = kernel + rng.normal(0, _BRANCH_NOISE, kernel.shape)
            kernels.append(kernel)
            bias = bias - centre.astype(np.float64) @ kernel
        set_layer_weights(self.scorer, {"scores": [np.vstack(kernels), bias]})
        return left_out

    def _outputs(self, essays: Ints) -> Arrays:
        """Of the model as it stands. The essays' numbers must be in order."""
        return in_batches(self._forward, self._inputs, BATCH_SIZE, essays)

    def raw_scores(self, essays: Ints) -> np.ndarray:
        return self._spec.scales.from_unit(self._outputs(essays)["scores"], self.data.groups[essays])

    def tuned(self) -> tuple[ModelFile, FeatureStore]:
        """The scorer as it stands, and a store of its features. Only a published recipe keeps its dense head."""
        model = self._network()
        if self._recipe.trained_head:
            model = self._with_dense_head(model)
            if self._recipe.order_traits == ():
                blocks = (*self._spec.blocks, IRRELEVANCE.name) if model.relevance else self._spec.blocks
                model = replace(model, spec=replace(model.scorer_spec, blocks=blocks))
        return model, FeatureStore(model, self.data, None if can_run(model) else keras_engine(self.scorer))

    def _network(self) -> ModelFile:
        layers = layer_weights(layer for layer in self.scorer.layers if layer.name not in HEAD_LAYERS)
        encoder = layer_weights(self.encoder.network.layers)
        return replace(self._start, encoder=encoder, heads=self._start.heads | layers)

    def _with_dense_head(self, model: ModelFile) -> ModelFile:
        layers = layer_weights(self.scorer.layers)
        kernel, bias = layers["scores"]
        blocks = self._spec.blocks
        if self._recipe.trained_head:
            weights = [*layers.get("hidden", []), kernel, bias]
            return model.with_terms([(Term("scores", TermKind.SIGMOID, blocks), weights)])
        linear = Term("scores", TermKind.LINEAR, blocks), [np.zeros(len(kernel)), kernel]
        return model.with_terms([linear, (Term("intercept", TermKind.CONSTANT), [bias])])

    def _save(self, path: PathLike) -> None:
        write_bytes(path, model_bytes(self._with_dense_head(self._network())))

    def task(self, name: str, size: int, error: Callable[[tf.Tensor], tf.Tensor] = tf.square) -> Task:
        """In batches of this `size`. Essays in families are trained by the ranking loss, in place of `error`."""
        data = self.data
        train = self.split.train
        labels = self._labels()
        # Longer essays score higher, so batches of like length would pull NEA's scores up and down in turn.
        batches = ScorerBatches(self._inputs | labels, by_length=self.encoder.nea is None)

        def epoch(number: int) -> Batches:
            rng = np.random.default_rng([self._seed, number])
            if data.families is None:
                return batches.epoch(train, size, rng)
            return batches.paired_epoch(*partners(data.scores, data.families, train, rng), size // 2, rng)

        def loss(batch: Batch) -> tf.Tensor:
            scores = outputs(self._trained, batch, training=True)["scores"]
            if data.families is None:
                errors = tf.reduce_mean(error((scores - batch["targets"]) * batch["known"]), axis=1)
                return tf.reduce_sum(errors * batch["weights"]) / size
            losses = ranking_losses(scores * batch["spans"], batch["targets"], batch["known"])
            return tf.reduce_sum(losses) / (size // 2)

        def validate(number: int) -> dict[str, float]:
            dev = self.split.dev
            if not len(dev):
                return {}
            if data.families is None:
                return dev_figures(data, self.split, self.raw_scores(dev))
            # On the same pairs at every call, and before the scores are held to the scale.
            pairs = np.concatenate(partners(data.scores, data.families, dev, np.random.default_rng(self._seed)))
            points = self._outputs(dev)["scores"][np.searchsorted(dev, pairs)] * labels["spans"][pairs]
            losses = ranking_losses(points, labels["targets"][pairs], labels["known"][pairs])
            return {"dev_loss": float(np.mean(losses))}

        may_keep_start = self._recipe.trained_head is None
        return Task(name, self.scorer, epoch, loss, validate, save=self._save, may_keep_start=may_keep_start)

    def _labels(self) -> Arrays:
        data = self.data
        low, high = (self._spec.scales.from_unit(np.full_like(data.scores, end), data.groups) for end in (0, 1))
        labels = {
            "targets": self._targets,
            "known": ~np.isnan(self._targets),
            "spans": high - low,
            "weights": np.ones(len(data.ids)) if data.weights is None else data.weights / data.weights.mean(),
        }
        return {name: np.nan_to_num(values).astype(np.float32) for name, values in labels.items()}


def ranking_losses(points: tf.Tensor, targets: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
    """Mesgar and Strube's max(0, 1 - (better - worse)) in score points, for each essay and its partner.

    The essays are the first half of the rows, and their partners the second.
    """
    (first, second), (target, partner_target), is_known = (tf.split(part, 2) for part in (points, targets, known))
    sign = tf.sign(target - partner_target) * is_known[0] * is_known[1]
    return tf.reduce_mean(tf.abs(sign) * tf.nn.relu(1 - sign * (first - second)), axis=1)
