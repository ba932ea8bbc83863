"""What a writer could do next. A kind of step is shown only if its precision was measured at 0.75 or more."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nea_disco.features.corpus import analyse
from nea_disco.features.relevance import paragraph_log_odds
from nea_disco.model_file.reading import shipped_relevance
from nea_disco.scoring.predictor import Prediction
from nea_disco.text.elements import (
    CLAIM,
    CONCLUDING_STATEMENT,
    COUNTERCLAIM,
    EVIDENCE,
    LEAD,
    POSITION,
    REBUTTAL,
    Element,
)

# In order of need, with how sure the finding must be. They were chosen on PERSUADE's development essays.
THRESHOLDS = {
    "no-position": 0.86,
    "no-evidence": 0.5,
    "stray-paragraph": 0.6,
    "unsupported-claim": 0.8,
    "unanswered-counterclaim": 0.62,
    "no-reasons": 0.87,
    "no-conclusion": 0.7,
    "weak-evidence": 0.75,
    "no-counterclaim": 0.8,
    "no-lead": 0.7,
}
# These fell short of 0.75 on its test essays.
WITHHELD = {"no-position"}
MISSING = {
    "no-position": POSITION,
    "no-evidence": EVIDENCE,
    "no-reasons": CLAIM,
    "no-conclusion": CONCLUDING_STATEMENT,
    "no-counterclaim": COUNTERCLAIM,
    "no-lead": LEAD,
}
_FEWEST_PARAGRAPHS = 3
_SHORTEST_PARAGRAPH = 150
_LONG_PARAGRAPH = 1500
# By logistic regression, on planted paragraphs: for a paragraph's two log-odds, the others', its log length, and 1.
_STRAY_WEIGHTS = (-0.67, -0.28, 0.16, 0.28, 2.38, -21.1)
_SURE_OF_TYPE = 0.75
_MOST_INEFFECTIVE = 0.22
# Adequate evidence could be stronger too, but ineffective evidence comes first.
_ADEQUATE_WEAKNESS = 0.8


class Finding(NamedTuple):
    """`start` and `end` count characters of the raw text. They are equal for a part that is missing."""

    kind: str
    sureness: float
    start: int = 0
    end: int = 0


def findings(tagged: Prediction) -> list[Finding]:
    """The surest of each kind, if it is sure enough, in order of need."""
    return [one for one in candidates(tagged) if one.sureness >= THRESHOLDS[one.kind] and one.kind not in WITHHELD]


def candidates(tagged: Prediction) -> list[Finding]:
    found = [*_missing(tagged), *_lone(tagged), *_weak_evidence(tagged), *_stray(tagged)]
    surest = {finding.kind: finding for finding in sorted(found, key=lambda finding: finding.sureness)}
    return [surest[kind] for kind in THRESHOLDS if kind in surest]


def strongest(tagged: Prediction, found: Sequence[Finding]) -> Element | None:
    """The part that is likeliest to be effective, of those that are surely of their type, and in no `found` fault."""
    pairs = zip(tagged.elements, tagged.type_chances, strict=True)
    sound = [
        one
        for one, chances in pairs
        if chances[one.discourse_type] > _SURE_OF_TYPE and one.probabilities[0] < _MOST_INEFFECTIVE
    ]
    faults = [finding for finding in found if finding.end]
    apart = [one for one in sound if all(one.end <= fault.start or fault.end <= one.start for fault in faults)]
    return max(apart, key=lambda element: element.probabilities[2] - element.probabilities[0], default=None)


def _missing(tagged: Prediction) -> Iterator[Finding]:
    present = {element.discourse_type for element in tagged.elements}
    for kind, name in MISSING.items():
        if name not in present:
            yield Finding(kind, 1 - tagged.likeliest[name])


def _lone(tagged: Prediction) -> Iterator[Finding]:
    """A claim that no evidence follows, and a counterclaim that no rebuttal does."""
    elements = tagged.elements
    chances = tagged.type_chances
    starts = [paragraph.start for paragraph in tagged.document.paragraphs]
    # The claims of an introduction or a conclusion only sum up.
    summing_up = {
        1,
        *(
            bisect(starts, one.start)
            for one in elements
            if one.discourse_type in (LEAD, POSITION, CONCLUDING_STATEMENT)
        ),
    }
    for at, (name, start, end, _) in enumerate(elements):
        later = [one.discourse_type for one in elements[at + 1 :]]
        near = [
            at + 1,
            *(other for other, one in enumerate(elements) if bisect(starts, one.start) == bisect(starts, start)),
        ]
        if name == CLAIM and bisect(starts, start) not in summing_up:
            backed = max((chances[other][EVIDENCE] for other in near if at < other < len(elements)), default=0)
            yield Finding("unsupported-claim", chances[at][name] * (1 - backed), start, end)
        if name == COUNTERCLAIM and REBUTTAL not in later:
            yield Finding("unanswered-counterclaim", chances[at][name] * (1 - tagged.likeliest[REBUTTAL]), start, end)


def _weak_evidence(tagged: Prediction) -> Iterator[Finding]:
    for (name, start, end, probabilities), chances in zip(tagged.elements, tagged.type_chances, strict=True):
        if name == EVIDENCE:
            ineffective, adequate, _ = probabilities
            yield Finding("weak-evidence", chances[name] * (ineffective + _ADEQUATE_WEAKNESS * adequate), start, end)


def _stray(tagged: Prediction) -> Iterator[Finding]:
    """The first paragraph may rightly start from afar."""
    paragraphs = tagged.document.paragraphs
    if len(paragraphs) < _FEWEST_PARAGRAPHS:
        return
    related = paragraph_log_odds(analyse([tagged.document]), shipped_relevance())
    known = np.flatnonzero(~np.isnan(related[:, 0]))
    for at in known.tolist():
        if at and len(known) > 1 and (size := len(paragraphs[at].text)) >= _SHORTEST_PARAGRAPH:
            usual = np.median(related[known[known != at]], axis=0)
            logit = np.r_[related[at], usual, np.log(min(size, _LONG_PARAGRAPH)), 1] @ _STRAY_WEIGHTS
            yield Finding(
                "stray-paragraph", float(1 + np.tanh(logit / 2)) / 2, paragraphs[at].start, paragraphs[at].end
            )
