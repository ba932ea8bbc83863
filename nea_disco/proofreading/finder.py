"""From essays to their mistakes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, filterfalse, pairwise

from nea_disco.config import cores_to_use
from nea_disco.proofreading.mistake import Mistake
from nea_disco.proofreading.rules import broken_rules
from nea_disco.proofreading.sentence import Correction, Sentence, capitalised, sentences_of
from nea_disco.proofreading.spelling import missing_capitals, misspellings
from nea_disco.text.document import Document

# From a sentence's words to their corrections, the surest first.
Grammar = Callable[[Sequence[str]], Iterable[Correction]]

# Each thread needs some tens of megabytes for the language model.
_MOST_THREADS = 8
_MOST_REPEATS = 2


@dataclass(frozen=True)
class MistakeFinder:
    """With no `grammar`, it has only its lists and rules."""

    grammar: Grammar | None = None

    def find(self, documents: Sequence[Document]) -> list[list[Mistake]]:
        """Each essay's mistakes, in order. They never overlap, and do not depend on the other essays."""
        with ThreadPoolExecutor(min(cores_to_use(), _MOST_THREADS) if self.grammar else 1) as pool:
            return list(pool.map(lambda document: list(self._mistakes(document)), documents))

    def _mistakes(self, document: Document) -> Iterator[Mistake]:
        sentences = sentences_of(document)
        usage = Counter(word.text for sentence in sentences for word in sentence[1:])
        earlier: list[str] = []
        for sentence in filterfalse(_is_doubled, sentences):
            words = [word.text for word in sentence]
            corrections = sure_corrections(words, earlier, usage)
            if self.grammar:
                corrections = _disjoint(chain(corrections, self.grammar(respelt(words, corrections))))
            for correction in corrections:
                if not any(word.is_quoted for word in sentence[correction.first : correction.stop]):
                    yield _placed(correction, sentence, document)
            earlier = words


def sure_corrections(words: Sequence[str], earlier: Sequence[str], usage: Counter[str]) -> list[Correction]:
    """Those of the lists and rules. A first word that is mended in another way gets its capital too."""
    capitals = list(missing_capitals(words, earlier))
    corrections = _disjoint(chain(broken_rules(words), misspellings(words, usage), capitals))
    if capitals and capitals[0].first == 0:
        corrections[0] = corrections[0]._replace(suggestion=capitalised(corrections[0].suggestion))
    return corrections


def respelt(words: Sequence[str], corrections: Iterable[Correction]) -> list[str]:
    """With each correction of one word made, so that a misspelling does not make its neighbours look wrong."""
    mended = list(words)
    for first, stop, _, suggestion in corrections:
        if suggestion and stop == first + 1:
            mended[first] = suggestion
    return mended


def _is_doubled(sentence: Sentence) -> bool:
    """Whether word after word stands twice. That is a fault of copying, and no mistake of the writer's."""
    repeats = sum(one.text == other.text for one, other in pairwise(sentence) if one.text.isalpha())
    return repeats > _MOST_REPEATS


def _disjoint(corrections: Iterable[Correction]) -> list[Correction]:
    """In the order of their words. Of two that overlap, the one that was given first is kept."""
    kept = []
    taken = set[int]()
    for correction in corrections:
        places = range(correction.first, correction.stop)
        if taken.isdisjoint(places):
            taken.update(places)
            kept.append(correction)
    return sorted(kept)


def _placed(correction: Correction, sentence: Sentence, document: Document) -> Mistake:
    start, _ = document.origin(sentence[correction.first].start)
    _, end = document.origin(sentence[correction.stop - 1].end - 1)
    return Mistake(start, end, document.raw[start:end], correction.kind, correction.suggestion)
