"""Faults in an argument: a part that is missing, a part that stands alone, and evidence that could be stronger."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise

from nea_disco.feedback.steps import cues
from nea_disco.feedback.steps.finding import Finding, Side, TaggedEssay, TaggedPart, content_stems
from nea_disco.text.document import Span
from nea_disco.text.elements import CLAIM, CONCLUDING_STATEMENT, COUNTERCLAIM, EVIDENCE, LEAD, POSITION, REBUTTAL

MISSING = {
    "no-position": POSITION,
    "no-evidence": EVIDENCE,
    "no-reasons": CLAIM,
    "no-conclusion": CONCLUDING_STATEMENT,
    "no-counterclaim": COUNTERCLAIM,
    "no-lead": LEAD,
}
# Adequate evidence could be stronger too, but ineffective evidence comes first.
_ADEQUATE_WEAKNESS = 0.8
_SURE_OF_CLAIM = 0.6
_MOST_PARTS = 100
# A last paragraph with so many of the first one's stems, and so large a share, is an ending.
_FEWEST_ECHOED = 3
_ECHO_OF_OPENING = 0.5


def missing_parts(essay: TaggedEssay) -> Iterator[Finding]:
    """Each points at the sentence beside which the part would go."""
    takes_a_side = bool(essay.parts_of(POSITION, CLAIM))
    for kind, name in MISSING.items():
        if name == COUNTERCLAIM and not takes_a_side:
            continue
        if not essay.parts_of(name) and not _is_signalled(essay, name):
            passage, side = _place_for(essay, name)
            yield Finding(kind, 1 - essay.tagged.likeliest[name], passage, side, essay.position)


def _is_signalled(essay: TaggedEssay, name: str) -> bool:
    """Whether the writer's words show a part that the tagger has missed."""
    if name == COUNTERCLAIM:
        return bool(cues.OTHER_SIDE.search(essay.document.text))
    if name != CONCLUDING_STATEMENT:
        return False
    last = essay.paragraphs[-1]
    if len(essay.paragraphs) == 1:
        return bool(cues.ENDING.search(last.sentences[-1].text))
    if any(cues.CONCLUSION.match(paragraph.text) for paragraph in essay.paragraphs):
        return True
    stems = content_stems(last.text)
    echoed = stems & content_stems(essay.paragraphs[0].text)
    is_echo = len(echoed) >= _FEWEST_ECHOED and len(echoed) > _ECHO_OF_OPENING * len(stems)
    return is_echo or bool(cues.ENDING.search(last.sentences[0].text))


def _place_for(essay: TaggedEssay, name: str) -> tuple[Span, Side]:
    opening = essay.paragraphs[0].sentences
    if name == LEAD:
        return opening[0], "before"
    if name == EVIDENCE and (claims := essay.parts_of(CLAIM)):
        return next((claim for claim in claims if claim.paragraph), claims[0]).span.sentences[-1], "after"
    if name in (POSITION, CLAIM, EVIDENCE):
        end_of_opening = opening[-1] if len(essay.paragraphs) > 1 else opening[0]
        return essay.position.sentences[-1] if essay.position else end_of_opening, "after"
    if name == COUNTERCLAIM and (endings := essay.parts_of(CONCLUDING_STATEMENT)):
        return endings[-1].span.sentences[0], "before"
    return essay.paragraphs[-1].sentences[-1], "after"


def unsupported_claims(essay: TaggedEssay) -> Iterator[Finding]:
    """Claims that no evidence follows, in their own paragraph or as the next part."""
    summing_up = _paragraphs_that_sum_up(essay)
    following = None
    backed = 0.0
    for part in reversed(essay.parts):
        if following:
            is_in_same_paragraph = following.paragraph == part.paragraph
            backed = max(following.chances[EVIDENCE], backed if is_in_same_paragraph else 0)
        if part.discourse_type == CLAIM and part.paragraph not in summing_up:
            yield Finding("unsupported-claim", part.sureness * (1 - backed), part.span)
        following = part


def _paragraphs_that_sum_up(essay: TaggedEssay) -> set[int]:
    """An introduction or a conclusion only lists the reasons, and so may any paragraph before the first evidence."""
    framing = {part.paragraph for part in essay.parts_of(LEAD, POSITION, CONCLUDING_STATEMENT)}
    first_evidence = next((part.paragraph for part in essay.parts_of(EVIDENCE)), 0)
    claims = Counter(part.paragraph for part in essay.parts_of(CLAIM))
    lists = {paragraph for paragraph, count in claims.items() if count > 1 and paragraph < first_evidence}
    return {0} | framing | lists


def unanswered_counterclaims(essay: TaggedEssay) -> Iterator[Finding]:
    for part in reversed(essay.parts):
        if part.discourse_type == REBUTTAL:
            return
        if part.discourse_type == COUNTERCLAIM:
            sureness = part.sureness * (1 - essay.tagged.likeliest[REBUTTAL])
            yield Finding("unanswered-counterclaim", sureness, part.span, related=essay.position)


def weak_evidence(essay: TaggedEssay) -> Iterator[Finding]:
    """Evidence that is unlikely to be effective, with the claim that comes just before it."""
    for earlier, part in islice(pairwise([None, *essay.parts]), _MOST_PARTS):
        if part and part.discourse_type == EVIDENCE:
            ineffective, adequate, _ = part.ratings
            sureness = part.sureness * (ineffective + _ADEQUATE_WEAKNESS * adequate)
            claim = earlier.span if earlier and _is_claim_of(earlier, part) else None
            yield Finding(_lack_of(essay, part), sureness, part.span, related=claim)


def _is_claim_of(claim: TaggedPart, evidence: TaggedPart) -> bool:
    return claim.chances[CLAIM] > _SURE_OF_CLAIM and claim.paragraph == evidence.paragraph


def _lack_of(essay: TaggedEssay, evidence: TaggedPart) -> str:
    """It may lack an exact detail, or a word on what its last detail shows, or else only depth."""
    span = evidence.span
    details = cues.details(span.text, f"{essay.prompt} {essay.text_without(span)}")
    if not details:
        return "weak-evidence"
    end = max(span.clean_end, essay.paragraphs[evidence.paragraph].clean_end)
    is_explained = cues.EXPLANATION.search(essay.document.text, span.clean_start + details[-1].end(), end)
    return "undeveloped-evidence" if is_explained else "unexplained-evidence"
