"""The Python interface: text in, arrays and tables out. TensorFlow loads with the first model."""

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nea_disco.config import PRECISIONS, SCORE_TYPES, check_choice
from nea_disco.data.corpus import analyse
from nea_disco.errors import InputError, argument
from nea_disco.io import essays as reader
from nea_disco.io.files import PathLike
from nea_disco.io.grid import as_text
from nea_disco.io.names import ID, PROMPT, TEXT
from nea_disco.pretrained import encoder_to_use, scorer_to_use
from nea_disco.progress import log

if TYPE_CHECKING:
    from nea_disco.models.encoder import TextEncoder
    from nea_disco.runtime.predictor import Marker

Texts: TypeAlias = Iterable[str] | pd.DataFrame | os.PathLike[str]


def read_essays(
    source: PathLike | pd.DataFrame,
    *,
    text_column: str | None = None,
    id_column: str | None = None,
    prompt_column: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """What the commands read, a row an essay: `essay_id`, clean `text`, `prompt`, and other columns as typed."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputError(f"source must be a path or a DataFrame. Received: {type(source).__name__}.")
    essays = reader.read_essays(source, reader.Layout(text_column, id_column, prompt_column, sheet=sheet)).readable()
    table = essays.table
    columns = {"essay_id": essays.ids, "text": essays.texts, "prompt": essays.prompts()}
    used = {essays.text_column, essays.id_column, table.role(PROMPT, prompt_column, argument("prompt_column"))}
    # A column that could be taken for one of the first three is renamed, so that the result reads as it was meant.
    rivals = table.named(*TEXT[0], *ID[0], *ID[1], *PROMPT[0], *PROMPT[1])
    for column, title in enumerate(table.header):
        if title and column not in used and table.unit != "file":
            title += "_input" * (column in rivals)
            while title in columns:
                title += "_input"
            columns[title] = [str(table.rows[rows[0]][column]) for rows in essays.rows]
    return pd.DataFrame({name: cells for name, cells in columns.items() if name != "prompt" or any(cells)})


class Encoder:
    """Turns essays into vectors. Get one with `Encoder.load`."""

    def __init__(self, encoder: "TextEncoder") -> None:
        from nea_disco.data.inputs import inference_of

        self._encoder = encoder
        self._vectors = inference_of(encoder.network, "vector", "Encoding")

    @classmethod
    def load(cls, path: PathLike | None = None, *, precision: str = PRECISIONS[0]) -> "Encoder":
        """The encoder in an `encoder.h5`, or the shipped one. `precision` is that of the LSTM's products on a CPU."""
        from nea_disco.models.layers import use_precision
        from nea_disco.models.store import load_encoder

        encoder = load_encoder(encoder_to_use(path))[0]
        use_precision(encoder.network, precision)
        return cls(encoder)

    @property
    def size(self) -> int:
        """The length of each vector."""
        return self._encoder.size

    def encode(self, texts: Texts) -> NDArray[np.float32]:
        """One vector a text, of shape (texts, size)."""
        from nea_disco.data.inputs import ModelInputs

        corpus = analyse(_filled(texts))
        if not len(corpus):
            return np.zeros((0, self.size), np.float32)
        return self._vectors.rows(ModelInputs(self._encoder.network, corpus, self._encoder.tokenizer).in_order())

    def token_ids(self, texts: Texts) -> NDArray[np.int32]:
        """One row of ids a text, zero-padded at the end: what `encoder.h5` takes when loaded by plain Keras."""
        return analyse(_filled(texts)).ids(self._encoder.tokenizer).padded()


class Scorer:
    """Scores essays on the traits that it was trained for. Get one with `Scorer.load`."""

    def __init__(self, marker: "Marker") -> None:
        self._marker = marker

    @classmethod
    def load(cls, path: PathLike | None = None, *, precision: str = PRECISIONS[0]) -> "Scorer":
        """The scorer in a `scorer.h5`, or the shipped one. `precision` is as for `Encoder.load`."""
        from nea_disco.models.store import load_scorer
        from nea_disco.runtime.predictor import Marker

        return cls(Marker(*load_scorer(scorer_to_use(path)), precision))

    @property
    def traits(self) -> tuple[str, ...]:
        return tuple(self._marker.spec.scales.traits)

    @property
    def needs_prompts(self) -> bool:
        """Whether it was trained with prompts. If not, it ignores any that it is given."""
        return self._marker.spec.uses_prompts

    def score(
        self,
        texts: Texts,
        prompts: Iterable[str] | str | None = None,
        *,
        prompt_ids: Iterable[str | int] | str | int | None = None,
        score_type: str = SCORE_TYPES[0],
    ) -> pd.DataFrame:
        """One row a text: a column a trait, then `flags`. A Series or DataFrame keeps its index.

        `prompts` holds one prompt a text, or is one string for them all. So does `prompt_ids`, which a scorer needs
        if it has a scale for each prompt. A DataFrame or a `Path` may bring both as columns.
        `score_type` is "raw", "scaled", "rounded" or "scaled-rounded".
        """
        essays = reader.read_essays(texts).readable() if isinstance(texts, pd.DataFrame | os.PathLike) else None
        cleaned = essays.texts if essays else reader.clean_texts(texts, "texts", may_be_empty=True)  # type: ignore[arg-type]
        check_choice("score_type", score_type, SCORE_TYPES)
        asked = groups = None
        if self.needs_prompts:
            asked = _one_a_text(prompts, "prompts", len(cleaned), lambda own: reader.clean_texts(own, "prompts"))
            if asked is None and essays is None:
                raise InputError("This scorer was trained with prompts. Pass prompts: one a text, or one for all.")
        if self._marker.spec.scales.column:
            groups = _one_a_text(
                prompt_ids, "prompt_ids", len(cleaned), lambda own: [as_text(one).strip() for one in own]
            )
            if groups is None and essays is None:
                raise InputError(
                    "This scorer has a scale for each prompt. Pass prompt_ids: one a text, or one for all."
                )
        drift = self._marker.new_drift()
        if essays:
            table = self._marker.of_essays(essays, drift, score_type, asked, groups)
            firsts = [rows[0] for rows in essays.rows]
            table.index = (
                texts.index[firsts] if isinstance(texts, pd.DataFrame) else pd.Index(essays.ids, name="essay_id")
            )
        else:
            table = self._marker.of_texts(cleaned, asked, groups, drift, score_type)
            table.index = texts.index if isinstance(texts, pd.Series) else table.index
        for warning in drift.warnings():
            log.warning(warning)
        return table


def _filled(texts: Texts) -> list[str]:
    if isinstance(texts, pd.DataFrame | os.PathLike):
        return list(reader.essay_texts([texts]))
    return reader.clean_texts(texts, "texts")


def _one_a_text(given: object, name: str, count: int, read: Callable[[Any], list[str]]) -> list[str] | None:
    """From one value a text, or one for all."""
    if given is None:
        return None
    values = read(given) if isinstance(given, Iterable) and not isinstance(given, str) else read([given]) * count
    if len(values) != count:
        raise InputError(f"Received {len(values)} {name} for {count} texts. Pass one a text, or one for all.")
    return values
