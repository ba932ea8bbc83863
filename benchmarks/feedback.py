"""The precision of each kind of next step on PERSUADE, and how many of its essays get a step."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from benchmarks.commands import parser_for_a_split
from benchmarks.persuade import HOLISTIC, Persuade
from nea_disco.feedback.steps import THRESHOLDS, candidates, findings
from nea_disco.feedback.steps.argument import MISSING
from nea_disco.feedback.steps.finding import Finding, TaggedEssay
from nea_disco.feedback.steps.praise import strongest
from nea_disco.inference import load_adviser
from nea_disco.io.cells import document_of
from nea_disco.pretrained import ARGUMENT
from nea_disco.scoring.attacks.text import Essay, text_of
from nea_disco.scoring.predictor import Context, Predictor
from nea_disco.text.document import Document
from nea_disco.text.elements import CLAIM, CONCLUDING_STATEMENT, COUNTERCLAIM, EVIDENCE, POSITION, REBUTTAL

_STRENGTH = "strength"
_RATED = ("weak-evidence", "unexplained-evidence", "undeveloped-evidence")
_SWEEP = (0.85, 1, 1.05)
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
_FEWEST_PARAGRAPHS = 3
_FEWEST_SENTENCES = 4
_WORDS_DROPPED = 0.15
_WEAK_ESSAY = 3
# In characters.
_SHORT_LINE = 80
_MARGIN = 50
# A kind, how sure the finding is, and whether people's labels bear it out.
Outcome = tuple[str, float, bool]


class Planted(NamedTuple):
    """An essay with a fault, and the sentences that each variant of the advice should point at."""

    essay: Essay
    faults: dict[str, list[str]]


def _holder(spans: pd.DataFrame, start: int, end: int) -> int | None:
    """The place of people's span that holds half of this one or more."""
    shared = np.minimum(spans.end.to_numpy(), end) - np.maximum(spans.start.to_numpy(), start)
    return int(shared.argmax()) if 2 * shared.max() >= end - start else None


def is_right(finding: Finding, spans: pd.DataFrame) -> bool:
    """People did not label the faults that can only be planted, so in a real essay those count as wrong."""
    types = list(spans.discourse_type)
    passage = finding.passage
    if finding.kind in MISSING:
        return MISSING[finding.kind] not in types
    if finding.kind == "long-paragraph":
        points = spans[spans.discourse_type.isin([CLAIM, COUNTERCLAIM, CONCLUDING_STATEMENT])]
        return bool(points.start.between(passage.start + 2 * _MARGIN, passage.end - _MARGIN).any())
    at = _holder(spans, passage.start, passage.end)
    if at is None or finding.kind in _PLANTERS:
        return False
    if finding.kind in _RATED:
        return bool(types[at] == EVIDENCE and spans.effectiveness.iloc[at] != "Effective")
    if finding.kind == "unsupported-claim":
        return bool(types[at] == CLAIM and types[at + 1 : at + 2] != [EVIDENCE])
    return bool(types[at] == COUNTERCLAIM and REBUTTAL not in types[at + 1 :])


def _surest(essay: TaggedEssay) -> list[Finding]:
    """One of each kind, as on a page."""
    return list({finding.kind: finding for finding in reversed(candidates(essay))}.values())


def outcomes(persuade: Persuade, ids: Sequence[str], essays: Sequence[TaggedEssay]) -> Iterator[Outcome]:
    elements, rated = (
        dict(iter(persuade.table(name).sort_values("start").groupby("essay_id")))
        for name in ("elements", "effectiveness")
    )
    for name, essay in zip(ids, essays, strict=True):
        for finding in _surest(essay):
            spans = (rated if finding.kind in _RATED else elements).get(name)
            if spans is not None:
                yield finding.kind, finding.sureness, is_right(finding, spans)
        spans = rated.get(name)
        if spans is not None and (best := strongest(essay, findings(essay))):
            at = _holder(spans, best.span.start, best.span.end)
            span = None if at is None else spans.iloc[at]
            yield (
                _STRENGTH,
                1,
                span is not None and span.discourse_type == best.discourse_type and span.effectiveness != "Ineffective",
            )


def _foreign_paragraph(essay: Essay, other: Essay, rng: np.random.Generator) -> Planted:
    place = rng.integers(1, len(essay))
    foreign = other[rng.integers(1, len(other) - 1)]
    return Planted([*essay[:place], foreign, *essay[place:]], {"": foreign})


def _with_sentences(essay: Essay, paragraph: int, new: list[str], rng: np.random.Generator) -> Planted:
    own = essay[paragraph]
    place = rng.integers(1, len(own) + 1)
    return Planted([*essay[:paragraph], [*own[:place], *new, *own[place:]], *essay[paragraph + 1 :]], {"": new})


def _foreign_sentences(essay: Essay, other: Essay, rng: np.random.Generator) -> Planted:
    foreign = max(other[1:-1], key=len)[1 : rng.integers(3, 5)]
    return _with_sentences(essay, int(rng.integers(1, len(essay) - 1)), foreign, rng)


def _moved_paragraph(essay: Essay, _: Essay, rng: np.random.Generator) -> Planted:
    """Any paragraph, to any other place. The advice is right if it sends the writer's own first or last one back."""
    source, target = rng.choice(len(essay), 2, replace=False).tolist()
    others = [*essay[:source], *essay[source + 1 :]]
    moved = [*others[:target], essay[source], *others[target:]]
    return Planted(moved, {"first": essay[0], "last": essay[-1]})


def _repeated_sentence(essay: Essay, _: Essay, rng: np.random.Generator) -> Planted:
    """One of the second paragraph, said again with some words dropped."""
    words = essay[1][rng.integers(len(essay[1]))].split()
    kept = [word for word in words[:-1] if rng.random() > _WORDS_DROPPED]
    again = " ".join(["Again,", *kept, words[-1]])
    planted = _with_sentences(essay, len(essay) - 2, [again], rng)
    return planted._replace(faults={"": [again, " ".join(words)]})


_PLANTERS: dict[str, Callable[[Essay, Essay, np.random.Generator], Planted]] = {
    "stray-paragraph": _foreign_paragraph,
    "abrupt-change": _foreign_sentences,
    "misplaced-paragraph": _moved_paragraph,
    "repeated-point": _repeated_sentence,
}


def with_faults_planted(tagger: Predictor, essays: pd.DataFrame) -> Iterator[Outcome]:
    """What is foreign comes from an essay on another prompt."""
    rng = np.random.default_rng(0)
    parsed = [_without_short_lines(document_of(text)) for text in essays.text]
    prompts = essays.prompt_id.to_numpy()
    usable = np.array([len(essay) >= _FEWEST_PARAGRAPHS for essay in parsed])
    can_give = np.array([max(map(len, essay[1:-1]), default=0) >= _FEWEST_SENTENCES for essay in parsed])
    for kind, plant in _PLANTERS.items():
        for at in rng.permutation(np.flatnonzero(usable))[: int(_PLANTED * len(essays))]:
            other = parsed[rng.choice(np.flatnonzero(can_give & (prompts != prompts[at])))]
            planted = plant(parsed[at], other, rng)
            (tagged,) = tagger.predict([Document(text_of(planted.essay))])
            for finding in _surest(TaggedEssay(tagged)):
                if finding.kind == kind:
                    yield kind, finding.sureness, finding.passage.sentences[0].text in planted.faults[finding.variant]


def _without_short_lines(document: Document) -> Essay:
    """Such as a title, a greeting or a signature."""
    return [paragraph for paragraph in document.sentence_texts() if len(" ".join(paragraph)) >= _SHORT_LINE]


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
                (kind, one.sureness, is_right(one, spans))
                for one in _surest(TaggedEssay(prediction))
                if one.kind == kind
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
    adviser = load_adviser(ARGUMENT)
    essays = persuade.essays[persuade.essays.split == args.split]
    documents = list(map(document_of, essays.text))
    predictions = adviser.scorer.predict(documents, [Context(prompt) for prompt in essays.prompt])
    # Precision is measured without the prompt, which only ever rules a finding out.
    real = list(outcomes(persuade, list(essays.essay_id), list(map(TaggedEssay, predictions))))
    tagger = adviser.tagger
    rows = [*real, *with_faults_planted(tagger, essays), *with_parts_removed(tagger, persuade, essays)]
    found = pd.DataFrame(rows, columns=["kind", "sureness", "right"])
    print(f"Of {len(essays):,} essays: real ones alone; and with the planted faults")
    for kind, threshold in (THRESHOLDS | {_STRENGTH: 1}).items():
        own = found[found.kind == kind]
        for factor in _SWEEP if args.split == "dev" and kind in THRESHOLDS else [1]:
            shown = own.right[own.sureness >= factor * threshold]
            precisions = f"{_precision(shown[shown.index < len(real)])}; {_precision(shown)}"
            print(f"{kind}, at {factor * threshold:.3g}: {precisions}")
    pages = adviser.feedback(predictions)
    has_step = pd.Series([bool(page.steps) for page in pages], essays.index)
    print(f"Essays with a step: {_precision(has_step)}")
    print(f"Those with a holistic score of 3 or less: {_precision(has_step[essays[HOLISTIC] <= _WEAK_ESSAY])}")
    print(f"Essays with a strength: {np.mean([page.strength is not None for page in pages]):.2f}")
    print(pd.Series([step.kind for page in pages for step in page.steps]).value_counts().to_string())


if __name__ == "__main__":
    main()
