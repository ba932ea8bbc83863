"""A scorer and the shipped tagger, which together give feedback."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from nea_disco.feedback.composing import feedback_of
from nea_disco.feedback.essay import Feedback, Trait
from nea_disco.feedback.settings import DEFAULT_SETTINGS, Settings
from nea_disco.scoring.batch import Batch
from nea_disco.scoring.flags.drift import Drift
from nea_disco.scoring.predictor import Context, Prediction, Predictor, ScorerPredictor
from nea_disco.text.document import Document


@dataclass(frozen=True)
class Adviser:
    """The `tagger` may be the `scorer` itself. Only of a scorer that `is_shipped` do we know what its levels mean."""

    scorer: ScorerPredictor
    tagger: Predictor
    is_shipped: bool

    @cached_property
    def traits(self) -> dict[str, dict[str, Trait]]:
        """By the group that tells their scale, and then by name."""
        scales = self.scorer.spec.scales
        return {
            group: {
                name: Trait.of(name, own[group], self.is_shipped)
                for name, own in scales.by_trait.items()
                if group in own
            }
            for group in scales.groups
        }

    def feedback(self, scored: Sequence[Prediction], settings: Settings = DEFAULT_SETTINGS) -> list[Feedback]:
        """From the scorer's predictions."""
        tagged = scored if self.tagger is self.scorer else self.tagger.predict([one.document for one in scored])
        return [
            feedback_of(self.traits.get(one.group, {}).values(), one, other, settings)
            for one, other in zip(scored, tagged, strict=True)
        ]

    def advise(
        self,
        documents: Sequence[Document],
        contexts: Sequence[Context],
        settings: Settings = DEFAULT_SETTINGS,
        drift: Drift | None = None,
    ) -> list[tuple[Feedback, bytes]]:
        """Each with its signature, by which a class's near-copies are found. The essays are added to any `drift`."""
        scored = Batch(self.scorer.model).add(self.scorer.predict(documents, contexts))
        if drift:
            drift.add(one.measures for one in scored)
        return list(zip(self.feedback(scored, settings), (one.signature for one in scored), strict=True))
