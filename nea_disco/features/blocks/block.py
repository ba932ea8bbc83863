"""A block of features: how it is taken from an essay, and what the fit believes of it beforehand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nea_disco.features.reading import Reading
from nea_disco.model_file.contents import ModelFile

# One value for all of a block's columns, or one for each.
ByColumn = float | Sequence[float]


@dataclass(frozen=True)
class Prior:
    """`variance` is how much the block may move a score, as a multiple of the variance of the raters' noise."""

    variance: float


@dataclass(frozen=True)
class Linear(Prior):
    """Each column is standardised, and gets a weight. The columns share the block's variance by their `shares`.

    A column's standard deviation is taken to be `least_spread` at the least. Its weight is expected to be `slope`,
    in standard deviations of the raters' scores.
    """

    least_spread: float
    shares: ByColumn = 1.0
    slope: ByColumn = 0.0


@dataclass(frozen=True)
class Signs(Prior):
    """Each column is a warning sign, and enters the fit as bounded hinges that are near zero on most real essays.

    A hinge begins at each of these `percentiles` of the training essays, but never below `lowest_knot`. It rises over
    six of the column's standard deviations, which are taken to be `least_spread` at the least, unless a `width` is
    given.
    """

    least_spread: ByColumn = 0.0
    percentiles: tuple[float, ...] = (80, 95, 99)
    lowest_knot: float = -np.inf
    width: float | None = None


@dataclass(frozen=True)
class BagOfWords(Prior):
    """Each row holds hashes of words, which fall into so many `buckets`."""

    buckets: int


@dataclass(frozen=True)
class Block:
    """`extract` gives an array with a row an essay. Saved scorers ask for it by `name`, so what it gives under that
    name must never change. A new scorer gets the block if its model `is_given` it, and the block has a `prior`.

    Whatever a block that `reads_prompt` takes off a score is reported as a deduction.
    """

    name: str
    extract: Callable[[Reading], np.ndarray]
    prior: Prior | None
    is_given: Callable[[ModelFile], bool] = lambda model: True
    reads_prompt: bool = False


def output_block(
    name: str, prior: Prior, is_given: Callable[[ModelFile], bool] = lambda model: True, reads_prompt: bool = False
) -> Block:
    """The block that is a network's output of this name."""
    return Block(str(name), lambda reading: reading.outputs[name], prior, is_given, reads_prompt)
