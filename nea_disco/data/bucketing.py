"""Which essays share a batch: those of like length, so that little of it is padding."""

import numpy as np

from nea_disco.data.corpus import Ints

# Sorting within a pool of this many batches leaves little padding, yet gives new batch-mates each epoch.
_POOL = 100
# A batch is cut short where its padded size would pass this many tokens an essay, so one long essay costs no more.
_TOKENS_AN_ESSAY = 1200
# Out of training, a batch that is a quarter full takes no essay shorter than this share of its longest.
_LEAST_FILL = 0.88


def plan(
    essays: Ints,
    lengths: Ints,
    size: int,
    rng: np.random.Generator | None = None,
    alike: bool = True,
    room: int = _TOKENS_AN_ESSAY,
) -> list[Ints]:
    """These essays in batches of at most `size`: by length or, given `rng`, in random order.

    In random order, the essays of a batch are still `alike` in length, unless that is turned off.
    """
    most = size * (_POOL if alike else 1)
    pools = [essays] if rng is None else np.split(rng.permutation(essays), range(most, len(essays), most))
    batches = []
    for pool in pools:
        pool = pool[np.argsort(-lengths[pool], kind="stable")]
        start = 0
        while start < len(pool):
            count = int(np.clip(size * room // lengths[pool[start]], 1, size))
            if rng is None:
                close = np.count_nonzero(lengths[pool[start : start + count]] >= _LEAST_FILL * lengths[pool[start]])
                count = min(count, max(int(close), size // 4))
            batches.append(pool[start : start + count])
            start += count
    return batches if rng is None else [batches[number] for number in rng.permutation(len(batches))]
