"""The shipped weights of the detectors of genre and of stock sentences. `benchmarks/flags/training.py` fits them."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

GENRE = Path(__file__).with_name("genre.npz")
STOCK = Path(__file__).with_name("stock.npz")


class Logistic(NamedTuple):
    """One logistic unit, or a column for each of several."""

    kernel: np.ndarray
    bias: np.ndarray


@cache
def shipped_unit(path: Path) -> Logistic:
    with np.load(path) as arrays:
        return Logistic(arrays["kernel"].astype(np.float64), arrays["bias"])


def write_unit(path: Path, unit: Logistic, licence: str) -> None:
    """The kernel loses nothing that matters in 16 bits."""
    np.savez_compressed(path, kernel=unit.kernel.astype(np.float16), bias=unit.bias, licence=licence)
