"""The one way from Documents to Predictions, under the API, the commands, the estimators, the probes and the pages."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from nea_disco.config import SCORE_TYPES
from nea_disco.errors import InputError
from nea_disco.features.blocks import extract
from nea_disco.features.corpus import Corpus, Ragged, analyse
from nea_disco.features.inputs import in_batches
from nea_disco.features.network import Engine, runtime_engine
from nea_disco.features.reading import Reading, read
from nea_disco.features.relevance import Bag
from nea_disco.features.words import essay_measures
from nea_disco.io.essays import Essays
from nea_disco.io.labels.scales import ONE_GROUP
from nea_disco.io.prompt_names import prompt_ids_of
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.spec import Feature, ScorerSpec
from nea_disco.progress import log
from nea_disco.scoring.flags import checks, genre, safeguarding, stock
from nea_disco.scoring.flags.checks import Flag
from nea_disco.scoring.flags.duplicates import NO_SIGNATURE, signatures_of
from nea_disco.scoring.head import Scored, scored
from nea_disco.text.document import Document
from nea_disco.text.elements import ARGUMENT_STRENGTH, Element

INTACT = "log-odds of being intact"


@dataclass(frozen=True)
class Prediction:
    """All that is known of one essay. If it has no text, its scores are NaN and it has no `essay_measures`.

    It has discourse `elements` if the model is a tagger, or carries one. `ranges` are NaN unless the scorer has them.
    The `signature` finds near-copies, and the `group` tells its scale. `type_chances` are each element's of being of
    each type, and `likeliest` the highest that any part of the text has. The `bag` of its words tells whether it is
    like other essays on its `prompt`. `deductions` are the points that each trait's score has lost for relevance.
    Whichever type its `scores` are of, a grade is the point of the scale that is nearest to its `scaled` score.
    It `is_new_prompt` if its `prompt` or `prompt_id` shows that the scorer was not trained on that one.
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
    scaled: dict[str, float] = field(default_factory=dict)
    prompt_id: str = ""
    is_new_prompt: bool = False

    @property
    def flag_names(self) -> str:
        return ";".join(flag.name for flag in self.flags)


class Context(NamedTuple):
    """What a model may need to know of an essay beside its text: the prompt, and the group that tells its scale.

    Given `elements`, a tagger rates those and seeks none. The `source` is the text that the writer had to read.
    A `prompt_id` serves only to recognise a prompt that the scorer was trained on.
    """

    prompt: str = ""
    group: str = ONE_GROUP
    elements: tuple[Element, ...] | None = None
    source: str = ""
    prompt_id: str = ""

    @property
    def prompt_names(self) -> tuple[str, str]:
        return self.prompt, self.prompt_id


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

    @property
    def judges_argument(self) -> bool:
        """Whether it scores `argument_strength`, as the shipped argument models do.

        Such a scorer flags a text that is no argument, and gives nothing for stock sentences.
        """
        return ARGUMENT_STRENGTH in self.outputs

    def check_scales(self, contexts: Iterable[Context]) -> None:
        """Raise an error if an essay would get no score, since the scorer has no scale for its group."""
        for context in filter(self._lacks_scale, contexts):
            scales = self.model.scorer_spec.scales
            fault = f'the scorer has no scale for {scales.column} "{context.group[:40]}"'
            raise InputError(f"{fault}. It was trained on: {', '.join(scales.groups[:40])}.")

    def analyse(self, documents: Iterable[Document]) -> Corpus:
        return analyse(documents, self.model.tokenizer.words)

    def encode(self, documents: Sequence[Document]) -> np.ndarray:
        """One vector a document. None may be empty."""

        def vectors(chunk: list[int]) -> np.ndarray:
            return self._vectors(self.analyse(documents[at] for at in chunk).ids(self.model.tokenizer))

        found = self._engine.in_chunks(vectors, [len(document.text) for document in documents])
        return np.array(list(found.values()))

    def encode_ids(self, essays: Sequence[np.ndarray]) -> np.ndarray:
        found = self._engine.in_chunks(
            lambda part: self._vectors(Ragged.of([essays[at] for at in part])), [*map(len, essays)]
        )
        return np.array(list(found.values()))

    def log_odds(self, vectors: np.ndarray) -> np.ndarray:
        """By an encoder's coherence head."""
        kernel, bias = (self.model.logit_scale * array for array in self.model.heads["coherence"])
        return np.asarray(vectors @ kernel + bias, float)

    def contexts(self, essays: Essays) -> list[Context]:
        return [Context()] * len(essays.ids)

    def predict(
        self,
        documents: Sequence[Document],
        contexts: Sequence[Context] = (),
        score_type: str = SCORE_TYPES[0],
        *,
        are_copies: bool = False,
    ) -> list[Prediction]:
        """One a document, in order. If they `are_copies` that we have altered, they are not screened for danger."""
        contexts = contexts or [Context()] * len(documents)
        outputs = self.outputs

        def predictions(chunk: list[int]) -> Iterator[Prediction]:
            essays = [documents[at] for at in chunk]
            return self._predictions(essays, [contexts[at] for at in chunk], score_type, are_copies=are_copies)

        def unscored(document: Document) -> Prediction:
            raised = [checks.flag_for_no_text(document), *checks.flags_of_form(document)]
            scores = dict.fromkeys(outputs, np.nan)
            return Prediction(document, scores, raised, ranges=dict.fromkeys(outputs, [np.nan] * 2), scaled=scores)

        found = self._engine.in_chunks(predictions, [len(document.text) for document in documents])
        return [found.get(at) or unscored(document) for at, document in enumerate(documents)]

    def run_model(
        self, essays: Sequence[Document], contexts: Sequence[Context], score_type: str = SCORE_TYPES[0]
    ) -> tuple[Reading, Scored]:
        """The part of predicting that rests on the model's weights. No essay may be empty."""
        reading = read(
            self.model,
            self._engine,
            essays,
            prompts=[context.prompt for context in contexts],
            elements=[context.elements for context in contexts],
        )
        return reading, self._scores(reading, contexts, score_type)

    def _predictions(
        self, essays: list[Document], contexts: list[Context], score_type: str, *, are_copies: bool
    ) -> Iterator[Prediction]:
        reading, found = self.run_model(essays, contexts, score_type)
        corpus = reading.corpus
        tagged = reading.tagged
        spec = self.model.spec
        measures = essay_measures(corpus, self.model.tokenizer)
        signatures = signatures_of(corpus)
        given = [f"{one.prompt}\n{one.source}" if one.source else one.prompt for one in contexts]
        # NEA has rules of its own for tokens.
        plain_corpus = analyse(essays) if self.model.nea else corpus
        stocks = stock.stock_of(plain_corpus)
        # A scorer that was saved by an earlier release keeps the scores that it gave.
        if self.judges_argument and not (spec and spec.released_fingerprint):
            found = self._without_gain_from_stock(found, essays, contexts, stocks=stocks, score_type=score_type)
        raised = zip(
            [[]] * len(essays) if are_copies else safeguarding.flags_of(plain_corpus, essays),
            checks.flags_of_text(corpus, essays),
            checks.flags_of_measures(measures, spec.profile if spec else {}),
            checks.flags_of_prompts(corpus, given, reading.on_prompt),
            stock.flags_of(stocks, essays),
            genre.flags_of(plain_corpus) if self.judges_argument else [[]] * len(essays),
            strict=True,
        )
        types = self.tagger.tagging.types if self.tagger and self.tagger.tagging else []
        for row, kinds in enumerate(raised):
            own_flags = list(chain(*kinds))
            if spec and self._lacks_scale(contexts[row]):
                own_flags.append(checks.flag_for_no_scale(spec.scales.column, contexts[row].group))
            deductions = {name: points for name, points in self._by_output(found.deductions[row]).items() if points > 0}
            if found.is_lowered[row]:
                own_flags = [flag for flag in own_flags if flag != checks.OFF_TOPIC]
                own_flags.append(checks.flag_for_deductions(deductions))
            chance_rows = tagged.type_chances[row].tolist() if types else [[]]
            *chances, likeliest = (dict(zip(types, one, strict=True)) for one in chance_rows)
            yield Prediction(
                document=essays[row],
                scores=self._by_output(found.scores[row]),
                flags=checks.in_order(own_flags),
                measures={name: float(values[row]) for name, values in measures.items()},
                elements=tagged.elements[row],
                ranges=self._by_output(found.ranges[row]),
                signature=signatures[row],
                group=self._group(contexts[row]),
                type_chances=chances,
                likeliest=likeliest,
                prompt=contexts[row].prompt,
                bag=reading.bags[row],
                deductions=deductions,
                scaled=self._by_output(found.scaled[row]),
                prompt_id=contexts[row].prompt_id,
                is_new_prompt=self._is_new_prompt(contexts[row]),
            )

    def _without_gain_from_stock(
        self,
        found: Scored,
        essays: list[Document],
        contexts: list[Context],
        *,
        stocks: list[stock.Stock],
        score_type: str,
    ) -> Scored:
        """An essay that is padded with stock sentences is scored again without them, and keeps the lower scores."""
        rows = [row for row, own in enumerate(stocks) if own.is_padding.any()]
        if not rows:
            return found
        unpadded = [stock.without_padding(stocks[row], essays[row]) for row in rows]
        _, again = self.run_model(unpadded, [contexts[row]._replace(elements=None) for row in rows], score_type)
        return found.capped_by(again, rows)

    def _by_output(self, values: np.ndarray) -> dict[str, Any]:
        return dict(zip(self.outputs, values.tolist(), strict=True))

    def _group(self, context: Context) -> str:
        return context.group if self.model.spec and self.model.spec.scales.column else ONE_GROUP

    def _lacks_scale(self, context: Context) -> bool:
        return self.model.spec is not None and self._group(context) not in self.model.spec.scales.groups

    def _is_new_prompt(self, context: Context) -> bool:
        known = self.model.prompts
        return self._lacks_scale(context) or bool(known and known.is_new(context.prompt_names))

    def _scores(self, reading: Reading, contexts: Sequence[Context], score_type: str) -> Scored:
        scores = np.zeros((len(contexts), 0))
        if not self.model.tagging:
            scores = self.log_odds(self._vectors(reading.corpus.ids(self.model.tokenizer)))
        return Scored(
            scores=scores,
            scaled=scores,
            ranges=np.full((*scores.shape, 2), np.nan),
            deductions=np.zeros_like(scores),
            is_lowered=np.zeros(len(scores), bool),
        )

    def _vectors(self, ids: Ragged) -> np.ndarray:
        return in_batches(self._engine.encode, {"tokens": ids}, self._engine.batch_size)[Feature.MEAN_OVER_TIME]


class ScorerPredictor(Predictor):
    """A scorer in use. Its scores are its traits'."""

    @property
    def spec(self) -> ScorerSpec:
        return self.model.scorer_spec

    @property
    def outputs(self) -> list[str]:
        return self.spec.scales.traits

    def contexts(
        self, essays: Essays, prompts: Sequence[str] | None = None, groups: Sequence[str] | None = None
    ) -> list[Context]:
        """From the source's own columns, unless others are given. Any `groups` are the prompts' ids too."""
        prompt_ids = groups or ([""] * len(prompts) if prompts else prompt_ids_of(essays))
        needed_by = "The scorer was trained with prompts, and" if self.spec.uses_prompts else None
        try:
            prompts = prompts or essays.prompts(needed_by)
        except InputError as error:
            if needed_by or essays.layout.prompt_column or essays.layout.prompts:
                raise
            log.warning(f"no essay is checked against its prompt: {error}")
            prompts = [""] * len(essays.ids)
        groups = groups or self.groups_of(essays)
        return list(map(Context, prompts, groups, repeat(None), essays.sources(), prompt_ids))

    def with_spec(self, spec: ScorerSpec) -> "ScorerPredictor":
        """The same network and head, under other scales or another calibration."""
        return ScorerPredictor(replace(self.model, spec=spec), self._engine)

    def groups_of(self, essays: Essays) -> list[str]:
        """Which scale each essay is marked on. The scorer may have none of that name."""
        column = self.spec.scales.column
        if column is None:
            return [ONE_GROUP] * len(essays.ids)
        return [cell.strip() for cell in essays.column(column, "It tells which scale each essay is marked on.")]

    def _scores(self, reading: Reading, contexts: Sequence[Context], score_type: str) -> Scored:
        groups = np.array(list(map(self._group, contexts)))
        features = extract(reading, self.spec.blocks)
        return scored(self.model, features, groups, score_type, widening=np.array(list(map(self._widening, contexts))))

    def _widening(self, context: Context) -> list[float]:
        known = self.model.prompts
        return known.widening_on(context.prompt_names, self.outputs) if known else [1.0]


def score_rows(predictions: Sequence[Prediction]) -> np.ndarray:
    """A row an essay, and a column an output."""
    return np.array([list(prediction.scores.values()) for prediction in predictions])
