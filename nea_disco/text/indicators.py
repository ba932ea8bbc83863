"""Discourse indicators: reading a list of them, and finding them among tokens."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from nea_disco.errors import InputError
from nea_disco.text.cleaning import clean
from nea_disco.text.tokenizer import words

Phrase = tuple[str, ...]


class Indicators:
    """Phrases, as lower-case tokens, and the sense of each."""

    def __init__(self, senses: Mapping[Phrase, str]) -> None:
        self.senses = dict(senses)
        self.openers: dict[str, list[Phrase]] = {}
        for phrase in sorted(senses, key=len, reverse=True):
            self.openers.setdefault(phrase[0], []).append(phrase)

    def find(self, tokens: Sequence[str]) -> Iterator[tuple[int, Phrase]]:
        """The start and phrase of each indicator among lower-case tokens: left to right, longest first, no overlap."""
        free = 0
        for start in [number for number, token in enumerate(tokens) if token in self.openers]:
            if start >= free:
                for phrase in self.openers[tokens[start]]:
                    if tuple(tokens[start : start + len(phrase)]) == phrase:
                        free = start + len(phrase)
                        yield start, phrase
                        break


def parse_indicators(lines: Iterable[str], source: object) -> Indicators:
    """One indicator a line. A line `[sense]` names the sense of those below; without it each is its own sense."""
    senses: dict[Phrase, str] = {}
    sense = ""
    for line in map(clean, lines):
        if line.startswith("[") and line.endswith("]"):
            sense = line[1:-1]
        elif line and not line.startswith("#"):
            senses.setdefault(tuple(words(line.lower())), sense or line.lower())
    senses.pop(("and",), None)
    if not senses:
        raise InputError(f"{source}: no indicators found. Write one word or phrase a line.")
    return Indicators(senses)


@cache
def built_in_indicators() -> Indicators:
    path = Path(__file__).with_name("indicators.txt")
    return parse_indicators(path.read_text("utf-8").splitlines(), path)
