"""The one way from Documents to Predictions, under the API, the commands, the estimators, the probes and the pages."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, compress
from typing import NamedTuple, TypeVar

import numpy as np

from nea_disco.config import SCORE_TYPES, usable_cores
from nea_disco.data.corpus import Corpus, Ragged, analyse
from nea_disco.data.features import essay_measures
from nea_disco.data.inputs import Arrays, in_batches, scorer_inputs
from nea_disco.errors import InputError
from nea_disco.io.essays import Essays
from nea_disco.io.metadata import Feature, ScorerSpec
from nea_disco.io.model_file import ModelFile
from nea_disco.io.rubric import groups_of
from nea_disco.io.scales import ONE_GROUP
from nea_disco.progress import progress
from nea_disco.runtime import network, rescaling
from nea_disco.runtime.flags import Flag, flag_for_no_text, flags_of, flags_of_form
from nea_disco.runtime.tagging import Tagged, tag
from nea_disco.text.document import Document
from nea_disco.text.elements import Element

T = TypeVar("T")

INTACT = "log-odds of being intact"
# A thread takes so many essays from text to scores. One analyses text while another's products run.
_CHUNK, _BATCH = 256, 48
# With more, they only wait for Python's lock.
_MOST_THREADS = 4


@dataclass(frozen=True)
class Prediction:
    """All that is known of one essay. If it has no text, its scores are NaN and it has no `essay_measures`.

    It has discourse `elements` if the model is a tagger, or carries one.
    """

    document: Document
    scores: dict[str, float]
    flags: list[Flag]
    measures: dict[str, float] = field(default_factory=dict)
    elements: Sequence[Element] = ()

    @property
    def flag_names(self) -> str:
        return ";".join(flag.name for flag in self.flags)


class Context(NamedTuple):
    """What a model may need to know of an essay beside its text: the prompt, and the group that tells its scale.

    Given `elements`, a tagger rates those and seeks none.
    """

    prompt: str = ""
    group: str = ONE_GROUP
    elements: tuple[Element, ...] | None = None


class Engine(NamedTuple):
    """What runs a model's network on a batch: the runtime's, or Keras."""

    encode: Callable[[Arrays], Arrays]
    score: Callable[[Arrays], Arrays]
    batch_size: int
    threads: int


def runtime_engine(model: ModelFile) -> Engine:
    """Spark and joblib tell each of their workers its share of the cores by OMP_NUM_THREADS."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    threads = min(int(allowed) if allowed.isdecimal() and int(allowed) else usable_cores(), _MOST_THREADS)
    return Engine(partial(network.encode, model), partial(network.score, model), _BATCH, threads)


class Predictor:
    """A model in use. An encoder's one score is its coherence head's log-odds. A tagger has none."""

    def __init__(self, model: ModelFile, engine: Engine | None = None) -> None:
        self.model, self._engine = model, engine or runtime_engine(model)
        self.tagger = model if model.tagging else model.tagger

    @property
    def outputs(self) -> list[str]:
        """The names of each Prediction's scores."""
        return [] if self.model.tagging else [INTACT]

    @property
    def probed_outputs(self) -> list[str]:
        """The same, with any order traits first."""
        return list(dict.fromkeys([*(self.model.spec.order_traits if self.model.spec else ()), *self.outputs]))

    def analyse(self, documents: Iterable[Document]) -> Corpus:
        return analyse(documents, self.model.tokenizer.words)

    def encode(self, documents: Sequence[Document]) -> np.ndarray:
        """One vector a document. None may be empty."""

        def vectors(chunk: list[int]) -> np.ndarray:
            return self._vectors(self.analyse(documents[at] for at in chunk).ids(self.model.tokenizer))

        return np.array(list(self._in_chunks(vectors, [len(document.text) for document in documents]).values()))

    def encode_ids(self, essays: Sequence[np.ndarray]) -> np.ndarray:
        found = self._in_chunks(lambda part: self._vectors(Ragged.of([essays[at] for at in part])), [*map(len, essays)])
        return np.array(list(found.values()))

    def log_odds(self, vectors: np.ndarray) -> np.ndarray:
        """By an encoder's coherence head."""
        kernel, bias = (self.model.logit_scale * array for array in self.model.heads["coherence"])
        return np.asarray(vectors @ kernel + bias, float)

    def contexts(self, essays: Essays) -> list[Context]:
        return [Context()] * len(essays.ids)

    def predict(
        self, documents: Sequence[Document], contexts: Sequence[Context] = (), score_type: str = SCORE_TYPES[0]
    ) -> list[Prediction]:
        """One a document, in order."""
        contexts, outputs = contexts or [Context()] * len(documents), self.outputs

        def predictions(chunk: list[int]) -> Iterator[Prediction]:
            essays, their = [documents[at] for at in chunk], [contexts[at] for at in chunk]
            corpus = self.analyse(essays)
            tagged = tag(self.tagger, corpus, essays, [context.elements for context in their])
            scores = self._scores(corpus, tagged, their, score_type).tolist()
            measures = essay_measures(corpus, self.model.tokenizer)
            for row, flags in enumerate(flags_of(corpus, measures)):
                named = dict(zip(outputs, scores[row], strict=True))
                measured = {name: float(values[row]) for name, values in measures.items()}
                yield Prediction(essays[row], named, flags + flags_of_form(essays[row]), measured, tagged.elements[row])

        found = self._in_chunks(predictions, [len(document.text) for document in documents])
        return [
            found.get(at)
            or Prediction(
                document, dict.fromkeys(outputs, np.nan), [flag_for_no_text(document), *flags_of_form(document)]
            )
            for at, document in enumerate(documents)
        ]

    def _scores(self, corpus: Corpus, tagged: Tagged, contexts: Sequence[Context], score_type: str) -> np.ndarray:
        if self.model.tagging:
            return np.zeros((len(corpus), 0))
        return self.log_odds(self._vectors(corpus.ids(self.model.tokenizer)))

    def _vectors(self, ids: Ragged) -> np.ndarray:
        return in_batches(self._engine.encode, {"tokens": ids}, self._engine.batch_size)[Feature.MEAN_OVER_TIME]

    def _in_chunks(self, work: Callable[[list[int]], Iterable[T]], lengths: Sequence[int]) -> dict[int, T]:
        """By number and in order, the result for each essay that has a length. `work` gets those of like length."""
        order = sorted(compress(range(len(lengths)), lengths), key=lengths.__getitem__, reverse=True)
        chunks = [order[start : start + _CHUNK] for start in range(0, len(order), _CHUNK)]
        with ThreadPoolExecutor(self._engine.threads) as pool:
            spread = pool.map if min(self._engine.threads, len(chunks)) > 1 else map
            parts = progress(spread(lambda chunk: list(work(chunk)), chunks), "Scoring", len(chunks))
            found = dict(zip(order, chain.from_iterable(parts), strict=True))
        return {at: found[at] for at in sorted(order)}


class ScorerPredictor(Predictor):
    """A scorer in use. Its scores are its traits'."""

    @property
    def spec(self) -> ScorerSpec:
        assert self.model.spec is not None
        return self.model.spec

    @property
    def outputs(self) -> list[str]:
        return self.spec.scales.traits

    def levels(self, predictions: Sequence[Prediction]) -> dict[str, list[str]]:
        """A column of labels for each trait that people scored by labels."""
        labelled = self.spec.scales.labelled.items()
        return {f"{trait}_level": [scale.level(one.scores[trait]) for one in predictions] for trait, scale in labelled}

    def contexts(
        self, essays: Essays, prompts: Sequence[str] | None = None, groups: Sequence[str] | None = None
    ) -> list[Context]:
        """From the source's own columns, unless others are given."""
        needed_by = "The scorer was trained with prompts, and" if self.spec.uses_prompts else None
        prompts = prompts or (essays.prompts(needed_by) if needed_by else [""] * len(essays.ids))
        return list(map(Context, prompts, groups or groups_of(essays, self.spec.scales.column)))

    def _scores(self, corpus: Corpus, tagged: Tagged, contexts: Sequence[Context], score_type: str) -> np.ndarray:
        scales, groups = self.spec.scales, [one.group if self.spec.scales.column else ONE_GROUP for one in contexts]
        if unknown := sorted(set(groups) - set(scales.groups)):
            fault = f'the scorer has no scale for {scales.column} "{unknown[0][:40]}"'
            raise InputError(f"{fault}. It was trained on: {', '.join(scales.groups[:40])}.")
        inputs = scorer_inputs(corpus, self.model.tokenizer, self.spec, [one.prompt for one in contexts])
        inputs = {**inputs, **tagged.scorer_inputs(self.spec, self.model.shares_encoder)}
        raw = scales.from_unit(in_batches(self._engine.score, inputs, self._engine.batch_size)["scores"], groups)
        return rescaling.as_score_type(score_type, raw, np.array(groups), scales, self.spec.rescaling)


def score_rows(predictions: Sequence[Prediction]) -> np.ndarray:
    """A row an essay, and a column an output."""
    return np.array([list(prediction.scores.values()) for prediction in predictions])
