"""The second step: a fine-tuned BERT encoder (Devlin et al. 2019) reads one passage."""

from collections.abc import Sequence
from functools import cache
from threading import Lock

import numpy as np

from nea_disco.features.runtime.sessions import Session, session_of
from nea_disco.model_file.safeguarding import shipped_reader
from nea_disco.scoring.flags.safeguarding.candidates import Passage

# Word pieces, at most: of the text, and of each side.
_MOST_PIECES = 96
_MOST_BESIDE = 32
_loading = Lock()


class WordPieces:
    """Turns a passage into what the reader takes."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

        self._ids = {piece: at for at, piece in enumerate(vocabulary)}
        self._tokenizer = Tokenizer(models.WordPiece(self._ids, unk_token="[UNK]"))
        self._tokenizer.normalizer = normalizers.BertNormalizer()
        self._tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()

    def inputs_of(self, passage: Passage) -> tuple[list[int], list[int]]:
        """The pieces' ids, and their segments: 0 for the passage's own text, and 1 for what is beside it."""
        # Half a character, which JSON can hold, would stop the tokenizer.
        before, text, after = (self._tokenizer.encode(part.encode(errors="replace").decode()).ids for part in passage)
        before = [self._ids["[CLS]"], *before[-_MOST_BESIDE:]]
        text = [*text[:_MOST_PIECES], self._ids["[SEP]"]]
        after = after[:_MOST_BESIDE]
        return [*before, *text, *after], [1] * len(before) + [0] * len(text) + [1] * len(after)


@cache
def _loaded() -> tuple[WordPieces, Session]:
    reader = shipped_reader()
    return WordPieces(reader.vocabulary), session_of(reader.graph)


def log_odds(passage: Passage) -> float:
    """That the passage's own text is a disclosure.

    In eight bits the scales come from the whole input, so in a batch one passage's result would depend on the others.
    """
    with _loading:
        pieces, session = _loaded()
    ids, segments = pieces.inputs_of(passage)
    (found,) = session.run(None, {"ids": np.array([ids], np.int64), "segments": np.array([segments], np.int64)})
    return float(found[0])
