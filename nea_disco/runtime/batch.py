"""The flags that depend on the other essays of a batch. No score does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from nea_disco.data.relevance import log_odds_among
from nea_disco.io.model_file import ModelFile, shipped_relevance
from nea_disco.runtime.duplicates import duplicates
from nea_disco.runtime.flags import OFF_TOPIC
from nea_disco.runtime.predictor import Prediction

_FEWEST_PEERS = 5
# The log-odds of being on the other essays' topic above which an essay is taken to be on their prompt.
_LIKE_PEERS = -1.0


def among_peers(predictions: Sequence[Prediction], model: ModelFile) -> list[Prediction]:
    """An essay is not off-topic if it is like most of those with its prompt, and they are not.

    A title, or a prompt that only points to a reading, says far less of a topic than such essays do. But an essay
    that lost points for its relevance has a flag with a reason of its own, and no batch lifts that one.
    """
    found, groups = list(predictions), defaultdict[str, list[int]](list)
    for at, prediction in enumerate(predictions):
        if prediction.prompt and prediction.bag is not None:
            groups[prediction.prompt].append(at)
    for group in groups.values():
        doubted = [at for at in group if OFF_TOPIC in found[at].flags]
        on_topic = [at for at in group if all(flag.name != OFF_TOPIC.name for flag in found[at].flags)]
        if doubted and len(on_topic) >= max(_FEWEST_PEERS, len(group) - len(on_topic)):
            sides = ([found[at].bag for at in side] for side in (doubted, on_topic))
            essays, peers = ([bag for bag in side if bag is not None] for side in sides)
            for at, log_odds in zip(
                doubted, log_odds_among(essays, peers, model.relevance or shipped_relevance()), strict=True
            ):
                if log_odds > _LIKE_PEERS:
                    found[at] = replace(found[at], flags=[flag for flag in found[at].flags if flag != OFF_TOPIC])
    return found


def as_one_batch(predictions: Sequence[Prediction], ids: Sequence[object], model: ModelFile) -> list[Prediction]:
    """Near-copies are flagged too."""
    if len(predictions) < 2:
        return list(predictions)
    found = duplicates(b"".join(prediction.signature for prediction in predictions), ids)
    cleared = enumerate(among_peers(predictions, model))
    return [replace(one, flags=[*one.flags, found[at]]) if at in found else one for at, one in cleared]
