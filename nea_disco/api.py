"""The Python interface: text in, arrays and tables out."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from numbers import Real
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nea_disco.config import SCORE_TYPES, PathLike, check_choice
from nea_disco.errors import ConfigError, InputError, argument
from nea_disco.features.reading import padded_inputs
from nea_disco.inference import keras_scorer, load_encoder, load_mistake_finder, load_scorer, load_tagger
from nea_disco.io import essays as reader
from nea_disco.io.labels.scales import ONE_GROUP
from nea_disco.io.output.files import write_bytes
from nea_disco.io.output.writing import distinct_names
from nea_disco.io.problems import STRICT
from nea_disco.io.tables.grid import as_text
from nea_disco.io.tables.names import ID, PROMPT, TEXT
from nea_disco.model_file.writing import model_bytes
from nea_disco.pretrained import encoder_to_use, scorer_to_use, tagger_to_use
from nea_disco.proofreading import table as mistake_table
from nea_disco.scoring import span_table
from nea_disco.scoring.batch import finished
from nea_disco.scoring.flags.drift import Drift
from nea_disco.scoring.flags.new_prompts import NewPrompts
from nea_disco.scoring.predictor import Context, Predictor, ScorerPredictor
from nea_disco.scoring.review import Quota
from nea_disco.scoring.score_table import REVIEW_RANK_COLUMN, Cuts, ScoreTable
from nea_disco.text.document import Document

Texts: TypeAlias = Iterable[str] | pd.DataFrame | os.PathLike[str]


def read_essays(
    source: PathLike | pd.DataFrame,
    *,
    text_column: str | None = None,
    id_column: str | None = None,
    prompt_column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Reads essays as the commands do.

    Args:
        source: The path of a table, a document, a folder or a zip; or a DataFrame.
        text_column: The column of the essays. By default it is found by its name, as are the next two.
        id_column: The column of their ids.
        prompt_column: The column of their prompts.
        sheet: The sheet of a workbook.
        encoding: The encoding of a text file, such as "windows-1250". By default it is detected.

    Returns:
        A DataFrame with a row for each essay: `essay_id`, the clean `text`, any `prompt`, and the other columns as
        strings.

    Example:
        >>> essays = nea_disco.read_essays("essays.csv")
        >>> texts, scores = essays["text"], essays["cohesion"].astype(float)
    """
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputError(f"source must be a path or a DataFrame. Received: {type(source).__name__}.")
    layout = reader.Layout(text_column, id_column, prompt_column, sheet=sheet, encoding=encoding)
    essays = reader.read_essays(source, layout).readable()
    table = essays.table
    columns = {"essay_id": essays.ids, "text": essays.texts, "prompt": essays.prompts()}
    used = {essays.text_column, essays.id_column, table.role(PROMPT, prompt_column, argument("prompt_column"))}
    # A column that could be taken for one of the first three is renamed, so that the result reads as it was meant.
    rivals = table.named(*TEXT[0], *ID[0], *ID[1], *PROMPT[0], *PROMPT[1])
    for column, title in enumerate(table.header):
        if title and column not in used and table.unit != "file":
            if column in rivals:
                title += "_input"
            while title in columns:
                title += "_input"
            columns[title] = [str(table.rows[rows[0]][column]) for rows in essays.rows]
    return pd.DataFrame({name: cells for name, cells in columns.items() if name != "prompt" or any(cells)})


class _Picklable:
    """Pickled as the bytes of its model file, so it opens without that file, and in any later release."""

    _load: ClassVar[Callable[..., Any]]

    def __init__(self, source: PathLike | bytes, precision: str = "float32", device: str = "cpu") -> None:
        self._predictor = self._load(source, precision, device)
        self._options = (precision, device)

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (model_bytes(self._predictor.model), *self._options)

    def save(self, path: PathLike) -> None:
        """Writes the model's file, which the commands and `load` take.

        Args:
            path: The file to write.
        """
        write_bytes(path, model_bytes(self._predictor.model))


class Encoder(_Picklable):
    """Turns essays into vectors. Get one with `Encoder.load`.

    Example:
        >>> vectors = nea_disco.Encoder.load().encode(texts)
    """

    _load = staticmethod(load_encoder)
    _predictor: Predictor

    @classmethod
    def load(
        cls,
        path: PathLike | None = None,
        *,
        precision: str = "float32",
        device: str = "cpu",
        original: PathLike | None = None,
    ) -> Self:
        """Loads an encoder.

        Args:
            path: An `encoder.h5`, or a file that Keras saved. By default it is the shipped encoder.
            precision: The LSTM's arithmetic on a CPU: "float32", "bfloat16" or "int16". The last two need TensorFlow.
            device: "cpu", or "gpu", which needs TensorFlow.
            original: For a file that Keras saved, the `encoder.h5` that it was tuned from.

        Returns:
            The encoder.
        """
        return cls(encoder_to_use(path, original), precision, device)

    @property
    def size(self) -> int:
        """The length of each vector."""
        return self._predictor.model.vector_size

    def encode(self, texts: Texts) -> NDArray[np.float32]:
        """Encodes essays.

        Args:
            texts: The essays: a list or Series of strings, a DataFrame, or a `pathlib.Path` of a file or a folder.

        Returns:
            An array of the shape (essays, size).
        """
        return self._predictor.encode(_filled(texts)).astype(np.float32).reshape(-1, self.size)

    def token_ids(self, texts: Texts) -> NDArray[np.int32]:
        """Gives what `encoder.h5` takes when plain Keras loads it.

        Args:
            texts: The essays: a list or Series of strings, a DataFrame, or a `pathlib.Path` of a file or a folder.

        Returns:
            A row of ids for each essay, with zeros at its end.
        """
        return self._predictor.model.tokenizer.padded_ids(document.text for document in _filled(texts))


class Scorer(_Picklable):
    """Scores essays on the traits that it was trained for. Get one with `Scorer.load`.

    Example:
        >>> scorer = nea_disco.Scorer.load()
        >>> table = scorer.score(texts)
        >>> features = scorer.to_keras().predict(scorer.keras_inputs(texts))
    """

    _load = staticmethod(load_scorer)
    _predictor: ScorerPredictor

    @classmethod
    def load(cls, path: PathLike | None = None, *, precision: str = "float32", device: str = "cpu") -> Self:
        """Loads a scorer.

        Args:
            path: A `scorer.h5`, or the name of a shipped scorer. That is "language" by default, or "argument".
                "language-large" and "argument-large" are more accurate, and download a language model at first.
            precision: As for `Encoder.load`.
            device: As for `Encoder.load`.

        Returns:
            The scorer.
        """
        return cls(scorer_to_use(path), precision, device)

    @property
    def traits(self) -> tuple[str, ...]:
        """The names of its traits."""
        return tuple(self._predictor.outputs)

    @property
    def needs_prompts(self) -> bool:
        """Whether it was trained with prompts. If not, any that it is given serve only for the flags."""
        return self._predictor.spec.uses_prompts

    def score(
        self,
        texts: Texts,
        prompts: Iterable[str] | str | None = None,
        *,
        prompt_ids: Iterable[str | int] | str | int | None = None,
        score_type: str = SCORE_TYPES[0],
        details: bool = False,
        cut: float | Mapping[str, float] | None = None,
        review: int | float | str | None = None,
    ) -> pd.DataFrame:
        """Scores essays. It logs a warning if any is on a prompt that the scorer was not trained on.

        Args:
            texts: The essays: a list or Series of strings, a DataFrame, or a `pathlib.Path` of a file or a folder.
            prompts: One prompt for each essay, or one string for all. A table may bring them as a column.
            prompt_ids: One prompt's id for each essay, or one for all. A scorer with a scale for each prompt needs
                them. An essay whose own id has no scale gets no score, and the flag `unknown-prompt`.
            score_type: "raw", "scaled", "rounded" or "scaled-rounded".
            details: Whether to add the columns of `nea-disco score --details`.
            cut: The lowest score that passes, or a dict of those by trait. It implies `details`.
            review: How many essays to mark for review: a count such as 50, or a share such as 0.1 or "10%". It implies
                `details`, and adds `review_rank`. An essay flagged `safeguarding` is marked even past that number.

        Returns:
            A DataFrame with a row for each essay: a column for each trait, any `<trait>_level`, and `flags`. A Series
            or a DataFrame keeps its index.
        """
        essays, documents = _read(texts)
        check_choice("score_type", score_type, SCORE_TYPES)
        contexts = self._contexts(essays, len(documents), prompts, prompt_ids)
        table = ScoreTable(self._predictor, details, _cuts(cut), None if review is None else Quota.of(review))
        index = _index(texts, essays, len(documents))
        predictions = self._predictor.predict(documents, contexts, score_type)
        drift = Drift(self._predictor.spec.profile)
        drift.add(prediction.measures for prediction in predictions)
        drift.warn()
        new_prompts = NewPrompts(self._predictor.model)
        new_prompts.add(predictions)
        new_prompts.warn()
        names = essays.ids if essays and essays.id_column is not None else index.tolist()
        rows = list(map(table.row, finished(predictions, names, self._predictor.model)))
        ranks = table.ranks(rows)
        cells = [table.cells(row, ranks.get(at)) for at, row in enumerate(rows)]
        types = ({} if review is None else {REVIEW_RANK_COLUMN: "Int64"}) | dict.fromkeys(self.traits, "float")
        return pd.DataFrame(cells, index, distinct_names(table.header)).astype(types)

    def to_keras(self) -> Any:
        """Gives the scorer's network as a Keras model, with the encoder and any branches as they were trained.

        Returns:
            A model from the arrays of `keras_inputs` to features by name: "mean_over_time", and any such as "pfe" and
            "prompt". The head of a published preset is a Keras layer too, and gives "scores" from 0 to 1. The default
            head is solved outside Keras and reads other features as well, so its scores come from `score` alone.
        """
        return keras_scorer(self._predictor.model)

    def keras_inputs(self, texts: Texts, prompts: Iterable[str] | str | None = None) -> dict[str, np.ndarray]:
        """Turns essays into the inputs of the model from `to_keras`.

        Args:
            texts: The essays, as for `score`. None may be empty.
            prompts: Their prompts, as for `score`.

        Returns:
            Arrays by the names of the model's inputs, with a row for each essay.
        """
        essays, documents = _read(texts)
        if not documents or not all(document.text for document in documents):
            raise InputError("texts must hold one essay or more, and none that is empty.")
        contexts = self._contexts(essays, len(documents), prompts, self._predictor.spec.scales.groups[0])
        return padded_inputs(self._predictor.model, documents, [context.prompt for context in contexts])

    def _contexts(self, essays: reader.Essays | None, count: int, prompts: object, prompt_ids: object) -> list[Context]:
        def read(given: Iterable[Any]) -> list[Document]:
            # A table may number its prompts. A number tells no topic, which will do unless the scorer reads them.
            if not self.needs_prompts:
                given = [as_text(one) if isinstance(one, Real) else one for one in given]
            return reader.documents_of(given, name="prompts", may_be_empty=not self.needs_prompts)

        given = _one_a_text(prompts, "prompts", count, read)
        asked = None if given is None else [prompt.text for prompt in given]
        groups = _one_a_text(prompt_ids, "prompt_ids", count, lambda ids: [as_text(one).strip() for one in ids])
        if self.needs_prompts and asked is None and essays is None:
            raise InputError("This scorer was trained with prompts. Pass prompts: one a text, or one for all.")
        if self._predictor.spec.scales.column and groups is None and essays is None:
            raise InputError("The scorer has a scale for each prompt. Pass prompt_ids: one a text, or one for all.")
        if groups and isinstance(prompt_ids, str | Real):
            self._predictor.check_scales([Context(group=groups[0])])
        if essays:
            return self._predictor.contexts(essays, asked, groups)
        pairs = zip(asked or [""] * count, groups or [ONE_GROUP] * count, strict=True)
        return [Context(prompt, group, prompt_id=group) for prompt, group in pairs]


class Tagger(_Picklable):
    """Finds the parts of an essay's argument, and rates them. Get one with `Tagger.load`.

    Example:
        >>> spans = nea_disco.Tagger.load().tag(texts)
    """

    _load = staticmethod(lambda source, *_: load_tagger(source))
    _predictor: Predictor

    @classmethod
    def load(cls, path: PathLike | None = None) -> Self:
        """Loads a tagger.

        Args:
            path: A `tagger.h5`, a scorer that carries one, or "argument-large". By default it is the small shipped one.

        Returns:
            The tagger.
        """
        return cls(tagger_to_use(path))

    @property
    def types(self) -> tuple[str, ...]:
        """The types of span that it finds."""
        assert self._predictor.model.tagging is not None
        return tuple(self._predictor.model.tagging.types)

    def tag(self, texts: Texts, spans: pd.DataFrame | PathLike | None = None) -> pd.DataFrame:
        """Finds and rates the spans of essays.

        Args:
            texts: The essays: a list or Series of strings, a DataFrame, or a `pathlib.Path` of a file or a folder.
            spans: A table with `essay_id`, `discourse_type`, `start` and `end`. It then rates only these.

        Returns:
            A DataFrame with a row for each span, and the columns of `nea-disco tag`. Offsets count the characters of
            the texts as given. `essay_id` is from a table's ids, or else from the index or the position.
        """
        essays, documents = _read(texts)
        ids = _ids(texts, essays, len(documents))
        if spans is None:
            rows = list(chain(*span_table.found_rows(self._predictor, ids, documents)))
        elif isinstance(spans, str | os.PathLike | pd.DataFrame):
            rows = span_table.rated_rows(self._predictor, ids, documents, spans, STRICT)
        else:
            raise InputError(f"spans must be a path or a DataFrame. Received: {type(spans).__name__}.")
        return pd.DataFrame(rows, columns=span_table.COLUMNS)


class Proofreader:
    """Finds the mistakes in an essay's language. Get one with `Proofreader.load`.

    Example:
        >>> mistakes = nea_disco.Proofreader.load().proofread(["i dont recieve it."])
    """

    def __init__(self, model: PathLike | None = None) -> None:
        self._model = model
        self._finder = load_mistake_finder(model)

    def __reduce__(self) -> tuple[type[Self], tuple[PathLike | None]]:
        return type(self), (self._model,)

    @classmethod
    def load(cls, model: PathLike | None = None) -> Self:
        """Loads a proofreader.

        Args:
            model: With "language-large" it reads a language model, and finds more grammar. The default needs none.

        Returns:
            The proofreader.
        """
        return cls(model)

    def proofread(self, texts: Texts) -> pd.DataFrame:
        """Finds the mistakes in essays.

        Args:
            texts: The essays: a list or Series of strings, a DataFrame, or a `pathlib.Path` of a file or a folder.

        Returns:
            A DataFrame with a row for each mistake, and the columns of `nea-disco proofread`. Ids and offsets are as
            for `Tagger.tag`.
        """
        essays, documents = _read(texts)
        rows = mistake_table.mistake_rows(self._finder, _ids(texts, essays, len(documents)), documents)
        return pd.DataFrame(rows, columns=mistake_table.COLUMNS).astype({"start": int, "end": int})


def _cuts(cut: object) -> Cuts:
    cuts: list[tuple[Any, Any]] = [] if cut is None else list(cut.items()) if isinstance(cut, Mapping) else [("", cut)]
    if not all(isinstance(score, Real) for _, score in cuts):
        raise ConfigError(f"cut must be a score, or a dict of scores by trait. Received: {cut!r:.80}.")
    return [(str(trait), float(score)) for trait, score in cuts]


def _read(texts: Texts) -> tuple[reader.Essays | None, list[Document]]:
    """A table's essays, if it is one. A text may be empty."""
    if isinstance(texts, pd.DataFrame | os.PathLike):
        essays = reader.read_essays(texts).readable()
        return essays, essays.documents
    return None, reader.documents_of(texts, "texts", may_be_empty=True)


def _index(texts: Texts, essays: reader.Essays | None, count: int) -> pd.Index:
    if isinstance(texts, pd.DataFrame | pd.Series):
        return texts.index[[rows[0] for rows in essays.rows]] if essays else texts.index
    return pd.Index(essays.ids, name="essay_id") if essays else pd.RangeIndex(count)


def _ids(texts: Texts, essays: reader.Essays | None, count: int) -> Sequence[object]:
    return essays.ids if essays and essays.id_column is not None else _index(texts, essays, count).tolist()


def _filled(texts: Texts) -> list[Document]:
    if isinstance(texts, pd.DataFrame | os.PathLike):
        return list(reader.essay_documents([texts]))
    # Strings go to an encoder as they go to its exported tokenizer: cleaned, and no more.
    return reader.documents_of(texts, "texts", read=Document)


def _one_a_text(given: object, name: str, count: int, read: Callable[[Any], list[Any]]) -> list[Any] | None:
    """From one value a text, or one for all."""
    if given is None:
        return None
    values = read(given) if isinstance(given, Iterable) and not isinstance(given, str) else read([given]) * count
    if len(values) != count:
        raise InputError(f"Received {len(values)} {name} for {count} texts. Pass one a text, or one for all.")
    return values
