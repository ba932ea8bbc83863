"""A second process, in which libraries read users' files under limits on memory and time.

A file of a few hundred bytes can make a library ask for gigabytes, loop for ever or abort. Here that ends only the
worker, and the caller gets an error that names the file. A worker is kept for the next file.
"""

import atexit
import faulthandler
import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, LifoQueue
from threading import Event, Thread
from typing import Any, TypeVar

import psutil

from nea_disco.errors import InputError, on_command_line
from nea_disco.io import limits
from nea_disco.io.sources import Source
from nea_disco.progress import log

T = TypeVar("T")

_SECONDS_BETWEEN_LOOKS = 0.02
# Each answer is one of these, with a value.
_ITEM, _WARNING, _ERROR, _END = range(4)


def confined(read: Callable[[Source], Iterator[T]], source: Source, largest: int = 0) -> Iterator[T]:
    """What `read`, which is pickled, yields of the source. `largest` is as for `Source.portable`."""
    portable = source.portable(largest)
    most_bytes = limits.WORKER_BYTES + limits.WORKER_BYTES_PER_BYTE * source.size
    most_seconds = limits.WORKER_SECONDS + source.size / limits.WORKER_BYTES_PER_SECOND
    worker = _Worker.idle_or_new()
    try:
        with worker.memory_capped(most_bytes):
            worker.send((read, portable, most_seconds, on_command_line.get()))
            kind, value = worker.receive()
            while kind in (_ITEM, _WARNING):
                if kind == _ITEM:
                    yield value
                else:
                    log.warning(value)
                kind, value = worker.receive()
    except (EOFError, OSError, pickle.UnpicklingError, psutil.NoSuchProcess):
        worker.end()
        raise InputError(
            f"{source.name}: reading it takes more than the limit of {most_bytes // 10**6:,} MB of memory or "
            f"{most_seconds:,.0f} seconds for a file of its size. Copy what you need of it into a new file."
        ) from None
    except BaseException:
        worker.end()
        raise
    worker.keep()
    if kind == _ERROR:
        raise value
    source.encodings.guessed.update(value)


class _Worker:
    def __init__(self) -> None:
        # It finds the packages that we found, and none in the current folder.
        settings = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | settings,
        )
        # On Windows the child only launches the interpreter, so the interpreter sends its own process id.
        self._interpreter = psutil.Process(self.receive())

    @classmethod
    def idle_or_new(cls) -> "_Worker":
        with suppress(Empty):
            while not (worker := _idle().get_nowait())._is_alive():
                worker.end()
            return worker
        return cls()

    def _is_alive(self) -> bool:
        return self._child.poll() is None

    def send(self, job: object) -> None:
        assert self._child.stdin
        pickle.dump(job, self._child.stdin)
        self._child.stdin.flush()

    def receive(self) -> Any:
        assert self._child.stdout
        return pickle.load(self._child.stdout)

    @contextmanager
    def memory_capped(self, most_bytes: int) -> Iterator[None]:
        """It is watched from outside, since only Linux enforces a process's own limit."""
        cap = self._interpreter.memory_info().rss + most_bytes
        is_done = Event()

        def watch() -> None:
            with suppress(psutil.NoSuchProcess):
                while not is_done.wait(_SECONDS_BETWEEN_LOOKS):
                    if self._interpreter.memory_info().rss > cap:
                        self._interpreter.kill()

        Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            is_done.set()

    def keep(self) -> None:
        _idle().put(self)

    def end(self) -> None:
        with suppress(psutil.NoSuchProcess, OSError), self._child:
            self._interpreter.kill()


_idle_by_process: dict[int, LifoQueue[_Worker]] = {}


def _idle() -> LifoQueue[_Worker]:
    """A process that was forked must not talk to its parent's workers."""
    return _idle_by_process.setdefault(os.getpid(), LifoQueue())


@atexit.register
def _end_idle_workers() -> None:
    while not _idle().empty():
        _idle().get().end()


def _answers(read: Callable[[Source], Iterator[object]], source: Source, seconds: float) -> Iterator[object]:
    """The clock runs only while an item is being made, and needs no help from a library that is stuck."""
    items = read(source)
    while True:
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            answer = _ITEM, next(items)
        except StopIteration:
            answer = _END, source.encodings.guessed
        except MemoryError:
            sys.exit(1)
        except Exception as error:
            answer = _ERROR, error
        faulthandler.cancel_dump_traceback_later()
        yield answer
        if answer[0] != _ITEM:
            return


def _serve() -> None:
    """Until the parent closes our input, as it does however it ends."""
    # What a library prints must not be taken for an answer.
    with os.fdopen(0, "rb") as jobs, os.fdopen(os.dup(1), "wb") as pipe:
        os.dup2(2, 1)

        def send(answer: object) -> None:
            pickle.dump(answer, pipe)
            pipe.flush()

        def pass_on(record: logging.LogRecord) -> bool:
            send((_WARNING, record.msg))
            return False

        log.addFilter(pass_on)
        send(os.getpid())
        while jobs.peek(1):
            read, source, seconds, is_on_command_line = pickle.load(jobs)
            on_command_line.set(is_on_command_line)
            for answer in _answers(read, source, seconds):
                send(answer)


if __name__ == "__main__":
    _serve()
