"""A tagger against people's spans, by the Feedback Prize's measures: span F1 (2021), and log loss (2022)."""

import re
from collections.abc import Sequence

import numpy as np

from nea_disco.evaluation.bootstrap import Draws, Sample, ratio
from nea_disco.evaluation.findings import Figures, figures_of
from nea_disco.text.elements import Element, types_of

# Each essay's.
Elements = Sequence[Sequence[Element]]

_WORD = re.compile(r"\S+")
_LEAST_PROBABILITY = 1e-15


def span_counts(texts: Sequence[str], true: Elements, predicted: Elements, types: Sequence[str]) -> np.ndarray:
    """The true spans, the predicted ones and their matches, as (3, types, essays).

    Two spans of a type match if each holds half of the other's words, and no span matches twice.
    """
    counts = np.zeros((3, len(types), len(texts)))
    for essay, (text, *sides) in enumerate(zip(texts, true, predicted, strict=True)):
        words = np.array([word.span() for word in _WORD.finditer(text)]).reshape(-1, 2)
        wanted, found = (_in_words(elements, words) for elements in sides)
        left = list(wanted)
        for span in found:
            match = next((other for other in left if _is_match(span, other)), None)
            if match:
                left.remove(match)
        for at, name in enumerate(types):
            total, given, missed = (sum(span[0] == name for span in spans) for spans in (wanted, found, left))
            counts[:, at, essay] = total, given, total - missed
    return counts


def _in_words(elements: Sequence[Element], words: np.ndarray) -> list[tuple[str, int, int]]:
    """Each with the words that it touches."""
    firsts = np.searchsorted(words[:, 1], [element.start for element in elements], "right").tolist()
    lasts = np.searchsorted(words[:, 0], [element.end for element in elements]).tolist()
    return sorted(zip((element.discourse_type for element in elements), firsts, lasts, strict=True))


def _is_match(one: tuple[str, int, int], other: tuple[str, int, int]) -> bool:
    shared = min(one[2], other[2]) - max(one[1], other[1])
    return one[0] == other[0] and 2 * shared >= max(one[2] - one[1], other[2] - other[1])


def f1_scores(counts: np.ndarray, sample: Sample) -> Draws:
    """A row a type, from `span_counts`. It is undefined for one that neither side has."""
    true, predicted, matches = (np.array(sample.sums(*rows)) for rows in counts)
    return ratio(2 * matches, true + predicted)


def span_figures(texts: Sequence[str], true: Elements, predicted: Elements, prompts: Sequence[str] = ()) -> Figures:
    """Span F1, which is the mean over the types; and each type's and each prompt's. Only labelled essays count."""
    kept = np.array(list(map(bool, true)))
    types = types_of(true)
    counts = span_counts(texts, true, predicted, types)[:, :, kept]
    sample = Sample.resampled(kept.sum())

    def mean(essays: np.ndarray) -> Figures:
        scores = np.ma.masked_invalid(f1_scores(counts[:, :, essays], sample.only(essays)))
        return {"essays": int(essays.sum()), **figures_of({"f1": scores.mean(axis=0).filled(np.nan)})}

    whole = mean(kept[kept])
    totals = counts[0].sum(axis=1).astype(int).tolist()
    by_type = zip(types, totals, f1_scores(counts, sample), strict=True)
    rows = [{"type": name, "spans": total, **figures_of({"f1": draws})} for name, total, draws in by_type]
    labels = np.array(prompts or [""] * len(texts), object)[kept]
    by_prompt = [{"prompt": name, **mean(labels == name)} for name in sorted(set(labels))]
    return whole | {"types": [*rows, {"type": "(mean)", "spans": sum(totals), **whole}], "prompts": by_prompt}


def effectiveness_figures(true: Elements, predicted: Elements) -> Figures | None:
    """Of rated spans, which both sides give in one order. The prior gives each rating its share among these spans."""
    essays = np.repeat(np.arange(len(true)), list(map(len, true)))
    if not len(essays):
        return None
    ratings = rating_rows(true)
    given = {"log_loss": rating_rows(predicted), "prior": ratings.mean(axis=0)}
    _, *means = by_essay_sample(essays).means(*(log_losses(ratings, chances) for chances in given.values()))
    return {"spans": len(essays), **figures_of(dict(zip(given, means, strict=True)))}


def rating_rows(elements: Elements) -> np.ndarray:
    return np.array([element.probabilities for own in elements for element in own])


def log_losses(ratings: np.ndarray, chances: np.ndarray) -> np.ndarray:
    return np.asarray(-np.sum(ratings * np.log(np.maximum(chances, _LEAST_PROBABILITY)), axis=1))


def by_essay_sample(essays: np.ndarray) -> Sample:
    """For items that are resampled with the essay of this number."""
    distinct, numbers = np.unique(essays, return_inverse=True)
    return Sample.resampled(len(distinct)).only(numbers)
