"""The feedback on one essay. The service gives these fields and the workspace stores them, so none may be renamed."""

import tomllib
from bisect import bisect
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np

from nea_disco.feedback.settings import Settings, Task
from nea_disco.feedback.steps import ONLY_TO_ARGUE
from nea_disco.feedback.steps.finding import Side
from nea_disco.io.labels.scales import Scale
from nea_disco.proofreading.mistake import Mistake
from nea_disco.scoring.flags.checks import FORMULAIC, NOT_ARGUMENT, OFF_TOPIC, SAFEGUARDING
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.elements import ARGUMENT_STRENGTH

WORDING: dict[str, Any] = tomllib.loads(Path(__file__).with_name("wording.toml").read_text("utf-8"))
MOST_STEPS = 3
# With these flags the text cannot be judged at all, so a score or a word of praise would be false.
_NOT_JUDGED = {"short", "unknown-words", "not-english", "not-prose", "prompt-copy"}
# The tagger cannot read capitals, and a child who tells of harm needs a person, not advice on their writing.
_NO_ADVICE = {*_NOT_JUDGED, "all-capitals", SAFEGUARDING}
# A few words can still be proofread.
_NO_MARKS = {*_NOT_JUDGED, SAFEGUARDING} - {"short"}
_NOT_ARGUMENT = NOT_ARGUMENT.name
# With these flags a grade may be far too high, so it waits for the teacher.
_GRADES_WAIT = {OFF_TOPIC.name, FORMULAIC}
_ARGUMENT_TRAITS = {"holistic", ARGUMENT_STRENGTH}
_TOLERANCE = 1e-6
_MOST_POINTS = 15

# The start and end of a passage in the `Feedback.text`.
Place = tuple[int, int]


@dataclass(frozen=True)
class Trait:
    """`meanings` are known only for a shipped scorer. They are evenly spaced, from the lowest score to the highest.

    `level_words` are the teacher's own for each of its `levels`, and come before the meanings.
    """

    trait: str
    title: str
    scale: Scale
    meanings: tuple[str, ...]
    level_words: tuple[str, ...] = field(default=(), kw_only=True)

    @classmethod
    def of(cls, trait: str, scale: Scale, is_shipped: bool) -> "Trait":
        if is_shipped:
            return cls(trait, WORDING["traits"][trait], scale, tuple(WORDING["levels"][trait]))
        return cls(trait, trait[:1].upper() + trait[1:].replace("_", " "), scale, ())

    @property
    def points(self) -> list[float]:
        """Those of its scale, if they are few."""
        low = self.scale.low
        high = self.scale.high
        step = self.scale.step
        count = round((high - low) / step) + 1 if step else 0
        return [round(float(low + at * step), 9) for at in range(count * (count <= _MOST_POINTS))]

    @property
    def levels(self) -> list[float]:
        """The scores that a rubric would describe: the scale's whole numbers, or else its points, if they are few."""
        low = self.scale.low
        high = self.scale.high
        is_whole = low == int(low) and high == int(high) and self.scale.step <= 1 < high - low < _MOST_POINTS
        return [float(level) for level in range(int(low), int(high) + 1)] if is_whole else self.points

    @property
    def rates_an_argument(self) -> bool:
        """Whether it is a shipped scorer's grade of an argument, which means nothing for other writing."""
        return bool(self.meanings) and self.trait in _ARGUMENT_TRAITS

    def under(self, settings: Settings) -> Self:
        """With the teacher's words for its levels."""
        return replace(self, level_words=settings.level_words.get(self.trait, ()))

    def meaning(self, score: float) -> str:
        """That of the highest level which the score has reached."""
        score = float(np.clip(score, self.scale.low, self.scale.high))
        ours = np.linspace(self.scale.low, self.scale.high, len(self.meanings)).tolist()
        for levels, descriptions in ((self.levels, self.level_words), (ours, self.meanings)):
            at = bisect(levels, score + _TOLERANCE) - 1
            if 0 <= at < len(descriptions) and descriptions[at]:
                is_between = self.scale.step and score > levels[at] + _TOLERANCE
                return f"{descriptions[at]} {WORDING['between_levels']}" if is_between else descriptions[at]
        share = (score - self.scale.low) / (self.scale.high - self.scale.low)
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
    """A strength or a step. It quotes the passage from `start` to `end` of the raw text.

    What is missing would go on that `side` of the passage. `place` is the same passage in the `Feedback.text`.
    Remarks that an early release stored have no `place`, and those about a missing part have no passage.
    """

    kind: str
    title: str
    advice: str
    quote: str = ""
    start: int | None = None
    end: int | None = None
    side: Side = "at"
    place: Place | None = None


@dataclass(frozen=True)
class Mark(Mistake):
    """A mistake, with its `place` in the `Feedback.text`."""

    place: Place


@dataclass(frozen=True)
class Feedback:
    """`flags` has each flag's reason by its name, and `set_aside` names the parts of the file that were not read.

    The `steps` are those that the writer is given for their `task`. They are chosen from `all_steps`.
    Only a `formulaic` essay has `stock_sentences`, which are for the teacher.
    The `reading_notes` say in sentences what was set aside or is in doubt. Early workspaces stored none.
    """

    flags: dict[str, str]
    scores: list[Score]
    paragraphs: list[list[Part]]
    strength: Remark | None
    steps: list[Remark]
    words: int
    set_aside: list[str]
    task: Task = Task.ARGUE
    all_steps: list[Remark] = field(default_factory=list)
    mistakes: list[Mark] = field(default_factory=list)
    stock_sentences: list[str] = field(default_factory=list)
    reading_notes: list[str] = field(default_factory=list)

    def under(self, settings: Settings, prompt: str) -> "Feedback":
        """As these settings and its flags allow. A step that they rule out gives its place to the next.

        What they rule out is gone from the result. To be free to change them later, keep the whole feedback.
        """
        task = settings.task_for(prompt)
        ruled_out = {*settings.switched_off, *(() if task == Task.ARGUE else ONLY_TO_ARGUE)}
        all_steps = self.all_steps or self.steps
        first_of_kind: dict[str, Remark] = {}
        for step in all_steps:
            if step.kind not in ruled_out:
                first_of_kind.setdefault(step.kind, step)
        # A story is no cause for a warning when a story was asked for.
        expected = _NOT_ARGUMENT if task == Task.OTHER else None
        return replace(
            self,
            flags={name: reason for name, reason in self.flags.items() if name != expected},
            scores=[score.under(settings) for score in self.scores],
            steps=list(first_of_kind.values())[:MOST_STEPS],
            task=task,
            all_steps=all_steps,
        )._allowed_by_flags()

    def _allowed_by_flags(self) -> "Feedback":
        """Without the scores and the advice that its flags or its task rule out."""
        feedback = self
        if not _NOT_JUDGED.isdisjoint(self.flags):
            feedback = replace(feedback, scores=[])
        if not self.is_argument:
            feedback = replace(feedback, scores=[score for score in feedback.scores if not score.rates_an_argument])
        if not _NO_MARKS.isdisjoint(self.flags):
            feedback = replace(feedback, mistakes=[])
        if FORMULAIC in self.flags:
            feedback = replace(feedback, strength=None)
        if not self.is_argument or not _NO_ADVICE.isdisjoint(self.flags):
            paragraphs = [[replace(part, discourse_type="") for part in paragraph] for paragraph in self.paragraphs]
            feedback = replace(feedback, paragraphs=paragraphs, strength=None, steps=[], all_steps=[])
        return feedback

    @property
    def is_judged(self) -> bool:
        """Whether it has a text that the computer can judge."""
        return bool(self.paragraphs) and _NOT_JUDGED.isdisjoint(self.flags)

    @property
    def is_argument(self) -> bool:
        """Whether it makes a point and supports it, as an essay that argues or explains does."""
        return self.task != Task.OTHER and _NOT_ARGUMENT not in self.flags

    @property
    def has_known_wording(self) -> bool:
        """Whether a page has words for all its flags, parts and steps. It lacks them only if it was damaged."""
        return (
            set(self.flags) <= {*WORDING["flags"], SAFEGUARDING}
            and all(part.discourse_type in WORDING["parts"] for part in self.outline)
            and all(step.kind in WORDING["steps"] for step in [*self.steps, *self.all_steps])
        )

    @property
    def do_grades_wait(self) -> bool:
        """Whether its grades wait for the teacher. A text that cannot be judged has no grade to hold."""
        return not _GRADES_WAIT.isdisjoint(self.flags) and _NOT_JUDGED.isdisjoint(self.flags)

    @property
    def needs_release(self) -> bool:
        """Whether a teacher must read the essay before its writer gets the page."""
        return SAFEGUARDING in self.flags or self.do_grades_wait

    @property
    def text(self) -> str:
        return PARAGRAPH_BREAK.join("".join(part.text for part in paragraph) for paragraph in self.paragraphs)

    @property
    def placed_paragraphs(self) -> list[list[tuple[Part, Place]]]:
        """Each paragraph's parts, with where each stands in the `text`."""
        paragraphs = []
        start = 0
        for paragraph in self.paragraphs:
            placed = []
            for part in paragraph:
                end = start + len(part.text)
                placed.append((part, (start, end)))
                start = end
            paragraphs.append(placed)
            start += len(PARAGRAPH_BREAK)
        return paragraphs

    def place_of(self, step: Remark) -> Place | None:
        """Where its passage stands in the `text`. A step that was stored without a `place` gets that of its parts."""
        if step.place or step.start is None or step.end is None:
            return step.place
        parts = chain.from_iterable(self.placed_paragraphs)
        places = [place for part, place in parts if part.start < step.end and step.start < part.end]
        return (places[0][0], places[-1][1]) if places else None

    @property
    def outline(self) -> list[Part]:
        """A part that runs over several paragraphs stands once."""
        parts = (part for paragraph in self.paragraphs for part in paragraph if part.discourse_type)
        return list({(part.start, part.end): part for part in reversed(list(parts))}.values())[::-1]
