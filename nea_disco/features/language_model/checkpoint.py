"""A folder in which Hugging Face's libraries have saved a model of RoBERTa's architecture."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from nea_disco.errors import ModelFileError
from nea_disco.features.language_model.sources import CONFIG, TOKENIZER, WEIGHTS


@dataclass(frozen=True)
class RobertaConfig:
    model_type: Literal["roberta"]
    num_hidden_layers: int
    num_attention_heads: int
    hidden_act: Literal["gelu"] = "gelu"
    position_embedding_type: Literal["absolute"] = "absolute"
    is_decoder: Literal[False] = False
    layer_norm_eps: float = 1e-12
    bos_token_id: int = 0
    pad_token_id: int = 1
    eos_token_id: int = 2


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with self._reading(CONFIG) as path:
            self.config = msgspec.json.decode(path.read_bytes(), type=RobertaConfig)
        words, width = self.weight("embeddings.word_embeddings.weight").shape
        with self._reading(CONFIG):
            if min(self.config.num_hidden_layers, self.config.num_attention_heads) < 1:
                raise ValueError("it has no layer or no head")
            if width % self.config.num_attention_heads:
                raise ValueError("its heads do not divide its weights")
        with self._reading(TOKENIZER):
            if self.tokenizer().get_vocab_size() > words:
                raise ValueError("it has more tokens than the weights have")

    def weight(self, name: str) -> np.ndarray:
        """The file is opened for each, so that its pages do not stay in memory. One with a head has a prefix."""
        with self._reading(WEIGHTS) as path, safe_open(path, "numpy") as file:
            names = file.keys()
            return np.asarray(file.get_tensor(name if name in names else f"roberta.{name}"), np.float32)

    def tokenizer(self) -> Tokenizer:
        """It never cuts or pads a text."""
        with self._reading(TOKENIZER) as path:
            tokenizer = Tokenizer.from_buffer(path.read_bytes())
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return tokenizer

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        path = self._folder / name
        try:
            yield path
        except (OSError, ValueError, TypeError, msgspec.DecodeError, SafetensorError) as error:
            advice = "Give roberta-base, or a folder with a model of its architecture."
            raise ModelFileError(f"{path}: this is no whole RoBERTa model's file ({error!s:.200}). {advice}") from None
