"""What changed between two drafts: in the text, in the parts of the argument, and in what each step asked for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from nea_disco.feedback.diff import Change, Stretch, stretches
from nea_disco.feedback.essay import WORDING, Feedback, Remark
from nea_disco.feedback.following import Outcome, Revision
from nea_disco.text.elements import DISCOURSE_TYPES


@dataclass(frozen=True)
class Followed:
    """A step of the earlier draft, and what became of it."""

    step: Remark
    outcome: Outcome

    @property
    def message(self) -> str:
        """What the writer is told."""
        return str(
            WORDING["steps"][self.step.kind]["done"] if self.outcome == "done" else WORDING["outcomes"][self.outcome]
        )


@dataclass(frozen=True)
class Changes:
    """`parts` has each type's two counts. `next_steps` are to be shown in place of the later draft's own steps.

    They leave out a step that has just been done, and say so if the same is now asked of another passage.
    """

    before: Feedback
    text: list[Stretch]
    parts: dict[str, tuple[int, int]]
    followed: list[Followed]
    next_steps: list[Remark]

    def words(self, change: Change) -> int:
        """A mark that stands alone is no word."""
        pieces = (piece for stretch in self.text if stretch.change == change for piece in stretch.text.split())
        return sum(any(map(str.isalnum, piece)) for piece in pieces)


def changes_of(before: Feedback, after: Feedback) -> Changes:
    """Parts and steps are compared only if both drafts were given advice."""
    text = stretches(before.text, after.text)
    if not before.outline or not after.outline:
        return Changes(before, text, parts={}, followed=[], next_steps=after.steps)
    first, second = (Counter(part.discourse_type for part in draft.outline) for draft in (before, after))
    parts = {name: (first[name], second[name]) for name in DISCOURSE_TYPES if first[name] != second[name]}
    revision = Revision(before, after, text)
    followed = [Followed(step, revision.outcome_of(step)) for step in before.steps]
    done = [one.step for one in followed if one.outcome == "done"]
    return Changes(before, text, parts, followed, _next_steps(revision, done))


def _next_steps(revision: Revision, done: Sequence[Remark]) -> list[Remark]:
    done_by_kind = {step.kind: step for step in done}
    steps = []
    for step in revision.after.steps:
        earlier = done_by_kind.get(step.kind)
        title = WORDING["steps"][step.kind].get("again")
        if not earlier:
            steps.append(step)
        elif title and not revision.is_same_step(earlier, step):
            steps.append(replace(step, title=title))
    return steps
