"""From a batch of essays to their finished Predictions. Some flags depend on the rest of the batch; no score does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from nea_disco.features.relevance import Bag, log_odds_among
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.reading import shipped_relevance
from nea_disco.scoring.flags.checks import OFF_TOPIC, Flag
from nea_disco.scoring.flags.duplicates import duplicates
from nea_disco.scoring.predictor import Prediction

_FEWEST_PEERS = 5
# The log-odds of being on the other essays' topic above which an essay is taken to be on their prompt.
_LIKE_PEERS = -1.0


class Batch:
    """Essays that are scored together. A large batch comes in parts, and only a signature is kept of each essay."""

    def __init__(self, model: ModelFile) -> None:
        self._model = model
        self._signatures = bytearray()

    def add(self, predictions: Sequence[Prediction]) -> list[Prediction]:
        """The part's predictions with their final flags, but for `duplicate`, which must wait for the last part."""
        for prediction in predictions:
            self._signatures.extend(prediction.signature)
        cleared = self._like_their_peers(predictions)
        return [
            replace(one, flags=[flag for flag in one.flags if flag != OFF_TOPIC]) if at in cleared else one
            for at, one in enumerate(predictions)
        ]

    def duplicates(self, ids: Sequence[object]) -> dict[int, Flag]:
        """The flag of each essay that has a near-copy, by its place in the batch."""
        return duplicates(self._signatures, ids) if len(ids) > 1 else {}

    def _like_their_peers(self, predictions: Sequence[Prediction]) -> set[int]:
        """An essay is not off-topic if it is like most of those with its prompt, and they are not.

        A title, or a prompt that only points to a reading, says far less of a topic than such essays do. But an essay
        that lost points for its relevance has a flag with a reason of its own, and no batch lifts that one.
        """
        bags_by_prompt: dict[str, dict[int, Bag]] = defaultdict(dict)
        for at, prediction in enumerate(predictions):
            if prediction.prompt and prediction.bag is not None:
                bags_by_prompt[prediction.prompt][at] = prediction.bag
        cleared = set[int]()
        for bags in bags_by_prompt.values():
            doubted = {at: bag for at, bag in bags.items() if OFF_TOPIC in predictions[at].flags}
            peers = [bag for at, bag in bags.items() if not _is_off_topic(predictions[at])]
            if doubted and len(peers) >= max(_FEWEST_PEERS, len(bags) - len(peers)):
                log_odds = log_odds_among(list(doubted.values()), peers, self._model.relevance or shipped_relevance())
                cleared.update(at for at, own in zip(doubted, log_odds, strict=True) if own > _LIKE_PEERS)
        return cleared


def finished(predictions: Sequence[Prediction], ids: Sequence[object], model: ModelFile) -> list[Prediction]:
    """The predictions of a batch that comes in one part, with all their flags."""
    batch = Batch(model)
    predictions = batch.add(predictions)
    copies = batch.duplicates(ids)
    return [replace(one, flags=[*one.flags, copies[at]]) if at in copies else one for at, one in enumerate(predictions)]


def _is_off_topic(prediction: Prediction) -> bool:
    return any(flag.name == OFF_TOPIC.name for flag in prediction.flags)
