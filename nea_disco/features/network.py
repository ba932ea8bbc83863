"""What runs a model's network on batches. A parity test holds the runtime's outputs to the Keras model's."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, compress
from typing import NamedTuple, TypeVar

from nea_disco.config import cores_to_use
from nea_disco.features.branches import LocalCoherence, branch_features
from nea_disco.features.encoder import Moments, encode, encoder_windows
from nea_disco.features.error_rates import ErrorRates
from nea_disco.features.inputs import Arrays
from nea_disco.features.runtime.layers import padded_lengths
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.spec import Feature
from nea_disco.progress import progress

T = TypeVar("T")

# A thread takes so many essays from text to scores. One analyses text while another's products run.
_CHUNK = 256
# It takes fewer where they are so long that they would have more characters than this.
_CHUNK_LENGTH = 2**20
# Fewer essays are cut into smaller chunks, so that the threads still finish together.
_FEWEST_CHUNKS = 4
_LEAST_CHUNK = 16
_BATCH = 64
# With more, they only wait for Python's lock.
_MOST_THREADS = 4


class Engine(NamedTuple):
    """The runtime, or Keras. `encode` gives the essays' vectors, and `features` all that a scorer's network does."""

    encode: Callable[[Arrays], Arrays]
    features: Callable[[Arrays], Arrays]
    batch_size: int
    threads: int

    def in_chunks(self, work: Callable[[list[int]], Iterable[T]], lengths: Sequence[int]) -> dict[int, T]:
        """By number and in order, the result for each essay that has a length. `work` gets those of like length."""
        order = sorted(compress(range(len(lengths)), lengths), key=lengths.__getitem__, reverse=True)
        size = min(_CHUNK, max(len(order) // _FEWEST_CHUNKS + 1, _LEAST_CHUNK))
        chunks = []
        start = 0
        while start < len(order):
            count = min(size, max(_CHUNK_LENGTH // lengths[order[start]], 1))
            chunks.append(order[start : start + count])
            start += count
        with ThreadPoolExecutor(self.threads) as pool:
            spread = pool.map if min(self.threads, len(chunks)) > 1 else map
            parts = progress(spread(lambda chunk: list(work(chunk)), chunks), "Scoring", len(chunks))
            found = dict(zip(order, chain.from_iterable(parts), strict=True))
        return {at: found[at] for at in sorted(order)}


def runtime_engine(model: ModelFile) -> Engine:
    """A language model keeps the cores busy with threads of its own."""
    threads = 1 if model.language_models else min(cores_to_use(), _MOST_THREADS)
    return Engine(partial(encode, model), partial(_features, model), _BATCH, threads)


def _features(model: ModelFile, batch: Arrays) -> Arrays:
    """The batch brings the encoder's features if a tagger on the same encoder has found them."""
    spec = model.scorer_spec
    features = {name: batch[name] for name in spec.encoder_features if name in batch}
    lengths = padded_lengths(batch["tokens"])
    gatherers: list[Moments | ErrorRates | LocalCoherence] = []
    if spec.branches.local_coherence or len(features) < len(spec.encoder_features):
        gatherers.append(Moments(lengths))
        if Feature.ERROR_RATES in spec.blocks:
            gatherers.append(ErrorRates(lengths, model.heads))
    if spec.branches.local_coherence:
        gatherers.append(LocalCoherence(model, batch))
    for window in encoder_windows(model, batch) if gatherers else ():
        for gatherer in gatherers:
            gatherer.add(window)
    for gatherer in gatherers:
        features |= gatherer.features()
    return features | branch_features(model, spec, batch)
