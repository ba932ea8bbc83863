"""The part of an essay that most deserves praise."""

from collections.abc import Sequence

from nea_disco.feedback.steps import cues
from nea_disco.feedback.steps.finding import Finding, TaggedEssay, TaggedPart, content_stems, overlap
from nea_disco.text.elements import CONCLUDING_STATEMENT, EVIDENCE, LEAD, POSITION

_SURE_OF_TYPE = 0.85
_MOST_INEFFECTIVE = 0.22
_MOST_TRIED = 10
# The shares of a part's stems that may be new to the essay, and that may be the prompt's.
_MOST_NEW = 0.5
_MOST_GIVEN = 0.8
_FEWEST_NEW_STEMS = 4
_FEWEST_COPIED_STEMS = 9


def strongest(essay: TaggedEssay, found: Sequence[Finding]) -> TaggedPart | None:
    """The part that is likeliest to be effective, of those that do what their praise says, and have no fault."""
    sound = [part for part in essay.parts if part.sureness > _SURE_OF_TYPE and part.ratings[0] < _MOST_INEFFECTIVE]
    sound.sort(key=lambda part: part.ratings[0] - part.ratings[2])
    faults = [finding.passage for finding in found if finding.side == "at" and finding.kind != "long-paragraph"]
    for part in sound[:_MOST_TRIED]:
        if _does_its_job(essay, part) and not any(overlap(part.span, fault) for fault in faults):
            return part
    return None


def _does_its_job(essay: TaggedEssay, part: TaggedPart) -> bool:
    """The tagger goes much by a part's place and its first words, so its other words are checked here."""
    stems = content_stems(part.span.text)
    if part.discourse_type == CONCLUDING_STATEMENT:
        return part is essay.parts[-1] and not _opens_a_new_point(essay, part)
    given = stems & content_stems(essay.prompt)
    if len(given) >= _FEWEST_COPIED_STEMS and len(given) > _MOST_GIVEN * len(stems):
        return False
    if part.discourse_type == LEAD:
        return bool(stems & content_stems(essay.text_without(part.span)))
    if part.discourse_type == POSITION:
        return not part.span.text.endswith("?")
    return part.discourse_type != EVIDENCE or len(stems) >= _FEWEST_NEW_STEMS


def _opens_a_new_point(essay: TaggedEssay, ending: TaggedPart) -> bool:
    """Whether anything from the ending on is announced as a further point, or is mostly in words not used before."""
    text = essay.document.text
    known = content_stems(text[: ending.span.clean_start])
    if cues.NEW_POINT.search(text[ending.span.clean_start :]):
        return True
    sentences = [*ending.span.sentences, *essay.paragraphs[-1].sentences[-1:]]
    for stems in (content_stems(sentence.text) for sentence in sentences):
        new = len(stems - known)
        if new >= _FEWEST_NEW_STEMS and new > _MOST_NEW * len(stems):
            return True
    return False
