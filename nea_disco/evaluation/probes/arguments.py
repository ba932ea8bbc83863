"""Whether a scorer reads the argument: its spans, its paragraph functions, and what its scores know beyond length."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from nea_disco.evaluation.bootstrap import Sample, ratio
from nea_disco.evaluation.findings import Figures, figures_of
from nea_disco.evaluation.measures import Moments, length_measures
from nea_disco.evaluation.spans import Elements, by_essay_sample, effectiveness_figures, span_figures
from nea_disco.features.corpus import analyse
from nea_disco.scoring.predictor import Context, Prediction, Predictor
from nea_disco.text.elements import DISCOURSE_TYPES, paragraph_functions, types_of
from nea_disco.text.paragraph_functions import FUNCTION_NAMES, default_rules
from nea_disco.text.tokenizer import words

LENGTH = "number of words"


def length_figures(predictions: Sequence[Prediction], human: Mapping[str, np.ndarray]) -> Iterator[Figures]:
    """For each trait that people scored too: the correlations with theirs, and what is left of it given length."""
    lengths = np.array([prediction.measures["words"] for prediction in predictions])
    for trait in (name for name in predictions[0].scores if name in human):
        machine = np.array([prediction.scores[trait] for prediction in predictions])
        known = ~np.isnan(human[trait] + machine)
        sides = (human[trait][known], machine[known])
        sample = Sample.resampled(known.sum())
        measures = {
            "pearson": Moments.of(*sides, sample).pearson,
            "length_pearson": Moments.of(sides[0], np.log1p(lengths[known]), sample).pearson,
            "partial_r": length_measures(*sides, lengths[known], sample)["partial_r"],
        }
        yield {"trait": trait, "essays": int(known.sum()), **figures_of(measures)}


def tagging_figures(
    model: Predictor,
    predictions: Sequence[Prediction],
    contexts: Sequence[Context],
    labels: tuple[Elements, Elements],
    prompt_names: Sequence[str],
) -> Figures:
    """`labels` are people's elements, and those that they rated."""
    true, rated = labels
    documents = [prediction.document for prediction in predictions]
    found = span_figures([one.raw for one in documents], true, [one.elements for one in predictions], prompt_names)
    found["effectiveness"] = None
    if any(rated) and model.tagger and model.tagger.tagging and model.tagger.tagging.rates:
        given = [context._replace(elements=tuple(own)) for context, own in zip(contexts, rated, strict=True)]
        found["effectiveness"] = effectiveness_figures(rated, [one.elements for one in model.predict(documents, given)])
    if set(types_of(true)) <= set(DISCOURSE_TYPES):
        labelled = [essay for essay in zip(predictions, contexts, true, strict=True) if essay[2]]
        found["paragraph_functions"] = list(_function_figures(*zip(*labelled, strict=True)))
    return found


def _function_figures(
    predictions: Sequence[Prediction], contexts: Sequence[Context], true: Elements
) -> Iterator[Figures]:
    """People's functions follow from their spans as the tagger's do from its own."""
    corpus = analyse(one.document for one in predictions)
    rules = default_rules()
    rows = list[tuple[object, ...]]()
    for essay, (prediction, context, elements) in enumerate(zip(predictions, contexts, true, strict=True)):
        starts = [paragraph.start for paragraph in prediction.document.paragraphs]
        functions = [paragraph_functions(spans, starts) for spans in (elements, prediction.elements)]
        functions.append(rules.functions(corpus.paragraphs(essay), words(context.prompt)))
        rows += [(essay, *letters) for letters in zip(*functions, strict=True)]
    essays, people, *sources = map(np.array, zip(*rows, strict=True))
    sample = by_essay_sample(essays)
    for source, given in zip(("tagger", "rules"), sources, strict=True):
        measures = {"accuracy": sample.means(given == people)[1]}
        for letter, name in FUNCTION_NAMES.items():
            matches, *counts = sample.sums((given == letter) & (people == letter), given == letter, people == letter)
            measures[name.lower()] = ratio(2 * matches, counts[0] + counts[1])
        yield {"source": source, "paragraphs": len(people), **figures_of(measures)}


def draft_figures(predictions: Sequence[Prediction], writers: Sequence[str], human: np.ndarray) -> Iterator[Figures]:
    """Of the revisions that changed people's score, the share that move each output the same way. A tie counts half.

    Each writer's drafts stand together, and in their order.
    """
    steps = np.array([first == second for first, second in pairwise(writers)], bool) & (np.diff(human) != 0)
    outputs = {name: [one.scores[name] for one in predictions] for name in predictions[0].scores}
    outputs[LENGTH] = [prediction.measures["words"] for prediction in predictions]
    agreed = {name: (np.sign(np.diff(values) * np.diff(human))[steps] + 1) / 2 for name, values in outputs.items()}
    sample = by_essay_sample(np.array(writers[1:], object)[steps])
    for name, values in agreed.items():
        _, share, gain = sample.means(values, values - agreed[LENGTH])
        yield {"output": name, "revisions": int(steps.sum()), **figures_of({"same_way": share, "over_length": gain})}
