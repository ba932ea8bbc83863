"""A fault that was found in an essay, and the essay as those who look for faults see it."""

import re
from bisect import bisect
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from nea_disco.scoring.predictor import Prediction
from nea_disco.text.document import Document, Span
from nea_disco.text.elements import POSITION
from nea_disco.text.function_words import WordClass, word_classes
from nea_disco.text.layout import FINISHED
from nea_disco.text.stems import stem

# Whether a step is about its passage itself, or about something that is missing before or after it.
Side = Literal["at", "before", "after"]

_LONGEST_HEADING = 20
_SURE_OF_POSITION = 0.6
# In characters.
_MOST_WIDENING = 150
_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)?")


class Finding(NamedTuple):
    """`related` is another passage that the advice may quote, and `variant` names a wording of the advice."""

    kind: str
    sureness: float
    passage: Span
    side: Side = "at"
    related: Span | None = None
    variant: str = ""


class TaggedPart(NamedTuple):
    """`chances` are of its being of each type, and `ratings` of each effectiveness. `paragraph` is where it starts."""

    discourse_type: str
    span: Span
    chances: dict[str, float]
    ratings: tuple[float, ...]
    paragraph: int

    @property
    def sureness(self) -> float:
        return self.chances[self.discourse_type]


@dataclass(frozen=True)
class TaggedEssay:
    """From the tagger's prediction for an essay that has some text."""

    tagged: Prediction
    prompt: str = ""

    @property
    def document(self) -> Document:
        return self.tagged.document

    @cached_property
    def paragraphs(self) -> list[Span]:
        """Without any title, heading, greeting or signature, unless there is nothing else."""
        paragraphs = self.document.paragraphs
        return [paragraph for paragraph in paragraphs if _is_prose(paragraph)] or paragraphs

    @cached_property
    def parts(self) -> list[TaggedPart]:
        starts = [paragraph.clean_start for paragraph in self.paragraphs]
        parts = []
        for element, chances in zip(self.tagged.elements, self.tagged.type_chances, strict=True):
            span = Span(self.document, *self.document.clean_span(element.start, element.end))
            paragraph = max(bisect(starts, span.clean_start) - 1, 0)
            if span.text:
                parts.append(TaggedPart(element.discourse_type, span, chances, element.probabilities, paragraph))
        return parts

    def parts_of(self, *types: str) -> list[TaggedPart]:
        return [part for part in self.parts if part.discourse_type in types]

    @property
    def position(self) -> Span | None:
        """Where the writer says what they think, if the tagger is sure of that."""
        return next((part.span for part in self.parts_of(POSITION) if part.sureness > _SURE_OF_POSITION), None)

    def whole_sentences(self, span: Span) -> Span:
        """Widened to the ends of its first and last sentences, unless they run on and on."""
        near = (paragraph for paragraph in self.paragraphs if overlap(paragraph, span))
        sentences = [sentence for paragraph in near for sentence in paragraph.sentences if overlap(sentence, span)]
        start = min([span.clean_start, *(sentence.clean_start for sentence in sentences)])
        end = max([span.clean_end, *(sentence.clean_end for sentence in sentences)])
        return Span(self.document, start, end) if end - start <= len(span.text) + _MOST_WIDENING else span

    def text_without(self, span: Span) -> str:
        return self.document.text[: span.clean_start] + self.document.text[span.clean_end :]


def word_count(text: str) -> int:
    return len(_WORD.findall(text))


def content_stems(text: str) -> set[str]:
    """The stems of its words, but for function words."""
    words = _WORD.findall(text.lower())
    return {stem(word) for word, kind in zip(words, word_classes(words), strict=True) if kind == WordClass.CONTENT}


def overlap(one: Span, other: Span) -> bool:
    return one.clean_start < other.clean_end and other.clean_start < one.clean_end


def _is_prose(paragraph: Span) -> bool:
    words = paragraph.text.split()
    if len(words) > _LONGEST_HEADING or len(paragraph.sentences) > 1:
        return True
    is_in_title_case = 2 * sum(word[0].isupper() for word in words[1:]) >= len(words)
    is_opening_question = paragraph.clean_start == 0 and paragraph.text.endswith("?")
    return bool(FINISHED.search(paragraph.text)) and not is_in_title_case and not is_opening_question
