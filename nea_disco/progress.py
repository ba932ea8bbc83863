"""Progress bars and notes, both on standard error."""

import logging
import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

log = logging.getLogger("nea_disco")


def printable(text: str) -> str:
    """A file's own control characters must reach neither the terminal nor a plot."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def progress(items: Iterable[T], label: str, total: int | None = None, unit: str = "batch") -> Iterable[T]:
    """The items, under a bar that shows once the work proves long. In a log file it is redrawn seldom."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    delay, interval = (1, 0.2) if on_terminal else (10, 30)
    return tqdm(items, label, total, leave=False, unit=unit, delay=delay, mininterval=interval, maxinterval=interval)
