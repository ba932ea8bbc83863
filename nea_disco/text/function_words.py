"""English's function words by class, and the classes that cannot follow each other. Saved scorers read the list."""

from collections.abc import Iterable
from enum import IntEnum

import numpy as np

from nea_disco.text.tokenizer import words


class WordClass(IntEnum):
    CONTENT = 0
    MARK = 1
    ARTICLE = 2
    PREPOSITION = 3
    SUBJECT = 4
    AUXILIARY = 5
    MODAL = 6
    CONJUNCTION = 7
    OTHER = 8


_LISTS = {
    WordClass.MARK: ". , ! ? ; :",
    WordClass.ARTICLE: "the a an my your their our its every",
    WordClass.PREPOSITION: "of with from at for in to into by on",
    WordClass.SUBJECT: "i we they he she",
    WordClass.AUXILIARY: "is are was were has am",
    WordClass.MODAL: "would could should will can might must don't doesn't didn't can't won't",
    WordClass.CONJUNCTION: "and but or because if",
    WordClass.OTHER: """
        about above after again against all also although always another any anyone anything around as away back be
        been before being below between both cannot did do does doing done down during each either else enough even
        ever everyone everything few get go had have having her here herself him himself his how however it itself
        just least less made make many may me more most much myself neither never no nor not nothing now off often once
        one only other others out over own same since so some someone something sometimes still such than that them
        themselves then there these this those though through too under until up us very well what when where whether
        which while who whole whom whose why within without yet you yourself dont cant""",
}
_CLASSES = {word: kind for kind, text in _LISTS.items() for word in words(text)}

# By the first word's class, and the second's.
UNGRAMMATICAL = np.zeros((len(WordClass), len(WordClass)), bool)
UNGRAMMATICAL[WordClass.ARTICLE, WordClass.MARK : WordClass.OTHER] = True
UNGRAMMATICAL[WordClass.PREPOSITION, [WordClass.SUBJECT, WordClass.AUXILIARY, WordClass.MODAL]] = True
UNGRAMMATICAL[WordClass.SUBJECT, [WordClass.MARK, WordClass.ARTICLE, WordClass.PREPOSITION, WordClass.SUBJECT]] = True
UNGRAMMATICAL[WordClass.MODAL, [WordClass.PREPOSITION, WordClass.AUXILIARY, WordClass.MODAL]] = True
UNGRAMMATICAL[WordClass.AUXILIARY, [WordClass.AUXILIARY, WordClass.MODAL]] = True
UNGRAMMATICAL[WordClass.CONJUNCTION, WordClass.CONJUNCTION] = True


def word_classes(lower_case: Iterable[str]) -> np.ndarray:
    return np.array([_CLASSES.get(word, WordClass.CONTENT) for word in lower_case], np.int8)
