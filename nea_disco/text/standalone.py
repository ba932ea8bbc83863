"""Raw essays to the ids that `encoder.h5` takes, exactly as nea-disco makes them. It needs NumPy and h5py alone.

`nea-disco export` writes this module as `essay_tokenizer.py`, with the package's cleaning and tokenizer in it.
"""

from collections.abc import Iterable
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from nea_disco.text.cleaning import clean
from nea_disco.text.tokenizer import Tokenizer

_BESIDE = Path(__file__).with_name("encoder.h5")


def token_ids(texts: Iterable[str], encoder: str | Path = _BESIDE) -> NDArray[np.int32]:
    """One row a text, with zeros at its end. The vocabulary is that of `encoder`, by default the one beside this."""
    if isinstance(texts, str):
        raise ValueError("texts must be a list of strings, one an essay. Received: one string.")
    cleaned = [clean(text) if isinstance(text, str) else "" for text in texts]
    if "" in cleaned:
        raise ValueError(f"texts[{cleaned.index('')}] is empty, or is not a string. Fill it in, or leave it out.")
    with h5py.File(encoder, "r") as file:
        if "vocabulary" not in file.attrs:
            raise ValueError(f"{encoder} has no vocabulary, as Keras saves none. Give the file that nea-disco wrote.")
        return Tokenizer.from_attributes(file.attrs).padded_ids(cleaned)
