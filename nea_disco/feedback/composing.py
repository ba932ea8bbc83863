"""From an essay's predictions to its feedback."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from textwrap import shorten

import numpy as np

from nea_disco.feedback import steps
from nea_disco.feedback.essay import WORDING, Feedback, Mark, Part, Remark, Score, Trait
from nea_disco.feedback.steps.finding import Finding, Side, TaggedEssay
from nea_disco.feedback.steps.praise import strongest
from nea_disco.proofreading.mistake import Mistake
from nea_disco.scoring.flags.checks import FORMULAIC, NOT_ARGUMENT
from nea_disco.scoring.flags.stock import stock_sentences
from nea_disco.scoring.predictor import Prediction
from nea_disco.text.document import Span
from nea_disco.text.reading_notes import reading_notes

_QUOTED_CHARACTERS = 160
_PLACES = 1
# What leads up to a point, and is no part of it.
_RUN_UP = re.compile(
    r"""((dear\ [^,]{1,30},|well|so|and|but|yes|no(?=,)|also
    |first(ly|\ of\ all|\ off)?|second(ly)?|third(ly)?|finally|lastly|next
    |however|therefore|furthermore|moreover|additionally|in\ addition|to\ (begin|start)(\ with)?|personally|honestly
    |in\ my\ (\w+\ )?opinion|my\ opinion\ is\ that|in\ conclusion|(that|this)\ is\ why
    |i\ (\w+ly\ |do\ )?(think|believe|feel(\ like)?|agree(?=\ that))(\ that(?!\ (is|was|would)\b))?
    |(one|another|(the|my|a)\ \w+)\ reason\ (is(\ that|\ because)?|[^,]{0,90}?\ is\ (that|because))
    )(,\ ?|\ |(?<=,)))*""",
    re.IGNORECASE | re.VERBOSE,
)
# What speaks of the essay, and makes no point.
_ABOUT_ITSELF = re.compile(r"\b(reasons?|essay|tell you|here (is|are)|(going to|will) (tell|explain))\b", re.IGNORECASE)
_GROUNDS = re.compile(r",? because\b|;| for (\w+ ){1,3}reasons\b")
_FEWEST_OWN_WORDS = 4
_MOST_OWN_WORDS = 22


def feedback_of(
    traits: Iterable[Trait], scored: Prediction, tagged: Prediction, mistakes: Sequence[Mistake]
) -> Feedback:
    """The whole of it, before `Feedback.under` leaves out what must not be shown.

    `tagged` is by the shipped argument model, on whose tagger the steps' precision was measured.
    """
    document = scored.document
    essay = TaggedEssay(tagged, scored.prompt)
    found = steps.findings(essay) if document.text else []
    # Under any scorer, a story must get no steps for an argument.
    flags = {flag.name: flag.reason for flag in (*scored.flags, *{NOT_ARGUMENT}.intersection(tagged.flags))}
    stock = stock_sentences(document) if FORMULAIC in flags else []
    return Feedback(
        flags=flags,
        scores=[_score(trait, scored) for trait in traits if not np.isnan(scored.scores[trait.trait])],
        paragraphs=[list(_parts(one, tagged)) for one in document.paragraphs] if document.text else [],
        strength=_strength(essay, found),
        steps=[],
        words=int(scored.measures.get("words", 0)),
        set_aside=list(dict.fromkeys(part for part, _ in document.set_aside)),
        all_steps=[_step(essay, finding) for finding in found],
        mistakes=[Mark(**vars(one), place=document.clean_span(one.start, one.end)) for one in mistakes],
        stock_sentences=[document.text[slice(*document.clean_span(*sentence))] for sentence in stock],
        reading_notes=reading_notes(document),
    )


def _strength(essay: TaggedEssay, found: Sequence[Finding]) -> Remark | None:
    best = strongest(essay, found)
    if best is None:
        return None
    name, praise = WORDING["parts"][best.discourse_type]
    return _remark(best.discourse_type, name, praise, passage=essay.whole_sentences(best.span))


def _step(essay: TaggedEssay, finding: Finding) -> Remark:
    said = WORDING["steps"][finding.kind]
    own_words = _gist(finding.related) if finding.related else ""
    advice = said["variants"][finding.variant] if finding.variant else said["advice"]
    if own_words and "in_own_words" in said:
        advice = said["in_own_words"].format(own_words)
    return _remark(
        finding.kind, said["title"], advice, passage=essay.whole_sentences(finding.passage), side=finding.side
    )


def _remark(kind: str, title: str, advice: str, *, passage: Span, side: Side = "at") -> Remark:
    return Remark(
        kind=kind,
        title=title,
        advice=advice,
        quote=_quote(passage.text),
        start=passage.start,
        end=passage.end,
        side=side,
        place=(passage.clean_start, passage.clean_end),
    )


def _gist(passage: Span) -> str:
    """Its point in the writer's own words, or nothing if no short statement of it can be cut out."""
    sentences = passage.sentences
    if len(sentences) > 1 or passage.text.endswith("?"):
        return ""
    point = _GROUNDS.split(_RUN_UP.sub("", passage.text, count=1))[0].strip(" .,!")
    is_quotable = _FEWEST_OWN_WORDS <= len(point.split()) <= _MOST_OWN_WORDS and '"' not in point
    return point if is_quotable and not _ABOUT_ITSELF.search(point) else ""


def _quote(text: str) -> str:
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
    return Score(trait.trait, trait.title, scale, trait.meanings, raw=raw, score=score, low=low, high=high)
