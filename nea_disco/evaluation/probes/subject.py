"""The model under study, whether it is an encoder or a scorer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from nea_disco.config import PRECISIONS, SCORE_TYPES
from nea_disco.data.corpus import Corpus, analyse
from nea_disco.data.features import flags
from nea_disco.data.inputs import ModelInputs, inference_of
from nea_disco.data.randomness import seeded_weights
from nea_disco.io.essays import Essays
from nea_disco.io.files import PathLike
from nea_disco.io.rubric import groups_of
from nea_disco.models.encoder import TextEncoder, encoder_model
from nea_disco.models.nea import nea_encoder
from nea_disco.models.store import load_encoder, load_scorer
from nea_disco.runtime.predictor import Marker

INTACT = "log-odds of being intact"


class Context(NamedTuple):
    """What a scorer may need to know of an essay beside its text: the prompt, and the group that tells its scale."""

    prompt: str
    group: str


class Reader:
    """An encoder, traced once."""

    def __init__(self, encoder: TextEncoder) -> None:
        self.encoder, self.inference = encoder, inference_of(encoder.network, "vector", "Encoding")

    def corpus(self, texts: Sequence[str]) -> Corpus:
        return analyse(texts, self.encoder.tokenizer.words)

    def vectors(self, corpus: Corpus) -> np.ndarray:
        return self.inference.rows(ModelInputs(self.encoder.network, corpus, self.encoder.tokenizer).in_order())

    def untrained(self, seed: int) -> "Reader":
        """The same words and word vectors, under a network with new random weights."""
        encoder = self.encoder
        with seeded_weights(seed):
            if encoder.nea:
                return Reader(replace(encoder, network=nea_encoder(encoder.word_vectors, encoder.nea)))
            return Reader(replace(encoder, network=encoder_model(encoder.word_vectors, encoder.size // 2)))


@dataclass(frozen=True)
class Subject:
    """A scorer has a `marker`. An encoder has its coherence `head`, as a kernel and a bias that give log-odds."""

    reader: Reader
    marker: Marker | None = None
    head: tuple[np.ndarray, float] | None = None

    @classmethod
    def of_encoder(cls, path: PathLike) -> "Subject":
        encoder, settings, weights = load_encoder(path)
        kernel, bias = (settings["logit_scale"] * own for own in weights["coherence"])
        return cls(Reader(encoder), head=(kernel[:, 0], float(bias[0])))

    @classmethod
    def of_scorer(cls, path: PathLike) -> "Subject":
        encoder, spec, model = load_scorer(path)
        return cls(Reader(encoder), Marker(encoder, spec, model, PRECISIONS[0]))

    @property
    def outputs(self) -> list[str]:
        """The guarded traits come first."""
        spec = self.marker.spec if self.marker else None
        return list(dict.fromkeys([*spec.order_traits, *spec.scales.traits])) if spec else [INTACT]

    def contexts(self, essays: Essays) -> list[Context]:
        spec = self.marker.spec if self.marker else None
        prompts = essays.prompts("The scorer was trained with prompts, and" if spec and spec.uses_prompts else None)
        return list(map(Context, prompts, groups_of(essays, spec.scales.column if spec else None)))

    def log_odds(self, vectors: np.ndarray) -> np.ndarray:
        assert self.head is not None
        return np.asarray(vectors @ self.head[0] + self.head[1], float)

    def judged(self, texts: Sequence[str], contexts: Sequence[Context]) -> pd.DataFrame:
        """For clean texts: a column for each trait, or an encoder's one of log-odds, and then `flags`."""
        if self.marker:
            prompts, groups = zip(*contexts, strict=True)
            return self.marker.of_texts(texts, prompts, groups, None, SCORE_TYPES[0])
        corpus = self.reader.corpus(texts)
        found = self.log_odds(self.reader.vectors(corpus))
        return pd.DataFrame({INTACT: found, "flags": flags(corpus, self.reader.encoder.tokenizer)})
