"""scikit-learn's interface, over raw texts. A fitted estimator holds its model as the bytes of the model file.

Users' pickles name this module and these attributes, so none of them may be renamed, and a new parameter needs a
default on its class.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import compress
from numbers import Integral
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.metrics._scorer import _Scorer
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from nea_disco import config
from nea_disco.api import Encoder, Scorer
from nea_disco.config import PathLike, System, check_choice, checked_numbers
from nea_disco.errors import ConfigError, InputError
from nea_disco.evaluation.kappa import mean_qwk, unrounded_if_in_doubt
from nea_disco.experiments.settings import ScorerSettings
from nea_disco.inference import load_encoder
from nea_disco.io import problems
from nea_disco.io.cells import document_of
from nea_disco.io.essays import documents_of, read_essays
from nea_disco.io.labels.arrays import check_no_slips, checked_scales, checked_scores, checked_weights
from nea_disco.io.labels.mixed_scales import mixed_scales
from nea_disco.io.labels.origins import prompts_of, writers_of
from nea_disco.io.labels.scales import ONE_GROUP, Scale, Scales
from nea_disco.io.output import files
from nea_disco.io.prompt_names import prompt_names_of
from nea_disco.model_file.writing import model_bytes
from nea_disco.pretrained import encoder_to_use
from nea_disco.progress import log
from nea_disco.text.document import Document
from nea_disco.text.hashes import essay_hash

_SCHEDULE = ("epochs", "batch_size", "learning_rate", "dropout", "clip_norm")


class _OverTexts(BaseEstimator):
    model_file_: bytes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_model"}


class EssayRegressor(RegressorMixin, _OverTexts):
    """Trains a scorer as `train-scorer` does, as a scikit-learn regressor. None leaves a value to the preset.

    Args:
        encoder: The encoder or tagger to start from, or "none". By default it is the shipped encoder.
        language_model: "roberta-base" or a folder, for a scorer that also reads a frozen language model.
        freeze_encoder: Whether tuning leaves the encoder's weights as they are.
        pfe: Whether to add the paragraph function encoder.
        pfe_from: What labels the paragraphs for it: "tagger" or "rules".
        prompt_encoder: Whether to add the prompt branch, and lower essays that do not answer their prompt.
        relevance: "shipped", or "none" for the prompt branch alone.
        local_coherence: Whether to add Mesgar and Strube's branch.
        order_traits: The traits that are to fall when an essay is shuffled, such as "a,b" or "none".
        preset: "default", "paper" or "mesgar".
        embeddings: For a new encoder, a file of word vectors.
        units: For a new encoder, the units of each direction's LSTM.
        embedding_size: For a new encoder, the size of a word's vector.
        epochs: The most epochs of tuning. Giving it asks for tuning.
        batch_size: The essays in a batch.
        learning_rate: The optimizer's highest learning rate. Giving it asks for tuning.
        dropout: The rate of dropout on each LSTM's inputs.
        clip_norm: The cap on the gradient's norm.
        scale: The scale, such as "1:5:0.5". By default it is inferred from the scores.
        score_type: What `predict` gives: "raw", "scaled", "rounded" or "scaled-rounded".
        random_state: The seed of all the random choices.

    Example:
        >>> regressor = nea_disco.EssayRegressor(scale="1:5:0.5").fit(texts, scores)
        >>> predicted = regressor.predict(texts)
    """

    pfe_from: str | None = None
    relevance: str | None = None
    language_model: PathLike | None = None
    units: int | None = None
    embedding_size: int | None = None
    learning_rate: float | None = None

    def __init__(
        self,
        encoder: PathLike | None = None,
        *,
        language_model: PathLike | None = None,
        freeze_encoder: bool = False,
        pfe: bool = False,
        pfe_from: str | None = None,
        prompt_encoder: bool = False,
        relevance: str | None = None,
        local_coherence: bool = False,
        order_traits: str | None = None,
        preset: str = "default",
        embeddings: PathLike | None = None,
        units: int | None = None,
        embedding_size: int | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        dropout: float | None = None,
        clip_norm: float | None = None,
        scale: str | None = None,
        score_type: str = config.SCORE_TYPES[0],
        random_state: int | np.random.RandomState | None = config.DEFAULT_SEED,
    ) -> None:
        self.encoder = encoder
        self.freeze_encoder = freeze_encoder
        self.pfe = pfe
        self.prompt_encoder = prompt_encoder
        self.preset = preset
        self.embeddings = embeddings
        self.units = units
        self.embedding_size = embedding_size
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.batch_size = batch_size
        self.dropout = dropout
        self.clip_norm = clip_norm
        self.scale = scale
        self.score_type = score_type
        self.local_coherence = local_coherence
        self.order_traits = order_traits
        self.random_state = random_state
        self.pfe_from = pfe_from
        self.relevance = relevance
        self.language_model = language_model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Trains the scorer.

        Args:
            X: Texts, or a DataFrame with a column of texts and perhaps one of prompts. With a column of writers, one
                writer's essays stay on one side of the development split.
            y: A score for each essay, or a column for each trait. NaN is a missing score.
            sample_weight: What multiplies each essay's squared error. An essay of weight 0 is left out.

        Returns:
            The regressor itself.
        """
        from nea_disco.experiments import folds
        from nea_disco.experiments.run import Run
        from nea_disco.experiments.scorer_training import ScorerTraining
        from nea_disco.scoring import scored
        from nea_disco.scoring.fitting.start import note_licences

        system = self._system()
        rng = check_random_state(self.random_state)
        seed = int(self.random_state if isinstance(self.random_state, Integral) else rng.randint(2**31))
        documents, prompts = _documents(X, "prompt_encoder" if system.prompt_encoder else None, system.pfe_by_rules)
        scores = checked_scores(y, "y", len(documents))
        weights = checked_weights(sample_weight, len(documents))
        declared = _declared(y, scores, self.scale)
        if self.scale is None:
            check_no_slips(np.where(weights[:, None] > 0, scores, np.nan), "y")
        documents = [*compress(documents, weights)]
        prompts = prompts and [*compress(prompts, weights)]
        writers = None
        prompt_labels = None
        prompt_names = []
        if _is_table(X):
            table = read_essays(X).only(np.flatnonzero(weights).tolist())
            writers = writers_of([table])
            prompt_labels = prompts_of([table])
            prompt_names = prompt_names_of(table)
            fault = mixed_scales(declared.traits, scores[weights > 0], prompt_labels)
            if fault and self.scale is None:
                raise InputError(f"y: {fault}. Fit one estimator for each prompt, or give the scale that they share.")
        scores = scores[weights > 0]
        weights = weights[weights > 0]
        essays = np.arange(len(documents))
        groups = np.full(len(documents), ONE_GROUP)
        data = scored.ScoredEssays("y", list(map(str, essays)), documents, prompts, groups, scores, [], declared, {})
        data = replace(data, weights=weights, writers=writers, prompt_labels=prompt_labels, prompt_names=prompt_names)
        split = folds.split_fold(data, folds.Fold("", essays, essays[:0], essays[:0]), system.recipe, seed)
        with TemporaryDirectory(prefix="nea-disco-") as folder, Run(folder) as run:
            training = ScorerTraining(system, data, split, seed=seed, run=run)
            note_licences([system])
            model = training.train("scorer").scorer.with_widening(system.recipe).model
        self.model_file_ = model_bytes(model)
        self.is_flat_ = np.ndim(y) == 1
        self.__dict__.pop("_model", None)
        return self

    def _system(self) -> System:
        from nea_disco.scoring.fitting.start import check_one_start

        check_choice("score_type", self.score_type, config.SCORE_TYPES)
        if not isinstance(self.order_traits, str | None):
            raise ConfigError(f'order_traits must be like "a,b" or "none". Received: {self.order_traits!r:.80}.')
        order_traits = None if self.order_traits is None else [name.strip() for name in self.order_traits.split(",")]
        system = ScorerSettings(
            preset=self.preset,
            encoder=_path("encoder", self.encoder),
            embeddings=_path("embeddings", self.embeddings),
            language_model=_path("language_model", self.language_model),
            freeze_encoder=bool(self.freeze_encoder),
            pfe=bool(self.pfe),
            pfe_from=self.pfe_from,
            prompt_encoder=bool(self.prompt_encoder),
            relevance=self.relevance,
            local_coherence=bool(self.local_coherence),
            order_traits=order_traits,
            schedule=checked_numbers(**{name: getattr(self, name) for name in _SCHEDULE}),
            **checked_numbers(units=self.units, embedding_size=self.embedding_size),
        ).system()
        check_one_start(system.encoder, system.embeddings)
        return system

    @cached_property
    def _model(self) -> Scorer:
        return Scorer(self.model_file_)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Scores essays.

        Args:
            X: Texts, or a DataFrame with a column of texts and perhaps one of prompts.

        Returns:
            An array with the columns that `y` had.
        """
        check_is_fitted(self)
        needed_by = "The scorer was trained with prompts, and" if self._model.needs_prompts else None
        documents, prompts = _documents(X, needed_by)
        table = self._model.score([document.text for document in documents], prompts, score_type=self.score_type)
        scores = table.iloc[:, : len(self._model.traits)].to_numpy(float)
        return scores[:, 0] if self.is_flat_ else scores

    @property
    def scales_(self) -> list[Scale]:
        """Each trait's scale, as it was given or as the training scores showed it."""
        check_is_fitted(self)
        return [scales[ONE_GROUP] for scales in self._model._predictor.spec.scales.by_trait.values()]

    def _can_test(self, X: Any) -> NDArray[np.bool_]:
        """For each essay, whether its labels are new to the scorer. Its training set alone gives the training score."""
        model = self._model._predictor.model
        texts = [document.text for document in _documents(X)[0]]
        is_training_set = all(essay_hash(text) in model.training_essays for text in texts)
        return np.array([is_training_set or not model.has_learned_from(text) for text in texts])

    def save(self, path: PathLike) -> None:
        """Writes a `scorer.h5`, for the command `score` and for `Scorer.load`.

        Args:
            path: The file to write.
        """
        check_is_fitted(self)
        files.write_bytes(path, self.model_file_)


class EssayVectorizer(TransformerMixin, _OverTexts):
    """Turns texts into an encoder's vectors, as a scikit-learn transformer. Fitting only takes a copy of its file.

    Args:
        encoder: An `encoder.h5`. By default it is the shipped encoder.

    Example:
        >>> vectors = nea_disco.EssayVectorizer().fit_transform(texts)
    """

    def __init__(self, encoder: PathLike | None = None) -> None:
        self.encoder = encoder

    def fit(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Self:
        self.model_file_ = model_bytes(load_encoder(encoder_to_use(_path("encoder", self.encoder))).model)
        self.__dict__.pop("_model", None)
        return self

    @cached_property
    def _model(self) -> Encoder:
        return Encoder(self.model_file_)

    def transform(self, X: Any) -> NDArray[np.float32]:
        check_is_fitted(self)
        return self._model.encode([document.text for document in _documents(X, read=Document)[0]])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array([f"v{number}" for number in range(self._model.size)], object)


def qwk(
    y_true: ArrayLike, y_pred: ArrayLike, *, scale: str | None = None, sample_weight: ArrayLike | None = None
) -> float:
    """Measures agreement as the quadratic weighted kappa, after rounding to the scale.

    Args:
        y_true: The raters' scores: one for each essay, or a column for each trait.
        y_pred: The machine's scores, in the same shape.
        scale: The scale, such as "1:5:0.5". Without it, the step is the one that the scores show, and no prediction
            is cut to their span.
        sample_weight: A weight for each essay.

    Returns:
        The kappa, averaged over any columns. It is NaN if it is undefined.

    Example:
        >>> agreement = nea_disco.qwk([1, 2, 3], [1.2, 2.6, 2.9], scale="1:5:1")
    """
    return mean_qwk(y_true, y_pred, scale=scale, sample_weight=sample_weight)


class _QwkScorer(_Scorer):
    """QWK for scikit-learn's `scoring`.

    One fold may hold too few of the scale's points to show its step. So an `EssayRegressor`, alone or at the end of a
    pipeline or search, is measured on its own scale, and only on essays that it has not learned from. With any other
    estimator, predictions are left unrounded in a fold that is too small to rule out half points.

    Example:
        >>> from sklearn.model_selection import cross_val_score
        >>>
        >>> kappas = cross_val_score(nea_disco.EssayRegressor(), texts, scores, scoring=nea_disco.qwk_scorer, cv=2)
    """

    def _score(
        self, method_caller: Any, estimator: Any, X: Any, y_true: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        humans = checked_scores(y_true, "y_true")
        weights = checked_weights(sample_weight, len(humans))
        predicted = estimator.predict(X)
        regressor, X = _last_step(estimator, X)
        if not isinstance(regressor, EssayRegressor):
            in_doubt = [unrounded_if_in_doubt(scores[~np.isnan(scores)]) for scores in humans.T]
            return mean_qwk(humans, predicted, fitted=in_doubt, sample_weight=weights)
        is_fair = regressor._can_test(X)
        if not is_fair.all():
            log.warning(f"QWK leaves out {np.sum(~is_fair):,} essays, whose labels the scorer has learned from.")
        if not (weights * is_fair).any():
            return np.nan
        return mean_qwk(humans, predicted, fitted=regressor.scales_, sample_weight=weights * is_fair)


qwk_scorer = _QwkScorer(qwk, sign=1, kwargs={})


def _last_step(estimator: Any, X: Any) -> tuple[Any, Any]:
    """The estimator at the end of any pipelines and searches, and what it is given in place of X."""
    if hasattr(estimator, "best_estimator_"):
        return _last_step(estimator.best_estimator_, X)
    if isinstance(estimator, Pipeline) and isinstance(estimator[-1], EssayRegressor):
        return estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X
    return estimator, X


def _path(name: str, value: object) -> PathLike | None:
    if not (value is None or isinstance(value, str | os.PathLike)):
        raise ConfigError(f"{name} must be the path of a file. Received: {value!r:.80}.")
    return value


def _is_table(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and X.shape[1] > 1


def _documents(
    X: Any,
    prompts_needed_by: str | None = None,
    any_prompts: bool = False,
    read: Callable[[str], Document] = document_of,
) -> tuple[list[Document], list[str] | None]:
    """The essays, and the prompts if they are needed, or if `any_prompts` will do and each essay has one."""
    if getattr(X, "ndim", 1) == 2 and X.shape[1] == 1:
        X = np.asarray(X)[:, 0]
    if isinstance(X, pd.DataFrame):
        essays = read_essays(X).usable(problems.STRICT)
        if len(essays.texts) != len(X):
            raise InputError("X has several rows for one essay. Give each essay once.")
        prompts = essays.prompts(prompts_needed_by) if prompts_needed_by or any_prompts else [""]
        return essays.documents, prompts if all(prompts) else None
    if prompts_needed_by:
        raise InputError(f'{prompts_needed_by} needs X to be a DataFrame with the columns "text" and "prompt".')
    return documents_of(X, "X", read=read), None


def _declared(y: ArrayLike, scores: np.ndarray, scale: str | None) -> Scales:
    """The traits take their names from pandas, where it has usable ones."""
    names = list(y.columns) if isinstance(y, pd.DataFrame) else [getattr(y, "name", None)]
    if len({name for name in names if isinstance(name, str)} - {"essay_id", "flags"}) != scores.shape[1]:
        names = ["score"] if scores.shape[1] == 1 else [f"score{at + 1}" for at in range(scores.shape[1])]
    pairs = zip(names, checked_scales(scores, scale, "y"), strict=True)
    return Scales({str(name): {ONE_GROUP: declared} if declared else {} for name, declared in pairs})
