"""How well the vectors tell essays from each kind of corruption."""

from collections.abc import Iterator, Mapping
from functools import cache, partial

import numpy as np

from nea_disco.backend import tf
from nea_disco.config import KINDS, PretrainConfig
from nea_disco.data.corpus import Corpus, Ragged
from nea_disco.data.inputs import of_ids
from nea_disco.data.negatives import Twins
from nea_disco.data.pieces import PieceFinder
from nea_disco.evaluation.bootstrap import Sample
from nea_disco.evaluation.findings import Figures, figures_of
from nea_disco.evaluation.order import order_credits, shape_log_odds, shapes
from nea_disco.evaluation.probes.linear import FEWEST_ESSAYS, cross_fitted, folds_of, order_log_odds
from nea_disco.evaluation.probes.subject import Reader, Subject
from nea_disco.models.inference import Inference
from nea_disco.progress import progress
from nea_disco.text.indicators import built_in_indicators
from nea_disco.text.tokenizer import PAD, Tokenizer

TRAINED, UNTRAINED = "linear probe", "untrained encoder"
_BATCH = 64


def order_figures(
    subject: Subject, readers: Mapping[str, Reader], vectors: Mapping[str, np.ndarray], corpus: Corpus, seed: int
) -> Iterator[Figures]:
    """A row for each kind and system. `vectors` are the corpus's under each of the `readers`."""
    tokenizer = subject.reader.encoder.tokenizer
    ids = corpus.ids(tokenizer)
    intact = shapes(tokenizer, [ids[essay] for essay in range(len(ids))])
    for kind, essays, twins in _twins(corpus, tokenizer, seed):
        theirs = {name: reader.inference.rows(of_ids(Ragged.of(twins))) for name, reader in readers.items()}
        found = {name: order_log_odds(vectors[name][essays], own) for name, own in theirs.items()}
        if subject.head:
            own = [subject.log_odds(side) for side in (vectors[TRAINED][essays], theirs[TRAINED])]
            found = {"own head": np.column_stack(own), **found}
        found["shape only"] = _by_shape(np.stack([intact[essays], shapes(tokenizer, twins)]))
        sample = Sample.resampled(len(essays))
        for system, log_odds in found.items():
            draws = {name: sample.means(own)[1] for name, own in order_credits(*log_odds.T).items()}
            yield {"corruption": kind, "system": system, "essays": len(essays), **figures_of(draws)}


def _by_shape(pairs: np.ndarray) -> np.ndarray:
    return cross_fitted(pairs.shape[1], lambda known, asked: shape_log_odds(pairs[:, known], pairs[:, asked]).T)


def _twins(corpus: Corpus, tokenizer: Tokenizer, seed: int) -> Iterator[tuple[str, np.ndarray, list[np.ndarray]]]:
    """Each kind that works on enough essays, those essays, and their twins' ids."""
    settings = PretrainConfig(shuffles=tuple(KINDS))
    finder = PieceFinder(tokenizer, built_in_indicators(), settings.swap_by_sense)
    pieces = list(map(cache(partial(finder.pieces, corpus)), (kind.unit for kind in KINDS.values())))
    twins = Twins(corpus.ids(tokenizer), pieces, settings.moves, tokenizer.recased_ids(), mistakes=None)
    shuffled = Inference(lambda batch: tf.split(twins.pairs(batch)["tokens"], 2)[1], "Shuffling")
    for number, kind in enumerate(progress(KINDS, "Corruptions", unit="kind")):
        if len(essays := np.flatnonzero(twins.corruptible[number])) >= FEWEST_ESSAYS:
            rng = np.random.default_rng([seed, number])
            # A fold at a time, or a probe could learn as intact the very paragraphs that a held-out twin was given.
            parts = [twins.batches(essays[fold], _BATCH, rng, number) for fold in folds_of(len(essays))]
            rows = [ids[ids != PAD] for part in parts for batch in shuffled.each(part) for ids in batch]
            yield (
                kind,
                essays,
                [rows[at] for at in np.argsort(np.concatenate([own for part in parts for own in part.plan]))],
            )
