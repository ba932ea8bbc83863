"""A converted language model, and its forward pass."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from nea_disco.features.runtime.sessions import Session, session_of


@dataclass(frozen=True)
class Network:
    """`positions` are the embeddings of a window's places. `ends` are the ids that open and close a window."""

    session: Session
    tokenizer: Tokenizer
    embeddings: np.ndarray
    positions: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> "Network":
        tokenizer = Tokenizer.from_buffer(arrays["tokenizer"].tobytes())
        # A "<s>" in an essay is text like any other.
        tokenizer.encode_special_tokens = True
        return cls(
            session=session_of(arrays["graph"].tobytes(), optimises=False),
            tokenizer=tokenizer,
            embeddings=arrays["embeddings"],
            positions=arrays["positions"],
            ends=arrays["ends"],
        )

    def windows(self, ids: np.ndarray) -> list[np.ndarray]:
        """As few as will hold these ids, and of equal length."""
        room = len(self.positions) - len(self.ends)
        return np.array_split(ids, -(-len(ids) // room))

    def run(self, window: np.ndarray) -> list[np.ndarray]:
        """The graph's outputs. A window is always run alone, since int8 takes its scale from the whole input."""
        ids = np.insert(self.ends, 1, window)
        embedded = self.embeddings[ids] + self.positions[: len(ids)]
        return list(self.session.run(None, {"embedded": embedded[None]}))

    def states(self, window: np.ndarray) -> np.ndarray:
        """A row for each of the window's ids."""
        return np.asarray(self.run(window)[0][0, 1:-1])
