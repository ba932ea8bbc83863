"""What a scorer reacted to in one essay."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pandas as pd

from nea_disco.errors import ConfigError, InputError
from nea_disco.evaluation.attacks import Essay, paragraphs_of, text_of
from nea_disco.evaluation.probes.links import link_strengths
from nea_disco.evaluation.probes.subject import Context, Subject
from nea_disco.report.explanation import Explanation, Paragraph, Score, Sentence, Stretch
from nea_disco.text.indicators import built_in_indicators
from nea_disco.text.paragraph_functions import default_rules
from nea_disco.text.tokenizer import WORD_PATTERN, words

# The essay is scored once for each sentence, so the work grows with the square of its length.
_MOST_WORK = 3 * 10**7


def explanation(subject: Subject, name: str, text: str, context: Context, trait: str | None) -> Explanation:
    """Of a clean text. Its sentences' effects are on this `trait`: by default, the first that is guarded."""
    assert subject.marker is not None
    spec, essay = subject.marker.spec, paragraphs_of(text)
    traits = {own.casefold(): own for own in subject.outputs}
    if (chosen := traits.get(trait.casefold()) if trait else subject.outputs[0]) is None:
        raise ConfigError(
            f'--trait "{trait}": the scorer has no such trait. Choose from: {", ".join(traits.values())}.'
        )
    sentences = list(chain(*essay))
    if not can_explain(essay):
        raise InputError(
            f"essay {name}: {len(sentences):,} sentences and {len(text):,} characters are too many to explain, since "
            "it is scored again without each sentence. Give a part of it."
        )
    whole, by_trait = sentence_effects(subject, essay, context)
    effects = by_trait[chosen].fillna(0)
    links = [None, *link_strengths(subject.reader.encoder, subject.reader.corpus([text_of(essay)]))[0].tolist()]
    found = map(Sentence, range(1, len(sentences) + 1), map(_stretches, sentences), effects.tolist(), links)
    tokens = [list(map(words, paragraph)) for paragraph in essay]
    functions = (spec.function_rules or default_rules()).functions(tokens, words(context.prompt) * spec.uses_prompts)
    scales = {own: by_group.get(context.group) for own, by_group in spec.scales.by_trait.items()}
    return Explanation(
        name,
        [Score(own, float(whole[own]), scale) for own, scale in scales.items() if scale],
        list(filter(None, whole["flags"].split(";"))),
        chosen,
        [Paragraph(function, [next(found) for _ in own]) for function, own in zip(functions, essay, strict=True)],
        reads_functions=spec.function_rules is not None,
    )


def can_explain(essay: Essay) -> bool:
    return sum(map(len, essay)) * len(text_of(essay)) <= _MOST_WORK


def sentence_effects(subject: Subject, essay: Essay, context: Context) -> tuple["pd.Series[Any]", pd.DataFrame]:
    """The essay's outputs and flags, and for each sentence those outputs less the essay's without it."""
    texts = [text_of(essay), *_each_left_out(essay)]
    judged = subject.judged(texts, [context] * len(texts))
    outputs = judged[subject.outputs]
    return judged.iloc[0], outputs.iloc[0] - outputs.iloc[1:]


def _each_left_out(essay: Essay) -> Iterator[str]:
    for number, paragraph in enumerate(essay):
        for at in range(len(paragraph)):
            rest = [*essay[:number], paragraph[:at] + paragraph[at + 1 :], *essay[number + 1 :]]
            yield text_of(list(filter(None, rest)))


def _stretches(sentence: str) -> list[Stretch]:
    """The whole sentence, cut at its discourse indicators."""
    tokens, indicators = list(re.finditer(WORD_PATTERN, sentence)), built_in_indicators()
    stretches, done = [], 0
    for at, phrase in indicators.find([token[0].lower() for token in tokens]):
        start, end = tokens[at].start(), tokens[at + len(phrase) - 1].end()
        stretches += [Stretch(sentence[done:start]), Stretch(sentence[start:end], indicators.senses[phrase])]
        done = end
    return [*stretches, Stretch(sentence[done:])]
