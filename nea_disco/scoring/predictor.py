"""The one way from Documents to Predictions, under the API, the commands, the estimators, the probes and the pages."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, compress, repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np

from nea_disco.config import SCORE_TYPES, usable_cores
from nea_disco.errors import InputError
from nea_disco.features.corpus import Corpus, Ragged, analyse
from nea_disco.features.encoder import encode
from nea_disco.features.inputs import Arrays, in_batches, scorer_inputs
from nea_disco.features.padding import padding_measures
from nea_disco.features.relevance import Bag
from nea_disco.features.tagger.tagging import Tagged, tag
from nea_disco.features.words import essay_measures
from nea_disco.io.essays import Essays
from nea_disco.io.labels.rubric import groups_of
from nea_disco.io.labels.scales import ONE_GROUP
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.spec import Feature, ScorerSpec
from nea_disco.progress import log, progress
from nea_disco.scoring import corrections
from nea_disco.scoring.calibration import rescaling
from nea_disco.scoring.calibration.ranges import ranges_of
from nea_disco.scoring.flags import checks, safeguarding
from nea_disco.scoring.flags.checks import Flag
from nea_disco.scoring.flags.duplicates import NO_SIGNATURE, signatures_of
from nea_disco.scoring.head import score
from nea_disco.text.document import Document
from nea_disco.text.elements import Element

T = TypeVar("T")

INTACT = "log-odds of being intact"
# A thread takes so many essays from text to scores. One analyses text while another's products run.
_CHUNK = 256
_BATCH = 48
# With more, they only wait for Python's lock.
_MOST_THREADS = 4


@dataclass(frozen=True)
class Prediction:
    """All that is known of one essay. If it has no text, its scores are NaN and it has no `essay_measures`.

    It has discourse `elements` if the model is a tagger, or carries one. `ranges` are NaN unless the scorer has them.
    The `signature` finds near-copies, and the `group` tells its scale. `type_chances` are each element's of being of
    each type, and `likeliest` the highest that any part of the text has. The `bag` of its words tells whether it is
    like other essays on its `prompt`. `deductions` are the points that each trait's score has lost for relevance.
    """

    document: Document
    scores: dict[str, float]
    flags: list[Flag]
    measures: dict[str, float] = field(default_factory=dict)
    elements: Sequence[Element] = ()
    ranges: dict[str, list[float]] = field(default_factory=dict)
    signature: bytes = NO_SIGNATURE
    group: str = ONE_GROUP
    type_chances: Sequence[dict[str, float]] = ()
    likeliest: dict[str, float] = field(default_factory=dict)
    prompt: str = ""
    bag: Bag | None = field(default=None, compare=False)
    deductions: dict[str, float] = field(default_factory=dict)

    @property
    def flag_names(self) -> str:
        return ";".join(flag.name for flag in self.flags)


class Context(NamedTuple):
    """What a model may need to know of an essay beside its text: the prompt, and the group that tells its scale.

    Given `elements`, a tagger rates those and seeks none. The `source` is the text that the writer had to read.
    """

    prompt: str = ""
    group: str = ONE_GROUP
    elements: tuple[Element, ...] | None = None
    source: str = ""


class Scored(NamedTuple):
    """A row an essay, and a column an output. An essay `is_lowered` if a deduction is large enough to be flagged."""

    scores: np.ndarray
    ranges: np.ndarray
    deductions: np.ndarray
    is_lowered: np.ndarray


class ModelOutput(NamedTuple):
    """All that a model makes of some essays. `on_prompt` holds the log-odds that each answers its prompt."""

    corpus: Corpus
    tagged: Tagged
    on_prompt: np.ndarray
    bags: Sequence[Bag | None]
    scored: Scored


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
    return Engine(partial(encode, model), partial(score, model), _BATCH, threads)


class Predictor:
    """A model in use. An encoder's one score is its coherence head's log-odds. A tagger has none."""

    def __init__(self, model: ModelFile, engine: Engine | None = None) -> None:
        self.model = model
        self._engine = engine or runtime_engine(model)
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
        contexts = contexts or [Context()] * len(documents)
        outputs = self.outputs

        def predictions(chunk: list[int]) -> Iterator[Prediction]:
            return self._predictions([documents[at] for at in chunk], [contexts[at] for at in chunk], score_type)

        def unscored(document: Document) -> Prediction:
            raised = [checks.flag_for_no_text(document), *checks.flags_of_form(document)]
            return Prediction(
                document, dict.fromkeys(outputs, np.nan), raised, ranges=dict.fromkeys(outputs, [np.nan] * 2)
            )

        found = self._in_chunks(predictions, [len(document.text) for document in documents])
        return [found.get(at) or unscored(document) for at, document in enumerate(documents)]

    def run_model(
        self, essays: Sequence[Document], contexts: Sequence[Context], score_type: str = SCORE_TYPES[0]
    ) -> ModelOutput:
        """The part of predicting that rests on the model's weights. No essay may be empty."""
        corpus = self.analyse(essays)
        tagged = tag(self.tagger, corpus, essays, [context.elements for context in contexts])
        on_prompt, bags = corrections.relevance_of(self.model, corpus, [context.prompt for context in contexts])
        scored = self._scores(corpus, tagged, contexts, on_prompt=on_prompt, score_type=score_type)
        return ModelOutput(corpus, tagged, on_prompt, bags, scored)

    def _predictions(self, essays: list[Document], contexts: list[Context], score_type: str) -> Iterator[Prediction]:
        corpus, tagged, on_prompt, bags, scored = self.run_model(essays, contexts, score_type)
        spec = self.model.spec
        measures = essay_measures(corpus, self.model.tokenizer)
        signatures = signatures_of(corpus)
        given = [f"{one.prompt}\n{one.source}" if one.source else one.prompt for one in contexts]
        raised = zip(
            # NEA has rules of its own for tokens.
            safeguarding.flags_of(analyse(essays) if self.model.nea else corpus, essays),
            checks.flags_of_text(corpus, essays),
            checks.flags_of_measures(measures, spec.profile if spec else {}),
            checks.flags_of_prompts(corpus, given, on_prompt),
            strict=True,
        )
        types = self.tagger.tagging.types if self.tagger and self.tagger.tagging else []
        for row, kinds in enumerate(raised):
            own_flags = list(chain(*kinds))
            deductions = {
                name: points for name, points in self._by_output(scored.deductions[row]).items() if points > 0
            }
            if scored.is_lowered[row]:
                own_flags = [flag for flag in own_flags if flag != checks.OFF_TOPIC]
                own_flags.append(checks.flag_for_deductions(deductions))
            chance_rows = tagged.type_chances[row].tolist() if types else [[]]
            *chances, likeliest = (dict(zip(types, one, strict=True)) for one in chance_rows)
            yield Prediction(
                document=essays[row],
                scores=self._by_output(scored.scores[row]),
                flags=checks.in_order(own_flags),
                measures={name: float(values[row]) for name, values in measures.items()},
                elements=tagged.elements[row],
                ranges=self._by_output(scored.ranges[row]),
                signature=signatures[row],
                group=self._group(contexts[row]),
                type_chances=chances,
                likeliest=likeliest,
                prompt=contexts[row].prompt,
                bag=bags[row],
                deductions=deductions,
            )

    def _by_output(self, values: np.ndarray) -> dict[str, Any]:
        return dict(zip(self.outputs, values.tolist(), strict=True))

    def _group(self, context: Context) -> str:
        return context.group if self.model.spec and self.model.spec.scales.column else ONE_GROUP

    def _scores(
        self, corpus: Corpus, tagged: Tagged, contexts: Sequence[Context], on_prompt: np.ndarray, score_type: str
    ) -> Scored:
        scores = np.zeros((len(corpus), 0))
        if not self.model.tagging:
            scores = self.log_odds(self._vectors(corpus.ids(self.model.tokenizer)))
        return Scored(scores, np.full((*scores.shape, 2), np.nan), np.zeros_like(scores), np.zeros(len(scores), bool))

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

    def contexts(
        self, essays: Essays, prompts: Sequence[str] | None = None, groups: Sequence[str] | None = None
    ) -> list[Context]:
        """From the source's own columns, unless others are given."""
        needed_by = "The scorer was trained with prompts, and" if self.spec.uses_prompts else None
        try:
            prompts = prompts or essays.prompts(needed_by)
        except InputError as error:
            if needed_by or essays.layout.prompt_column or essays.layout.prompts:
                raise
            log.warning(f"no essay is checked against its prompt: {error}")
            prompts = [""] * len(essays.ids)
        groups = groups or groups_of(essays, self.spec.scales.column)
        return list(map(Context, prompts, groups, repeat(None), essays.sources()))

    def _scores(
        self, corpus: Corpus, tagged: Tagged, contexts: Sequence[Context], on_prompt: np.ndarray, score_type: str
    ) -> Scored:
        spec = self.spec
        scales = self.spec.scales
        groups = np.array(list(map(self._group, contexts)))
        unknown = sorted(set(groups.tolist()) - set(scales.groups))
        if unknown:
            fault = f'the scorer has no scale for {scales.column} "{unknown[0][:40]}"'
            raise InputError(f"{fault}. It was trained on: {', '.join(scales.groups[:40])}.")
        inputs = scorer_inputs(corpus, self.model.tokenizer, spec, [one.prompt for one in contexts])
        inputs = {**inputs, **tagged.scorer_inputs(spec, self.model.shares_encoder)}
        scores = in_batches(self._engine.score, inputs, self._engine.batch_size)["scores"]
        if spec.padding:
            measures = padding_measures(corpus, self.model.tokenizer, inputs.get("overlap"))
            scores = scores - corrections.padding_penalty(spec.padding, measures)
        whole = raw = scales.from_unit(scores, groups)
        if self.model.relevance:
            raw = scales.from_unit(corrections.lowered_if_off_topic(scores, on_prompt), groups)

        def typed(kind: str, values: np.ndarray) -> np.ndarray:
            return rescaling.as_score_type(kind, values, groups, scales, spec.rescaling)

        # Scaling magnifies a deduction, and an essay has the same flags whichever type of score is asked for.
        lost = {kind: typed(kind, whole) - typed(kind, raw) for kind in ("raw", "scaled")}
        is_lowered = np.maximum(*lost.values()) > corrections.least_flagged_deductions(scales, groups)
        return Scored(
            scores=typed(score_type, raw),
            ranges=ranges_of(raw, groups, scales, spec.ranges),
            deductions=lost["scaled" if "scaled" in score_type else "raw"],
            is_lowered=is_lowered.any(axis=1),
        )


def score_rows(predictions: Sequence[Prediction]) -> np.ndarray:
    """A row an essay, and a column an output."""
    return np.array([list(prediction.scores.values()) for prediction in predictions])
