"""The Python interface: text in, arrays and tables out. TensorFlow loads with the first model."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nea_disco.corpus.arrays import analyse
from nea_disco.corpus.essays import clean_texts
from nea_disco.corpus.features import flags
from nea_disco.errors import NeaDiscoError
from nea_disco.files import PathLike
from nea_disco.settings import PRECISIONS

if TYPE_CHECKING:
    from nea_disco.backend import keras
    from nea_disco.models.encoder import TextEncoder
    from nea_disco.models.scorer import ScorerSpec


class Encoder:
    """Turns essays into vectors. Get one with `Encoder.load`."""

    def __init__(self, encoder: "TextEncoder") -> None:
        from nea_disco.pipelines.inputs import inference_of

        self._encoder = encoder
        self._vectors = inference_of(encoder.network, "vector", "Encoding")

    @classmethod
    def load(cls, path: PathLike | None = None, *, precision: str = PRECISIONS[0]) -> "Encoder":
        """The encoder in an `encoder.h5` that `pretrain` wrote. `precision` is that of the LSTM's products on a CPU."""
        if path is None:
            raise NeaDiscoError(
                "No encoder ships with this release. Make an encoder.h5 with pretrain, and give its path."
            )
        from nea_disco.models.store import load_encoder

        encoder = load_encoder(path)[0]
        _set_precision(encoder.network, precision)
        return cls(encoder)

    @property
    def size(self) -> int:
        """The length of each vector."""
        return self._encoder.size

    def encode(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """One vector a text, of shape (texts, size)."""
        from nea_disco.pipelines.inputs import ModelInputs

        corpus = analyse(clean_texts(texts, "texts"))
        if not len(corpus):
            return np.zeros((0, self.size), np.float32)
        return self._vectors.rows(ModelInputs(self._encoder.network, corpus, self._encoder.tokenizer).in_order())

    def token_ids(self, texts: Iterable[str]) -> NDArray[np.int32]:
        """One row of ids a text, zero-padded at the end: what `encoder.h5` takes when loaded by plain Keras."""
        return analyse(clean_texts(texts, "texts")).ids(self._encoder.tokenizer).padded()


class Scorer:
    """Scores essays on the traits that it was trained for. Get one with `Scorer.load`."""

    def __init__(self, encoder: "TextEncoder", spec: "ScorerSpec", model: "keras.Model") -> None:
        from nea_disco.pipelines.inputs import inference_of

        self._tokenizer, self._spec, self._model = encoder.tokenizer, spec, model
        self._scores = inference_of(model, "scores", "Scoring")

    @classmethod
    def load(cls, path: PathLike | None = None, *, precision: str = PRECISIONS[0]) -> "Scorer":
        """The scorer in a `scorer.h5` that `train-scorer` wrote. `precision` is as for `Encoder.load`."""
        if path is None:
            raise NeaDiscoError(
                "No scorer ships with this release. Make a scorer.h5 with train-scorer, and give its path."
            )
        from nea_disco.models.store import load_scorer

        encoder, spec, model = load_scorer(path)
        _set_precision(model, precision)
        return cls(encoder, spec, model)

    @property
    def traits(self) -> tuple[str, ...]:
        return tuple(self._spec.scales)

    @property
    def needs_prompts(self) -> bool:
        """Whether it was trained with prompts. If not, it ignores any that it is given."""
        return self._spec.uses_prompts

    def score(self, texts: Iterable[str], prompts: Iterable[str] | str | None = None) -> pd.DataFrame:
        """One row a text: an unrounded column a trait, then `flags`. A Series of texts keeps its index.

        `prompts` holds one prompt a text, or is one string for them all.
        """
        from nea_disco.pipelines.inputs import ModelInputs

        corpus = analyse(clean_texts(texts, "texts"))
        used = _prompts(prompts, len(corpus)) if self.needs_prompts else None
        values = np.zeros((0, len(self.traits)))
        if len(corpus):
            inputs = ModelInputs(self._model, corpus, self._tokenizer, self._spec.function_rules, used)
            values = self._spec.from_unit(self._scores.rows(inputs.in_order()))
        table = pd.DataFrame(values, texts.index if isinstance(texts, pd.Series) else None, list(self.traits))
        return table.assign(flags=flags(corpus, self._tokenizer))


def _set_precision(model: "keras.Model", precision: str) -> None:
    from nea_disco.models.layers import Tuning, tune_recurrent

    if precision not in PRECISIONS:
        raise NeaDiscoError(f"precision must be one of: {', '.join(PRECISIONS)}. Received: {precision!r:.80}.")
    tune_recurrent(model, Tuning(precision=precision))


def _prompts(prompts: Iterable[str] | str | None, count: int) -> list[str]:
    if prompts is None:
        raise NeaDiscoError("This scorer was trained with prompts. Pass prompts: one a text, or one string for all.")
    if isinstance(prompts, str):
        return clean_texts([prompts], "prompts") * count
    cleaned = clean_texts(prompts, "prompts")
    if len(cleaned) != count:
        raise NeaDiscoError(
            f"Received {len(cleaned)} prompts for {count} texts. Pass one a text, or one string for all."
        )
    return cleaned
