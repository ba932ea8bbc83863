"""The features of scored essays and of their copies, by one scorer's network."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from nea_disco.errors import TrainingError
from nea_disco.features.blocks import extract
from nea_disco.features.corpus import Ints
from nea_disco.features.inputs import Arrays
from nea_disco.features.network import Engine, runtime_engine
from nea_disco.features.reading import read
from nea_disco.model_file.contents import ModelFile
from nea_disco.scoring.scored import ScoredEssays
from nea_disco.text.document import Document

NOT_FINITE_ADVICE = "Check the word vectors and the starting encoder for huge values."

# One essay's row of each block.
_Row = dict[str, np.ndarray]


class FeatureStore:
    """It reads each of the scored essays once, when its features are first asked for."""

    def __init__(self, model: ModelFile, data: ScoredEssays, engine: Engine | None = None) -> None:
        self._model = model
        self._data = data
        self._engine = engine or runtime_engine(model)
        self._rows: dict[int, _Row] = {}

    def of(self, essays: Ints) -> Arrays:
        data = self._data
        new = [essay for essay in essays.tolist() if essay not in self._rows]
        rows = self._read([data.documents[essay] for essay in new], data.prompts_of(new))
        self._rows.update(zip(new, rows, strict=True))
        return _stacked([self._rows[essay] for essay in essays.tolist()])

    def of_copies(self, documents: Sequence[Document], prompts: Sequence[str]) -> Arrays:
        return _stacked(self._read(documents, prompts))

    def _read(self, documents: Sequence[Document], prompts: Sequence[str]) -> list[_Row]:
        def rows(chunk: list[int]) -> Iterator[_Row]:
            own_documents = [documents[at] for at in chunk]
            reading = read(self._model, self._engine, own_documents, prompts=[prompts[at] for at in chunk])
            if not all(np.isfinite(output).all() for output in reading.outputs.values()):
                raise TrainingError(f"scorer: the essays' vectors hold NaN. {NOT_FINITE_ADVICE}")
            features = extract(reading, self._model.scorer_spec.blocks)
            for at in range(len(chunk)):
                yield {name: block[at] for name, block in features.items()}

        # The engine's threads have a core each, so NumPy's own would only wait in their way.
        with threadpool_limits(1, user_api="blas"):
            return list(self._engine.in_chunks(rows, [len(document.text) for document in documents]).values())


class SharedStores:
    """A store for each network and choice of blocks. So an encoder that is not tuned reads an essay once in a run."""

    def __init__(self, data: ScoredEssays) -> None:
        self._data = data
        self._stores: dict[tuple[str, ...], FeatureStore] = {}

    def of(self, model: ModelFile) -> FeatureStore:
        """The scorer must have no branch.

        A new store reads all the essays at once. An essay's batch decides the last digits of its features, and a
        resumed run must get the same ones.
        """
        key = (replace(model, spec=None, prompts=None).fingerprint, *model.scorer_spec.blocks)
        if key not in self._stores:
            self._stores[key] = FeatureStore(model, self._data)
            self._stores[key].of(np.arange(len(self._data.ids)))
        return self._stores[key]


def _stacked(rows: Sequence[_Row]) -> Arrays:
    """A bag of words has rows of any length, and stays an array of arrays."""
    features = {}
    for name, first in rows[0].items():
        cells = [row[name] for row in rows]
        features[name] = np.array(cells) if first.dtype.kind == "f" else np.fromiter(cells, object)
    return features
