"""What is gained by giving some essays to people: first the flagged ones, and then those nearest a cut."""

from collections.abc import Iterator, Sequence

import numpy as np

from nea_disco.evaluation.study import Measures, Part, Study, averaged
from nea_disco.io.labels.scales import Scale

SHARES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75)
_STEPS_OF_ANY_SCALE = 4


def review_curve(study: Study) -> Iterator[tuple[float, Measures]]:
    """For each share of the essays: agreement once people have scored those, and had they been drawn at random.

    An essay agrees if both scores fall between the same cuts. Without any, each point of the scale has its own.
    """
    evidence = study.evidence
    machine = study.grades()[0]
    flagged = np.zeros(len(machine), bool) if evidence.flagged is None else evidence.flagged
    cuts = evidence.cuts.get(study.trait.name, [])
    parts = [_curve(part, machine[part.mask], flagged[part.mask], cuts) for part in study.parts.values()]
    return zip(SHARES, map(averaged, zip(*parts, strict=True)), strict=True)


def _curve(part: Part, machine: np.ndarray, flagged: np.ndarray, cuts: Sequence[float]) -> Iterator[Measures]:
    boundaries = np.sort([part.scale.boundary(cut) for cut in cuts] or _between_points(part.scale))
    differs = boundaries.searchsorted(machine, "right") != boundaries.searchsorted(part.human, "right")
    distances = np.abs(machine[:, None] - boundaries).min(axis=1, initial=np.inf)
    # Ties are broken by chance, since a table may be sorted by its scores.
    order = np.lexsort([np.random.default_rng(0).random(len(machine)), distances, ~flagged])
    for share in SHARES:
        is_sent = np.argsort(order) < round(share * len(order))
        _, left, at_first = part.sample.means(differs & ~is_sent, differs)
        at_random = at_first * (1 - is_sent.mean())
        yield {"agreement": 1 - left, "at_random": 1 - at_random, "gain": at_random - left}


def _between_points(scale: Scale) -> list[float]:
    step = scale.step or (scale.high - scale.low) / _STEPS_OF_ANY_SCALE or 1
    return [*map(float, np.arange(scale.low + step / 2, scale.high, step))]
