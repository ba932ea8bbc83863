"""The features of some ordinary essays, from whose average score an explanation starts.

A model file holds no essays, but a fitted head records much of its training essays' features: their means, clusters,
percentiles and word frequencies. Rows are rebuilt from those. Any other block comes from the bundled sample essays.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nea_disco.features.blocks import BLOCKS, extract
from nea_disco.features.blocks.block import Linear, Signs
from nea_disco.features.inputs import Arrays
from nea_disco.io.essays import essay_documents
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.spec import Term, TermKind
from nea_disco.scoring.predictor import Context, ScorerPredictor

ROWS = 128
_SAMPLE = Path(__file__).parents[2] / "sample/train.csv"


class Background(NamedTuple):
    """Each block has `ROWS` rows. It `is_sample` if the blocks that the score chiefly rests on are the sample's."""

    features: Arrays
    is_sample: bool


def background_of(scorer: ScorerPredictor, essay: Arrays, context: Context) -> Background:
    """`essay` holds one essay's features, which show the blocks' widths. The sample is read in its `context`."""
    recorded: Arrays = {}
    # The RBF term comes after the linear ones, and knows more of the same blocks.
    for term in scorer.spec.terms:
        recorded.update(_recorded_by(term, scorer.model, essay))
    missing = [name for name in essay if name not in recorded]
    if not set(missing) & {name for term in scorer.spec.terms for name in term.blocks}:
        return Background(recorded, is_sample=False)
    documents = list(essay_documents([_SAMPLE]))
    reading, _ = scorer.run_model(documents, [context] * len(documents))
    sample = {name: _as_many_as_needed(rows) for name, rows in extract(reading, missing).items()}
    return Background(recorded | sample, is_sample=any(isinstance(BLOCKS[name].prior, Linear) for name in missing))


def _recorded_by(term: Term, model: ModelFile, essay: Arrays) -> Iterator[tuple[str, np.ndarray]]:
    weights = model.weights_of(term)
    match term.kind:
        # A linear term of formats 1 and 2 has no centre.
        case TermKind.LINEAR if weights[0].any():
            yield from _by_block(np.tile(weights[0], (ROWS, 1)), term, essay)
        case TermKind.RBF:
            origin, gains, centres, _ = weights
            centres = _as_many_as_needed(centres).astype(np.float64)
            offsets = np.divide(centres - centres.mean(axis=0), gains, out=np.zeros_like(centres), where=gains != 0)
            yield from _by_block(origin + offsets, term, essay)
        case TermKind.HINGES:
            (name,) = term.blocks
            yield name, _signs(name, knots=weights[0])
        case TermKind.BAG_OF_WORDS:
            (name,) = term.blocks
            yield name, _bags(idf=weights[0])


def _as_many_as_needed(rows: np.ndarray) -> np.ndarray:
    return rows[np.arange(ROWS) * len(rows) // ROWS]


def _by_block(joined: np.ndarray, term: Term, essay: Arrays) -> Iterator[tuple[str, np.ndarray]]:
    ends = np.cumsum([essay[name].shape[1] for name in term.blocks])
    return zip(term.blocks, np.split(joined, ends[:-1], axis=1), strict=True)


def _signs(name: str, knots: np.ndarray) -> np.ndarray:
    """The knots are percentiles of the training essays' signs. Below the first, a sign has no effect."""
    prior = BLOCKS[name].prior
    assert isinstance(prior, Signs)
    percentiles = 100 * (np.arange(ROWS) + 0.5) / ROWS
    return np.column_stack([np.interp(percentiles, prior.percentiles, own) for own in knots.T])


def _bags(idf: np.ndarray) -> np.ndarray:
    """Each bucket is filled as often as in training, which its IDF tells. The first entry is no bucket's."""
    shares = np.exp(1 - idf[1:]) * (idf[1:] > 0)
    is_filled = np.random.default_rng(0).random((ROWS, len(shares))) < shares
    return np.fromiter(map(np.flatnonzero, is_filled), object)
