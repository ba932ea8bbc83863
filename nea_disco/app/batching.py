"""How requests share the threads that score.

A request is cut into slices, which are served by fair queueing: a slice's turn is the time at which it would end if
every request got an equal share. So one essay never waits for more than a slice of a long request. Small slices that
wait together are scored together, since much of a call's cost is the same for any number of essays.
"""

import asyncio
from bisect import insort
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

from nea_disco.config import usable_cores
from nea_disco.features.language_model.store import own_store
from nea_disco.scoring.predictor import Context, Prediction, Predictor
from nea_disco.text.document import Document

# Work is counted in characters of essays, and a slice takes about a tenth of a second.
_WORK_OF_A_SLICE = 80_000
_WORK_OF_ANY_ESSAY = 500
_LANGUAGE_MODEL_FACTOR = 20
_MOST_THREADS = 4


@dataclass(frozen=True, eq=False)
class _Slice:
    predictor: Predictor
    score_type: str
    documents: Sequence[Document]
    contexts: Sequence[Context]
    work: int
    turn: int
    done: "asyncio.Future[list[Prediction]]"


def _cuts(predictor: Predictor, documents: Sequence[Document]) -> Iterator[tuple[slice, int]]:
    """Each slice's essays, and their work."""
    factor = _LANGUAGE_MODEL_FACTOR if predictor.model.language_models else 1
    start = work = 0
    for end, document in enumerate(documents, 1):
        work += factor * (len(document.raw) + _WORK_OF_ANY_ESSAY)
        if work >= _WORK_OF_A_SLICE or end == len(documents):
            yield slice(start, end), work
            start = end
            work = 0


def _predictions(batch: Sequence[_Slice]) -> list[Prediction]:
    """No language model's states outlast the request."""
    documents = [document for one in batch for document in one.documents]
    contexts = [context for one in batch for context in one.contexts]
    with own_store():
        return batch[0].predictor.predict(documents, contexts, batch[0].score_type)


class Batcher:
    """It belongs to one event loop."""

    def __init__(self) -> None:
        self._threads = self._idle = min(usable_cores(), _MOST_THREADS)
        self._pool = ThreadPoolExecutor(self._threads)
        # In the order of their turns.
        self._waiting: list[_Slice] = []
        # Of the slices that wait or are being scored.
        self._work = 0
        self._now = 0

    async def predict(
        self, predictor: Predictor, documents: Sequence[Document], contexts: Sequence[Context], score_type: str
    ) -> list[Prediction]:
        turn = self._now
        results = []
        for cut, work in _cuts(predictor, documents):
            turn += work
            done = asyncio.get_running_loop().create_future()
            new = _Slice(predictor, score_type, documents[cut], contexts[cut], work=work, turn=turn, done=done)
            insort(self._waiting, new, key=lambda one: one.turn)
            self._work += work
            results.append(done)
        self._dispatch()
        return list(chain.from_iterable(await asyncio.gather(*results)))

    def _dispatch(self) -> None:
        while self._idle and self._waiting:
            batch = self._next_batch()
            self._idle -= 1
            scoring = asyncio.get_running_loop().run_in_executor(self._pool, _predictions, batch)
            scoring.add_done_callback(partial(self._deliver, batch))

    def _next_batch(self) -> list[_Slice]:
        """What waits is shared among the threads, so that none runs short while another has much."""
        first = self._waiting.pop(0)
        self._now = max(self._now, first.turn - first.work)
        batch = [first]
        room = min(self._work // self._threads, _WORK_OF_A_SLICE) - first.work
        for one in list(self._waiting):
            if (one.predictor, one.score_type) == (first.predictor, first.score_type) and one.work <= room:
                self._waiting.remove(one)
                batch.append(one)
                room -= one.work
        return batch

    def _deliver(self, batch: Sequence[_Slice], scoring: "asyncio.Future[list[Prediction]]") -> None:
        self._idle += 1
        error = scoring.exception()
        predictions = iter([] if error else scoring.result())
        for one in batch:
            self._work -= one.work
            own = list(islice(predictions, len(one.documents)))
            if one.done.cancelled():
                continue
            if error:
                one.done.set_exception(error)
            else:
                one.done.set_result(own)
        self._dispatch()
