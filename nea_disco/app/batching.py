"""Requests that wait together are scored together, since much of a call's cost is the same for any number."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice

from nea_disco.config import usable_cores
from nea_disco.features.language_model.store import own_store
from nea_disco.scoring.predictor import Context, Prediction, Predictor
from nea_disco.text.document import Document

_BATCH = 64
_MOST_THREADS = 4


@dataclass(frozen=True, eq=False)
class _Job:
    model: Predictor
    score_type: str
    documents: Sequence[Document]
    contexts: Sequence[Context]
    done: "asyncio.Future[list[Prediction]]"


def _predictions(
    model: Predictor, documents: Sequence[Document], contexts: Sequence[Context], score_type: str
) -> list[Prediction]:
    """No language model's states outlast the request."""
    with own_store():
        return model.predict(documents, contexts, score_type)


class Batcher:
    """It belongs to one event loop."""

    def __init__(self) -> None:
        self._threads = self._idle = min(usable_cores(), _MOST_THREADS)
        # Those that wait, or are being scored.
        self._essays = 0
        self._pool = ThreadPoolExecutor(self._idle)
        self._waiting = deque[_Job]()

    async def predict(
        self, model: Predictor, documents: Sequence[Document], contexts: Sequence[Context], score_type: str
    ) -> list[Prediction]:
        job = _Job(model, score_type, documents, contexts, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        self._essays += len(documents)
        self._dispatch()
        return await job.done

    def _dispatch(self) -> None:
        while self._idle and self._waiting:
            first = self._waiting.popleft()
            jobs = [first]
            # The essays that wait are shared among the threads, so that none runs short while another has many.
            size = len(first.documents)
            most = min(-(-self._essays // self._threads), _BATCH)
            for job in list(self._waiting):
                is_alike = (job.model, job.score_type) == (first.model, first.score_type)
                if is_alike and size + len(job.documents) <= most:
                    self._waiting.remove(job)
                    jobs.append(job)
                    size += len(job.documents)
            documents, contexts = (
                [one for job in jobs for one in getattr(job, name)] for name in ("documents", "contexts")
            )
            self._idle -= 1
            work = asyncio.get_running_loop().run_in_executor(
                self._pool, _predictions, first.model, documents, contexts, first.score_type
            )
            work.add_done_callback(partial(self._deliver, jobs))

    def _deliver(self, jobs: Sequence[_Job], work: "asyncio.Future[list[Prediction]]") -> None:
        self._idle += 1
        error = work.exception()
        predictions = iter([] if error else work.result())
        for job in jobs:
            self._essays -= len(job.documents)
            own = list(islice(predictions, len(job.documents)))
            if not job.done.cancelled():
                job.done.set_exception(error) if error else job.done.set_result(own)
        self._dispatch()
