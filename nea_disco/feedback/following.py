"""Whether a later draft has dealt with a step, by what happened at the step's own passage."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, takewhile
from typing import Literal

import numpy as np

from nea_disco.feedback.diff import Change, Stretch
from nea_disco.feedback.essay import Feedback, Place, Remark
from nea_disco.feedback.steps import OFF_THE_SUBJECT, cues
from nea_disco.feedback.steps.argument import MISSING
from nea_disco.feedback.steps.finding import content_stems, word_count
from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.elements import CONCLUDING_STATEMENT, COUNTERCLAIM, REBUTTAL
from nea_disco.text.sentences import sentences

# A step was "tried" if its passage has changed, but nothing shows that the fault is mended.
Outcome = Literal["done", "tried", "removed", "open"]

_FEWEST_NEW_WORDS = 4
_FEWEST_NEW_STEMS = 2
_STEMS_OF_EXAMPLE = 3
_STEMS_OF_DETAIL = 6
# A passage of which less than this share is left was taken out.
_LEAST_LEFT = 0.4
# A sentence that shares more of its stems with an earlier one is that sentence, moved or touched up.
_SAME_SENTENCE = 0.7
_MOST_SENTENCES = 300


@dataclass(frozen=True)
class Revision:
    """Two drafts, and the `stretches` that lead from the first to the second."""

    before: Feedback
    after: Feedback
    stretches: Sequence[Stretch]

    def outcome_of(self, step: Remark) -> Outcome:
        """`step` is one of the first draft's."""
        place = self.before.place_of(step)
        if step.kind in MISSING:
            return self._of_missing_part(step.kind, place)
        if place is None:
            return "open"
        if step.kind == "misplaced-paragraph":
            return self._of_move(step, place)
        if step.kind == "long-paragraph":
            return self._of_break(place)
        if step.kind in (*OFF_THE_SUBJECT, "repeated-point"):
            return self._of_unwanted_passage(step, place)
        return self._of_addition(step, place)

    def is_same_step(self, earlier: Remark, later: Remark) -> bool:
        """Whether a step of the second draft asks the same of the same passage as one of the first."""
        old = self.before.place_of(earlier)
        new = self.after.place_of(later)
        if earlier.kind != later.kind or old is None or new is None:
            return False
        return _overlap(self._reach(old), new)

    def _of_missing_part(self, kind: str, place: Place | None) -> Outcome:
        """The part must be in new words, since the tagger may also change its mind about old ones."""
        whole = (0, len(self.after.text))
        is_signalled = MISSING[kind] == COUNTERCLAIM and cues.OTHER_SIDE.search(self._added_text(whole))
        if is_signalled or self._has_new_part(MISSING[kind], whole):
            return "done"
        is_found_again = any(step.kind == kind for step in self.after.all_steps)
        has_written_there = place and _says_something(self._added_text(self._gap(place)))
        return "tried" if has_written_there and not is_found_again else "open"

    def _of_addition(self, step: Remark, place: Place) -> Outcome:
        """For a step that asks for more to be written in a passage or after it."""
        reach = self._reach(place, with_next_paragraph=step.kind in ("unsupported-claim", "unanswered-counterclaim"))
        added = self._added_text(reach)
        if not word_count(added):
            return "open" if self._is_still_there(place) else "removed"
        if step.kind == "unanswered-counterclaim":
            is_done = self._has_new_part(REBUTTAL, reach) or (_says_something(added) and cues.ANSWER.search(added))
        elif step.kind == "unexplained-evidence":
            is_done = _says_something(added) and cues.EXPLANATION.search(added)
        else:
            is_done = self._has_new_detail(reach)
        return "done" if is_done and not self._is_off_the_subject(reach) else "tried"

    def _has_new_detail(self, place: Place) -> bool:
        """A number, a name or an event needs few words that are new to the essay. Other details need more."""
        known = content_stems(self.before.text)
        stems = content_stems(self._added_text(place)) - content_stems(cues.VAGUE)
        new = len(stems - known)
        for start, end in self._new_sentences_in(place):
            details = cues.details(self.after.text[start:end], self.before.text)
            if new >= _FEWEST_NEW_STEMS and any(self._is_added[start + detail.end() - 1] for detail in details):
                return True
        is_announced = cues.EXAMPLE.search(self._added_text(place))
        return new >= _STEMS_OF_EXAMPLE if is_announced else new >= _STEMS_OF_DETAIL and bool(stems & known)

    def _of_unwanted_passage(self, step: Remark, place: Place) -> Outcome:
        """It may be taken out, or be tied to the rest so that the fault is no longer found."""
        reach = self._reach(place)
        is_found_again = any(self.is_same_step(step, later) for later in self.after.all_steps)
        if not self._is_still_there(place, copies=1 if step.kind == "repeated-point" else 0):
            return "tried" if is_found_again else "done"
        if step.kind == "repeated-point" or not _says_something(self._added_text(reach)):
            return "open"
        rest = self.before.text[: place[0]] + self.before.text[place[1] :]
        is_linked = len(content_stems(self._added_text(reach)) & content_stems(rest)) >= _FEWEST_NEW_STEMS
        return "done" if is_linked and not is_found_again else "tried"

    def _of_move(self, step: Remark, place: Place) -> Outcome:
        """A paragraph has moved if other sentences now come before it."""
        if not self._is_still_there(place):
            return "removed"
        old, new = (_sentences(draft.text) for draft in (self.before, self.after))
        shared = set(old.values()) & set(new.values())
        own = {text for at, text in old.items() if _overlap(at, place)} & shared
        earlier, later = (shared & set(takewhile(lambda text: text not in own, one.values())) for one in (old, new))
        if earlier == later:
            return "open" if own else "tried"
        return "tried" if any(found.kind == step.kind for found in self.after.all_steps) else "done"

    def _of_break(self, place: Place) -> Outcome:
        kept = self._kept(place)
        if not len(kept) or not self._is_still_there(place):
            return "removed"
        return "done" if PARAGRAPH_BREAK in self.after.text[kept[0] : kept[-1]] else "open"

    @cached_property
    def _is_added(self) -> np.ndarray:
        """For each character of the second draft."""
        return _mask(self.stretches, "added")

    @cached_property
    def _is_removed(self) -> np.ndarray:
        """For each character of the first draft."""
        return _mask(self.stretches, "removed")

    def _kept(self, place: Place) -> np.ndarray:
        """Where the characters that are left of a passage stand in the second draft."""
        first, last = (np.count_nonzero(~self._is_removed[:at]) for at in place)
        return np.flatnonzero(~self._is_added)[first:last]

    def _gap(self, place: Place) -> Place:
        """What stands in the second draft between the unchanged text on either side of a passage."""
        first, last = (np.count_nonzero(~self._is_removed[:at]) for at in place)
        is_visible = np.array([not character.isspace() for character in self.after.text], bool)
        kept = np.flatnonzero(~self._is_added)
        earlier, later = (part[is_visible[part]] for part in (kept[:first], kept[last:]))
        return int(earlier[-1]) + 1 if len(earlier) else 0, int(later[0]) if len(later) else len(self.after.text)

    def _reach(self, place: Place, with_next_paragraph: bool = False) -> Place:
        """The passage in the second draft, with what was added beside it in its own paragraph."""
        start, end = self._gap(place)
        kept = self._kept(place)
        if not len(kept):
            return start, end
        text = self.after.text
        start = max(start, text.rfind(PARAGRAPH_BREAK, 0, kept[0]))
        return start, end if with_next_paragraph else min(end, _paragraph_end(text, int(kept[-1])))

    def _added_text(self, place: Place) -> str:
        """The added words of the new sentences there."""
        text = self.after.text
        places = (at for start, end in self._new_sentences_in(place) for at in range(start, end + 1))
        return "".join(text[at] if at < len(text) and self._is_added[at] else " " for at in places).strip()

    def _new_sentences_in(self, place: Place) -> list[Place]:
        return [sentence for sentence in self._new_sentences if _overlap(sentence, place)]

    @cached_property
    def _new_sentences(self) -> list[Place]:
        """Those of the second draft that have something added, and that were not just moved or copied."""
        known = set(_sentences(self.before.text).values())
        later = _sentences(self.after.text).items()
        return [place for place, text in later if text not in known and self._is_added[slice(*place)].any()]

    def _has_new_part(self, name: str, within: Place) -> bool:
        parts = chain.from_iterable(self.after.placed_paragraphs)
        places = (place for part, place in parts if part.discourse_type == name)
        shared = ((max(start, within[0]), min(end, within[1])) for start, end in places)
        texts = (self._added_text(place) for place in shared if place[0] < place[1])
        known = content_stems(self.before.text) - content_stems(cues.VAGUE)
        # An ending goes back to what was said. Any other part may well be all in new words.
        fewest_known = _FEWEST_NEW_STEMS if name == CONCLUDING_STATEMENT else 0
        return any(_says_something(text) and len(content_stems(text) & known) >= fewest_known for text in texts)

    def _is_still_there(self, place: Place, copies: int = 0) -> bool:
        """Whether much of a passage stands anywhere in the second draft, more often than `copies` times."""
        passage = [text for own, text in _sentences(self.before.text).items() if _overlap(own, place)]
        old = list(map(content_stems, passage[:_MOST_SENTENCES]))
        new = list(map(content_stems, _sentences(self.after.text).values()))
        left = sum(sum(_is_like(stems, other) for other in new) > copies for stems in old)
        return left >= _LEAST_LEFT * len(old)

    def _is_off_the_subject(self, place: Place) -> bool:
        """Whether new writing there has itself been found to stray."""
        strays = (step.place for step in self.after.all_steps if step.kind in OFF_THE_SUBJECT)
        shared = ((max(stray[0], place[0]), min(stray[1], place[1])) for stray in strays if stray)
        return any(self._added_text(one) for one in shared if one[0] < one[1])


def _sentences(text: str) -> dict[Place, str]:
    found = {}
    end = 0
    for paragraph in text.split(PARAGRAPH_BREAK):
        for sentence in filter(None, sentences(paragraph)):
            start = text.index(sentence, end)
            end = start + len(sentence)
            found[start, end] = sentence
    return found


def _overlap(one: Place, other: Place) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _mask(stretches: Sequence[Stretch], change: Change) -> np.ndarray:
    own = [stretch for stretch in stretches if stretch.change in ("same", change)]
    return np.repeat(np.array([one.change == change for one in own], bool), [len(one.text) for one in own])


def _paragraph_end(text: str, at: int) -> int:
    end = text.find(PARAGRAPH_BREAK, at)
    return len(text) if end < 0 else end


def _says_something(text: str) -> bool:
    return word_count(text) >= _FEWEST_NEW_WORDS and len(content_stems(text)) >= _FEWEST_NEW_STEMS


def _is_like(stems: set[str], other: set[str]) -> bool:
    return len(stems & other) > _SAME_SENTENCE * len(stems)
