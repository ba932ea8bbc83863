"""What a writer could do next. A kind of step is shown only if its precision was measured at 0.75 or more."""

from nea_disco.feedback.steps import argument, organization
from nea_disco.feedback.steps.finding import Finding, TaggedEssay, overlap

# In order of need, with the least sureness of a finding: a chance, unless its finder says otherwise.
# They were chosen on PERSUADE's development essays.
THRESHOLDS = {
    "no-position": 0.86,
    "no-evidence": 0.5,
    "stray-paragraph": 0.6,
    "misplaced-paragraph": 6.3,
    "long-paragraph": 150,
    "abrupt-change": 0.92,
    "unsupported-claim": 0.72,
    "unanswered-counterclaim": 0.62,
    "no-reasons": 0.87,
    "no-conclusion": 0.7,
    "repeated-point": 0.84,
    "weak-evidence": 0.65,
    "unexplained-evidence": 0.56,
    "no-counterclaim": 0.8,
    "no-lead": 0.6,
    "undeveloped-evidence": 0.64,
}
# These fell short of 0.75 on its test essays.
WITHHELD = {"no-position"}
# These are of use only to a writer who takes a side.
ONLY_TO_ARGUE = {"no-counterclaim", "unanswered-counterclaim"}
OFF_THE_SUBJECT = {"stray-paragraph", "abrupt-change"}
_FINDERS = (
    argument.missing_parts,
    argument.unsupported_claims,
    argument.unanswered_counterclaims,
    argument.weak_evidence,
    organization.stray_paragraphs,
    organization.misplaced_paragraphs,
    organization.long_paragraphs,
    organization.abrupt_changes,
    organization.repeated_points,
)
_MOST_OF_A_KIND = 5


def candidates(essay: TaggedEssay) -> list[Finding]:
    """However unsure they are: the kinds in order of need, and the surest of each kind first."""
    found = sorted((finding for finder in _FINDERS for finding in finder(essay)), key=lambda one: -one.sureness)
    by_kind = ([finding for finding in found if finding.kind == kind] for kind in THRESHOLDS)
    return [finding for own in by_kind for finding in own[:_MOST_OF_A_KIND]]


def findings(essay: TaggedEssay) -> list[Finding]:
    """Those that are sure enough to show, and that do not go against one that is more needed."""
    shown: list[Finding] = []
    for finding in candidates(essay):
        is_sure = finding.sureness >= THRESHOLDS[finding.kind] and finding.kind not in WITHHELD
        if is_sure and not any(_rules_out(earlier, finding) for earlier in shown):
            shown.append(finding)
    return shown


def _rules_out(earlier: Finding, later: Finding) -> bool:
    """An opening or an ending that is out of place is not missing. A passage off the subject needs no polishing."""
    if earlier.kind == "misplaced-paragraph":
        return (earlier.variant, later.kind) in (("first", "no-lead"), ("last", "no-conclusion"))
    return earlier.kind in OFF_THE_SUBJECT and later.side == "at" and overlap(earlier.passage, later.passage)
