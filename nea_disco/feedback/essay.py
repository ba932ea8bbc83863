"""The feedback on one essay. The service gives these fields and the workspace stores them, so none may be renamed."""

import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np

from nea_disco.feedback import steps
from nea_disco.io.labels.scales import Scale
from nea_disco.scoring.flags.checks import OFF_TOPIC, SAFEGUARDING
from nea_disco.scoring.predictor import Prediction
from nea_disco.text.document import Document, Span

WORDING: dict[str, Any] = tomllib.loads(Path(__file__).with_name("wording.toml").read_text("utf-8"))
MOST_STEPS = 3
# With these flags the text cannot be judged at all, so a score or a word of praise would be false.
_NOT_JUDGED = {"short", "unknown-words", "not-english", "not-prose", "prompt-copy"}
# The tagger cannot read capitals, and a child who tells of harm needs a person, not advice on their writing.
_NO_ADVICE = {*_NOT_JUDGED, "all-capitals", SAFEGUARDING}
_QUOTED_CHARACTERS = 160
_PLACES = 1
_MOST_POINTS = 15


@dataclass(frozen=True)
class Trait:
    """`meanings` are those of its whole levels, from the lowest, if they are known."""

    trait: str
    title: str
    scale: Scale
    meanings: tuple[str, ...]

    @classmethod
    def of(cls, trait: str, scale: Scale, is_shipped: bool) -> "Trait":
        if is_shipped:
            return cls(
                trait,
                WORDING["traits"][trait],
                scale,
                tuple(WORDING["levels"].get(trait, WORDING["levels"]["language"])),
            )
        return cls(trait, trait[:1].upper() + trait[1:].replace("_", " "), scale, ())

    @property
    def points(self) -> list[float]:
        """Those of its scale, if they are few."""
        low = self.scale.low
        high = self.scale.high
        step = self.scale.step
        count = round((high - low) / step) + 1 if step else 0
        return [round(float(low + at * step), 9) for at in range(count * (count <= _MOST_POINTS))]

    def meaning(self, score: float) -> str:
        """Of the nearest whole level."""
        share = np.clip((score - self.scale.low) / (self.scale.high - self.scale.low), 0, 1)
        if self.meanings:
            return self.meanings[int(share * (len(self.meanings) - 1) + 0.5)]
        where = ("the lower part", "the middle", "the upper part")[min(int(3 * share), 2)]
        return f"This is in {where} of your teacher's scale."

    def shown(self, score: float) -> str:
        return self.scale.level(score) if self.scale.levels else f"{score:g}"


@dataclass(frozen=True)
class Score(Trait):
    """`score` is the grade: the scaled score at the nearest point of the scale.

    The range's `low` and `high`, if it has one, are at points of the scale too, and hold the grade between them.
    """

    raw: float
    score: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Part:
    """A stretch of a paragraph, with its `discourse_type` or "". `start` and `end` count characters of the raw text."""

    text: str
    discourse_type: str
    start: int
    end: int


@dataclass(frozen=True)
class Remark:
    """A strength or a step. It points at the text from `start` to `end`, unless it is about a missing part."""

    kind: str
    title: str
    advice: str
    quote: str = ""
    start: int | None = None
    end: int | None = None


@dataclass(frozen=True)
class Feedback:
    """`flags` has each flag's reason by its name, and `set_aside` names the parts of the file that were not read."""

    flags: dict[str, str]
    scores: list[Score]
    paragraphs: list[list[Part]]
    strength: Remark | None
    steps: list[Remark]
    words: int
    set_aside: list[str]

    def allowed_by_flags(self) -> "Feedback":
        """Without the scores and the advice that its flags rule out."""
        feedback = self
        if not _NOT_JUDGED.isdisjoint(self.flags):
            feedback = replace(feedback, scores=[])
        if not _NO_ADVICE.isdisjoint(self.flags):
            paragraphs = [[replace(part, discourse_type="") for part in paragraph] for paragraph in self.paragraphs]
            feedback = replace(feedback, paragraphs=paragraphs, strength=None, steps=[])
        return feedback

    @property
    def has_known_wording(self) -> bool:
        """Whether a page has words for all its flags, parts and steps. It lacks them only if it was damaged."""
        return (
            set(self.flags) <= {*WORDING["flags"], SAFEGUARDING}
            and all(part.discourse_type in WORDING["parts"] for part in self.outline)
            and all(step.kind in WORDING["steps"] for step in self.steps)
        )

    @property
    def needs_release(self) -> bool:
        """Whether a teacher must read the essay before its writer gets the page.

        A text that cannot be judged has no grade to hold, whatever its topic.
        """
        return SAFEGUARDING in self.flags or (OFF_TOPIC.name in self.flags and _NOT_JUDGED.isdisjoint(self.flags))

    @property
    def text(self) -> str:
        return "\n\n".join("".join(part.text for part in paragraph) for paragraph in self.paragraphs)

    @property
    def outline(self) -> list[Part]:
        """A part that runs over several paragraphs stands once."""
        parts = (part for paragraph in self.paragraphs for part in paragraph if part.discourse_type)
        return list({(part.start, part.end): part for part in reversed(list(parts))}.values())[::-1]


def feedback_of(traits: Iterable[Trait], scored: Prediction, tagged: Prediction) -> Feedback:
    """`tagged` is by the shipped tagger, on which the steps' precision was measured."""
    document = scored.document
    flags = {flag.name: flag.reason for flag in scored.flags}
    paragraphs = [list(_parts(one, tagged)) for one in document.paragraphs] if document.text else []
    found = steps.findings(tagged) if document.text else []
    strength = None
    best = steps.strongest(tagged, found)
    if best:
        name, praise = WORDING["parts"][best.discourse_type]
        quote = _quote(document, best.start, best.end)
        strength = Remark(best.discourse_type, title=name, advice=praise, quote=quote, start=best.start, end=best.end)
    return Feedback(
        flags=flags,
        scores=[_score(trait, scored) for trait in traits if not np.isnan(scored.scores[trait.trait])],
        paragraphs=paragraphs,
        strength=strength,
        steps=[_step(document, finding) for finding in found[:MOST_STEPS]],
        words=int(scored.measures.get("words", 0)),
        set_aside=list(dict.fromkeys(part for part, _ in document.set_aside)),
    ).allowed_by_flags()


def _step(document: Document, finding: steps.Finding) -> Remark:
    said = WORDING["steps"][finding.kind]
    kind, _, start, end = finding
    place = (_quote(document, start, end), start, end) if end else ("", None, None)
    return Remark(kind, said["title"], said["advice"], *place)


def _quote(document: Document, start: int, end: int) -> str:
    text = document.text[slice(*document.clean_span(start, end))]
    return shorten(text, _QUOTED_CHARACTERS, placeholder="…").removeprefix("…") or f"{text[:_QUOTED_CHARACTERS]}…"


def _parts(paragraph: Span, tagged: Prediction) -> Iterator[Part]:
    """Joined, they give the paragraph. Those of an element have the whole element's offsets."""
    document = paragraph.document
    cuts = {paragraph.clean_start, paragraph.clean_end}
    places = {
        one: document.clean_span(one.start, one.end)
        for one in tagged.elements
        if one.start < paragraph.end and paragraph.start < one.end
    }
    cuts |= {place for span in places.values() for place in span if paragraph.clean_start < place < paragraph.clean_end}
    for first, last in pairwise(sorted(cuts)):
        text = document.text[first:last]
        holder = next((one for one, (a, b) in places.items() if a <= first < b), None)
        if holder:
            yield Part(text, holder.discourse_type, holder.start, holder.end)
        else:
            start = document.origin(first)[0]
            yield Part(text, "", start, document.origin(first + len(text.rstrip()) - 1)[1] if text.strip() else start)


def _score(trait: Trait, scored: Prediction) -> Score:
    """A scale without steps is given some tens of points."""
    raw = scored.scores[trait.trait]
    scale = trait.scale
    places = 9 if scale.step else _PLACES - int(np.floor(np.log10(scale.high - scale.low)))
    scaled = scored.scaled[trait.trait]
    range_low, range_high = scored.ranges[trait.trait]
    unrounded = np.array([scaled, np.minimum(range_low, scaled), np.maximum(range_high, scaled)])
    score, *ends = scale.rounded(unrounded).round(places).tolist()
    low, high = (None if np.isnan(end) else end for end in ends)
    return Score(trait.trait, trait.title, scale, trait.meanings, raw, score, low, high)
