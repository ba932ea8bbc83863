"""What a scorer reacted to in one essay."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from nea_disco.config import SCORE_TYPES
from nea_disco.errors import ConfigError
from nea_disco.evaluation.probes.attribution import Attribution, attribution
from nea_disco.evaluation.probes.links import link_strengths
from nea_disco.evaluation.probes.passages import passage_effects
from nea_disco.features.corpus import analyse
from nea_disco.io.labels.scales import Scale
from nea_disco.scoring.flags.checks import Flag
from nea_disco.scoring.predictor import Context, Prediction, Predictor, ScorerPredictor
from nea_disco.text.document import Document, Span
from nea_disco.text.elements import DISCOURSE_TYPES, Element, paragraph_functions
from nea_disco.text.indicators import built_in_indicators
from nea_disco.text.paragraph_functions import default_rules
from nea_disco.text.tokenizer import words

_LISTED = 3
# An effect under this share of the scale's range goes unmarked.
_LEAST_EFFECT = 0.0025


class Stretch(NamedTuple):
    """A part of a sentence, with its `sense` if it is a discourse indicator."""

    text: str
    sense: str = ""


class Sentence(NamedTuple):
    """`effect` is the essay's raw score less its score without this sentence's `passage`, which counts from 0.

    `link` ties it to the one before.
    """

    number: int
    stretches: list[Stretch]
    effect: float
    link: float | None
    passage: range

    @property
    def text(self) -> str:
        return "".join(stretch.text for stretch in self.stretches)


class Part(NamedTuple):
    """A stretch of a paragraph, with the discourse element that it is in, if any."""

    text: str
    element: Element | None


class Paragraph(NamedTuple):
    function: str
    sentences: list[Sentence]
    parts: list[Part]


class Score(NamedTuple):
    """The `value` is what is left after the `deduction` for relevance. The grade goes by the `scaled` score."""

    trait: str
    value: float
    scaled: float
    scale: Scale
    deduction: float
    range: tuple[float, float] | None

    @property
    def grade(self) -> str:
        """As `score --details` gives it. A scale with no steps has none."""
        if self.scale.levels:
            return self.scale.level(self.scaled)
        return f"{float(self.scale.rounded(np.array(self.scaled))):g}" if self.scale.step else ""


@dataclass(frozen=True)
class Explanation:
    """The sentences' effects are on `trait`. `types` are those of the tagger, which may not be the scorer's own.

    The paragraphs' functions are `by_rules` or from the tagger, and the scorer may or may not read them.
    """

    essay_id: str
    fingerprint: str
    score_type: str
    scores: list[Score]
    attribution: Attribution
    flags: list[Flag]
    is_new_prompt: bool
    trait: str
    paragraphs: list[Paragraph]
    types: list[str]
    own_tagger: bool
    by_rules: bool
    reads_functions: bool
    set_aside: list[tuple[str, str]]

    @cached_property
    def sentences(self) -> list[Sentence]:
        return [sentence for paragraph in self.paragraphs for sentence in paragraph.sentences]

    @cached_property
    def has_long_passages(self) -> bool:
        return any(len(sentence.passage) > 1 for sentence in self.sentences)

    @cached_property
    def least_effect(self) -> float:
        spans = (score.scale.high - score.scale.low for score in self.scores if score.trait == self.trait)
        return _LEAST_EFFECT * max(spans, default=1)

    @cached_property
    def weakest(self) -> list[Sentence]:
        """The sentences after the weakest links, weakest first. Of a few links, a third at most are called weak."""
        linked = sorted(self.sentences[1:], key=lambda sentence: sentence.link or 0)
        return linked[: min(_LISTED, len(linked) // 3)]

    @property
    def indicators(self) -> dict[str, Counter[str]]:
        """By sense, how often each is used."""
        senses: dict[str, Counter[str]] = defaultdict(Counter)
        for text, sense in chain.from_iterable(sentence.stretches for sentence in self.sentences):
            if sense:
                senses[sense][text.lower()] += 1
        return senses


def explanation(
    scorer: ScorerPredictor,
    tagger: Predictor,
    name: str,
    document: Document,
    *,
    context: Context,
    trait: str | None = None,
    score_type: str = SCORE_TYPES[0],
) -> Explanation:
    """Its sentences' effects are on this `trait`: by default, the first of the order traits."""
    spec = scorer.spec
    (issued,) = scorer.predict([document], [context], score_type)
    scales = {name: own[issued.group] for name, own in spec.scales.by_trait.items() if issued.group in own}
    chosen = _chosen_trait([output for output in scorer.probed_outputs if output in scales], trait)
    assert tagger.model.tagging is not None
    types = tagger.model.tagging.types
    elements = tagger.predict([document])[0].elements
    by_rules = spec.pfe_rules is not None or not set(types) <= set(DISCOURSE_TYPES)
    if by_rules:
        prompt = words(context.prompt) * spec.uses_prompts
        functions = (spec.pfe_rules or default_rules()).functions(analyse([document]).paragraphs(0), prompt)
    else:
        functions = paragraph_functions(elements, [paragraph.start for paragraph in document.paragraphs])
    sentences = _sentences(scorer, document, context, chosen)
    paragraphs = [
        Paragraph(function, [*islice(sentences, len(paragraph.sentences))], _parts(paragraph, elements))
        for function, paragraph in zip(functions, document.paragraphs, strict=True)
    ]
    return Explanation(
        essay_id=name,
        fingerprint=scorer.model.fingerprint,
        is_new_prompt=issued.is_new_prompt,
        score_type=score_type,
        scores=[_score(issued, output, scale) for output, scale in scales.items()],
        attribution=attribution(scorer, issued, context, score_type),
        flags=issued.flags,
        trait=chosen,
        paragraphs=paragraphs,
        types=types,
        own_tagger=scorer.tagger is not None,
        by_rules=by_rules,
        reads_functions=spec.pfe,
        set_aside=document.set_aside,
    )


def _chosen_trait(traits: Sequence[str], asked: str | None) -> str:
    chosen = {trait.casefold(): trait for trait in traits}.get(asked.casefold()) if asked else traits[0]
    if chosen is None:
        raise ConfigError(f'--trait "{asked}": the scorer has no such trait. Choose from: {", ".join(traits)}.')
    return chosen


def _score(issued: Prediction, trait: str, scale: Scale) -> Score:
    low, high = issued.ranges[trait]
    return Score(
        trait,
        value=issued.scores[trait],
        scaled=issued.scaled[trait],
        scale=scale,
        deduction=issued.deductions.get(trait, 0),
        range=None if np.isnan(low) else (low, high),
    )


def _sentences(scorer: ScorerPredictor, document: Document, context: Context, trait: str) -> Iterator[Sentence]:
    spans = [sentence for paragraph in document.paragraphs for sentence in paragraph.sentences]
    links = [None, *link_strengths(scorer.model, scorer.analyse([document]))[0].tolist()]
    for passage, effect in passage_effects(scorer, document, context, trait).items():
        for at in passage:
            yield Sentence(at + 1, _stretches(spans[at]), effect, links[at], passage)


def _parts(paragraph: Span, elements: Sequence[Element]) -> list[Part]:
    """The `elements` are in order, and do not overlap."""

    def holder(token: Span) -> Element | None:
        start = token.start
        at = bisect_right(elements, start, key=attrgetter("start")) - 1
        return elements[at] if at >= 0 and start < elements[at].end else None

    tokens = (token for sentence in paragraph.sentences for token in sentence.tokens)
    runs = [(element, list(run)) for element, run in groupby(tokens, holder)]
    return [Part(paragraph.document.text[run[0].clean_start : run[-1].clean_end], element) for element, run in runs]


def _stretches(sentence: Span) -> list[Stretch]:
    """The whole sentence, cut at its discourse indicators."""
    tokens = sentence.tokens
    indicators = built_in_indicators()
    text = sentence.document.text
    stretches = []
    done = sentence.clean_start
    for at, phrase in indicators.find([token.text.lower() for token in tokens]):
        start = tokens[at].clean_start
        end = tokens[at + len(phrase) - 1].clean_end
        stretches += [Stretch(text[done:start]), Stretch(text[start:end], indicators.senses[phrase])]
        done = end
    return [*stretches, Stretch(text[done : sentence.clean_end])]
