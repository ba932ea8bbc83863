"""The sentences that several essays of a class have in common, as they do when a template goes round."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nea_disco.text.document import Document
from nea_disco.text.tokenizer import words

# Writers come to the same shorter sentence by chance.
_FEWEST_WORDS = 6
# A sentence comes from the prompt if over half of its words lie in runs of this many that the prompt has too.
_RUN = 4


class SharedSentence(NamedTuple):
    """A sentence as its first writer has it, and the places among the texts of all who have it."""

    text: str
    essays: list[int]


def shared_sentences(texts: Sequence[str], prompts: Iterable[str] = (), fewest_essays: int = 3) -> list[SharedSentence]:
    """The most widely shared come first. Case and punctuation are ignored.

    Those that come from any of the `prompts` are left out. Give a source text as one of them too.
    """
    wordings: dict[tuple[str, ...], str] = {}
    holders: dict[tuple[str, ...], set[int]] = defaultdict(set)
    for essay, text in enumerate(texts):
        for paragraph in Document(text).sentence_texts():
            for sentence in paragraph:
                key = _words_of(sentence)
                wordings.setdefault(key, sentence)
                holders[key].add(essay)
    given = {run for prompt in set(prompts) for run in _runs(_words_of(Document(prompt).text))}
    shared = [
        SharedSentence(wordings[key], sorted(essays))
        for key, essays in holders.items()
        if len(essays) >= fewest_essays and len(key) >= _FEWEST_WORDS and not _is_given(key, given)
    ]
    return sorted(shared, key=lambda sentence: -len(sentence.essays))


def _words_of(text: str) -> tuple[str, ...]:
    return tuple(word.replace("'", "") for word in words(text.lower()) if word[-1].isalnum())


def _runs(text: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    return (text[start : start + _RUN] for start in range(len(text) - _RUN + 1))


def _is_given(sentence: tuple[str, ...], given: set[tuple[str, ...]]) -> bool:
    copied = {start + step for start, run in enumerate(_runs(sentence)) if run in given for step in range(_RUN)}
    return 2 * len(copied) > len(sentence)
