"""A button that is pressed twice does its work once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Lock

from cachetools import LRUCache

_REMEMBERED = 1000


@dataclass
class _Work:
    lock: Lock = field(default_factory=Lock)
    address: str | None = None


class Once:
    def __init__(self) -> None:
        self._lock = Lock()
        self._known = LRUCache[Hashable, _Work](_REMEMBERED)

    def do(self, key: Hashable, work: Callable[[], str]) -> str:
        """The address that the work leads to. A second request waits for the first, and gets the same address."""
        with self._lock:
            known = self._known.setdefault(key, _Work())
        with known.lock:
            known.address = known.address or work()
            return known.address
