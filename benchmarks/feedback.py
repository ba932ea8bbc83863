"""The precision of each kind of next step, against people's labels of PERSUADE or against planted paragraphs."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from benchmarks.commands import parser_for_a_split
from benchmarks.persuade import Persuade
from nea_disco.feedback.steps import MISSING, THRESHOLDS, Finding, candidates, findings, strongest
from nea_disco.inference import load_tagger
from nea_disco.io.cells import document_of
from nea_disco.pretrained import ARGUMENT
from nea_disco.scoring.attacks.text import text_of
from nea_disco.scoring.predictor import Prediction, Predictor
from nea_disco.text.document import Document
from nea_disco.text.elements import CLAIM, COUNTERCLAIM, EVIDENCE, POSITION, REBUTTAL

_STRAY = "stray-paragraph"
_STRENGTH = "strength"
_SWEEP = (0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.99, 0.997, 0.999)
# The part whose removal plants each fault.
_REMOVED = {
    "no-position": POSITION,
    "no-evidence": EVIDENCE,
    "no-reasons": CLAIM,
    "unsupported-claim": EVIDENCE,
    "unanswered-counterclaim": REBUTTAL,
}
# As a share of the real essays, how many get each fault.
_PLANTED = 0.1
# A kind, how sure the finding is, and whether people's labels bear it out.
Outcome = tuple[str, float, bool]


def _holder(spans: pd.DataFrame, start: int, end: int) -> int | None:
    """The place of people's span that holds half of this one or more."""
    shared = np.minimum(spans.end.to_numpy(), end) - np.maximum(spans.start.to_numpy(), start)
    return int(shared.argmax()) if 2 * shared.max() >= end - start else None


def is_right(finding: Finding, spans: pd.DataFrame) -> bool:
    types = list(spans.discourse_type)
    if finding.kind in MISSING:
        return MISSING[finding.kind] not in types
    at = _holder(spans, finding.start, finding.end)
    if at is None:
        return False
    if finding.kind == "weak-evidence":
        return bool(types[at] == EVIDENCE and spans.effectiveness.iloc[at] != "Effective")
    if finding.kind == "unsupported-claim":
        return bool(types[at] == CLAIM and types[at + 1 : at + 2] != [EVIDENCE])
    return bool(types[at] == COUNTERCLAIM and REBUTTAL not in types[at + 1 :])


def outcomes(persuade: Persuade, ids: Sequence[str], predictions: Sequence[Prediction]) -> Iterator[Outcome]:
    elements, rated = (
        dict(iter(persuade.table(name).sort_values("start").groupby("essay_id")))
        for name in ("elements", "effectiveness")
    )
    for name, prediction in zip(ids, predictions, strict=True):
        for finding in candidates(prediction):
            spans = (rated if finding.kind == "weak-evidence" else elements).get(name)
            if finding.kind == _STRAY:
                yield _STRAY, finding.sureness, False
            elif spans is not None:
                yield finding.kind, finding.sureness, is_right(finding, spans)
        spans = rated.get(name)
        if spans is not None and (best := strongest(prediction, findings(prediction))):
            at = _holder(spans, best.start, best.end)
            span = None if at is None else spans.iloc[at]
            yield (
                _STRENGTH,
                1,
                span is not None and span.discourse_type == best.discourse_type and span.effectiveness != "Ineffective",
            )


def with_foreign_paragraphs(tagger: Predictor, essays: pd.DataFrame) -> Iterator[Outcome]:
    """Essays with a middle paragraph of an essay on another prompt."""
    rng = np.random.default_rng(0)
    parsed = [Document(text).sentence_texts() for text in essays.text]
    prompts = essays.prompt_id.to_numpy()
    usable = np.array([len(essay) >= 3 for essay in parsed])
    for at in rng.permutation(np.flatnonzero(usable))[: int(_PLANTED * len(essays))]:
        other = parsed[rng.choice(np.flatnonzero(usable & (prompts != prompts[at])))]
        place = rng.integers(1, len(parsed[at]))
        foreign = other[rng.integers(1, len(other) - 1)]
        document = Document(text_of([*parsed[at][:place], foreign, *parsed[at][place:]]))
        for kind, sureness, start, end in candidates(tagger.predict([document])[0]):
            if kind == _STRAY:
                yield kind, sureness, document.raw[start:end] == text_of([foreign])


def with_parts_removed(tagger: Predictor, persuade: Persuade, essays: pd.DataFrame) -> Iterator[Outcome]:
    """Essays that have lost all their parts of one type, or the evidence of their last claim that has some."""
    elements = dict(iter(persuade.table("elements").sort_values("start").groupby("essay_id")))
    for kind, name in _REMOVED.items():
        cases = list[tuple[Document, pd.DataFrame]]()
        for essay, text in essays.sample(frac=1, random_state=0)[["essay_id", "text"]].to_numpy():
            spans = elements[essay].reset_index(drop=True)
            gone = spans[spans.discourse_type == name]
            if kind == "unsupported-claim":
                gone = gone[(spans.discourse_type.shift() == CLAIM)[gone.index]][-1:]
            if 0 < len(gone) < len(spans) and len(cases) < _PLANTED * len(essays):
                for start, end in gone[["start", "end"]].to_numpy():
                    # Spaces keep the other parts' offsets.
                    text = text[:start] + re.sub(r"[^\r\n]", " ", text[start:end]) + text[end:]
                cases.append((Document(text), spans.drop(gone.index)))
        for prediction, (_, spans) in zip(tagger.predict([document for document, _ in cases]), cases, strict=True):
            yield from (
                (kind, one.sureness, is_right(one, spans)) for one in candidates(prediction) if one.kind == kind
            )


def _precision(right: pd.Series) -> str:
    if not len(right):
        return "never shown"
    low, high = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    return f"{right.mean():.2f} ({low:.2f} to {high:.2f}) of {len(right)}"


def main() -> None:
    parser = parser_for_a_split(__doc__)
    args = parser.parse_args()
    persuade = Persuade(args.corpora)
    tagger = load_tagger(ARGUMENT)
    essays = persuade.essays[persuade.essays.split == args.split]
    predictions = tagger.predict(list(map(document_of, essays.text)))
    real = list(outcomes(persuade, list(essays.essay_id), predictions))
    rows = [*real, *with_foreign_paragraphs(tagger, essays), *with_parts_removed(tagger, persuade, essays)]
    found = pd.DataFrame(rows, columns=["kind", "sureness", "right"])
    print(f"Of {len(essays):,} essays: real ones alone; and with the planted faults")
    for kind, threshold in (THRESHOLDS | {_STRENGTH: 1}).items():
        own = found[found.kind == kind]
        for least in _SWEEP if args.split == "dev" and kind in (*_REMOVED, _STRAY) else [threshold]:
            shown = own.right[own.sureness >= least]
            print(f"{kind}, at {least}: {_precision(shown[shown.index < len(real)])}; {_precision(shown)}")


if __name__ == "__main__":
    main()
