"""What a scorer reacted to in one essay."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, islice, pairwise
from typing import NamedTuple

import numpy as np

from nea_disco.errors import ConfigError, InputError
from nea_disco.features.corpus import Corpus, analyse
from nea_disco.features.overlap import COMMONEST
from nea_disco.io.labels.scales import Scale
from nea_disco.model_file.contents import ModelFile
from nea_disco.scoring.attacks.text import Essay, text_of
from nea_disco.scoring.flags.checks import Flag
from nea_disco.scoring.predictor import Context, Prediction, Predictor, ScorerPredictor
from nea_disco.text.document import Document, Span
from nea_disco.text.elements import DISCOURSE_TYPES, Element, paragraph_functions
from nea_disco.text.indicators import built_in_indicators
from nea_disco.text.paragraph_functions import default_rules
from nea_disco.text.tokenizer import words

# The essay is scored once for each sentence, so the work grows with the square of its length.
_MOST_WORK = 3 * 10**7
_LISTED = 3
# An effect under this share of the scale's range goes unmarked.
_LEAST_EFFECT = 0.0025
# A sentence of few words says little, so it is drawn towards a usual likeness as if by two words more.
_USUAL = 0.8
_PRIOR_WORDS = 2
_NEIGHBOUR_WEIGHT = 0.5


class Stretch(NamedTuple):
    """A part of a sentence, with its `sense` if it is a discourse indicator."""

    text: str
    sense: str = ""


class Sentence(NamedTuple):
    """`effect` is the essay's score less its score without this sentence. `link` ties it to the one before."""

    number: int
    stretches: list[Stretch]
    effect: float
    link: float | None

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
    """The `value` is what is left after the `deduction` for relevance. A level goes by the `scaled` score."""

    trait: str
    value: float
    scaled: float
    scale: Scale
    deduction: float


@dataclass(frozen=True)
class Explanation:
    """The sentences' effects are on `trait`. `types` are those of the tagger, which may not be the scorer's own.

    The paragraphs' functions are `by_rules` or from the tagger, and the scorer may or may not read them.
    """

    essay_id: str
    scores: list[Score]
    flags: list[Flag]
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
    scorer: ScorerPredictor, tagger: Predictor, name: str, document: Document, context: Context, trait: str | None
) -> Explanation:
    """Its sentences' effects are on this `trait`: by default, the first of the order traits."""
    spec = scorer.spec
    essay = document.sentence_texts()
    traits = {output.casefold(): output for output in scorer.probed_outputs}
    chosen = traits.get(trait.casefold()) if trait else scorer.probed_outputs[0]
    if chosen is None:
        choices = ", ".join(traits.values())
        raise ConfigError(f'--trait "{trait}": the scorer has no such trait. Choose from: {choices}.')
    if not can_explain(essay):
        raise InputError(
            f"essay {name}: {sum(map(len, essay)):,} sentences and {len(document.text):,} characters are too many to "
            "explain, since it is scored again without each sentence. Give a part of it."
        )
    whole, effects = sentence_effects(scorer, document, context, chosen)
    links = [None, *link_strengths(scorer.model, scorer.analyse([document]))[0].tolist()]
    stretches = (_stretches(sentence) for paragraph in document.paragraphs for sentence in paragraph.sentences)
    found = map(Sentence, range(1, len(links) + 1), stretches, np.nan_to_num(effects).tolist(), links)
    assert tagger.model.tagging is not None
    types = tagger.model.tagging.types
    elements = tagger.predict([document])[0].elements
    by_rules = spec.pfe_rules is not None or not set(types) <= set(DISCOURSE_TYPES)
    if by_rules:
        prompt = words(context.prompt) * spec.uses_prompts
        functions = (spec.pfe_rules or default_rules()).functions(analyse([document]).paragraphs(0), prompt)
    else:
        functions = paragraph_functions(elements, [paragraph.start for paragraph in document.paragraphs])
    scales = {name: by_group.get(context.group) for name, by_group in spec.scales.by_trait.items()}
    scores = [
        Score(name, whole.scores[name], whole.scaled[name], scale, deduction=whole.deductions.get(name, 0))
        for name, scale in scales.items()
        if scale
    ]
    paragraphs = [
        Paragraph(label, [*islice(found, len(paragraph.sentences))], _parts(paragraph, elements))
        for label, paragraph in zip(functions, document.paragraphs, strict=True)
    ]
    sources = types, scorer.tagger is not None, by_rules, spec.pfe
    return Explanation(name, scores, whole.flags, chosen, paragraphs, *sources, document.set_aside)


def _parts(paragraph: Span, elements: Sequence[Element]) -> list[Part]:
    def holder(token: Span) -> Element | None:
        return next((element for element in elements if element.start <= token.start < element.end), None)

    tokens = (token for sentence in paragraph.sentences for token in sentence.tokens)
    runs = [(element, list(run)) for element, run in groupby(tokens, holder)]
    return [Part(paragraph.document.text[run[0].clean_start : run[-1].clean_end], element) for element, run in runs]


def can_explain(essay: Essay) -> bool:
    return sum(map(len, essay)) * len(text_of(essay)) <= _MOST_WORK


def sentence_effects(
    model: Predictor, document: Document, context: Context, output: str
) -> tuple[Prediction, np.ndarray]:
    """The essay's prediction, and for each sentence this output less the essay's without it."""
    documents = [document, *map(Document, _each_left_out(document.sentence_texts()))]
    whole, *others = model.predict(documents, [context] * len(documents))
    return whole, np.array([whole.scores[output] - other.scores[output] for other in others])


def _each_left_out(essay: Essay) -> Iterator[str]:
    for number, paragraph in enumerate(essay):
        for at in range(len(paragraph)):
            rest = [*essay[:number], paragraph[:at] + paragraph[at + 1 :], *essay[number + 1 :]]
            yield text_of(list(filter(None, rest)))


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


def link_strengths(model: ModelFile, corpus: Corpus) -> list[np.ndarray]:
    """For each essay, a number for each two sentences in a row. Lower is weaker.

    A link is as strong as the worse of its sentences fits the rest of the essay, plus half their own likeness.
    """
    vectors = model.word_vectors
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    ids = corpus.ids(model.tokenizer)
    spans = corpus.sentence_spans(model.tokenizer)
    strengths = []
    for essay in range(len(corpus)):
        sentences = [ids[essay][start : start + length] for start, length in spans[essay]]
        sentences = [np.unique(tokens[tokens > COMMONEST]) for tokens in sentences]
        words, counts = np.unique(np.concatenate(sentences), return_counts=True)
        fits = [_likeness(vectors[tokens], vectors[words[counts > np.isin(words, tokens)]]) for tokens in sentences]
        neighbours = pairwise(vectors[tokens] for tokens in sentences)
        alike = [(_likeness(first, second) + _likeness(second, first)) / 2 for first, second in neighbours]
        strengths.append(np.minimum(fits[:-1], fits[1:]) + _NEIGHBOUR_WEIGHT * np.array(alike))
    return strengths


def _likeness(words: np.ndarray, others: np.ndarray) -> float:
    """The mean cosine between each word and the nearest of the others."""
    nearest = (words @ others.T).max(axis=1, initial=0)
    return float(nearest.sum() + _USUAL * _PRIOR_WORDS) / (len(nearest) + _PRIOR_WORDS)
