"""A scorer, the shipped tagger and a finder of mistakes, which together give feedback."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from nea_disco.feedback.composing import feedback_of
from nea_disco.feedback.essay import Feedback, Trait
from nea_disco.feedback.settings import DEFAULT_SETTINGS, Settings
from nea_disco.proofreading.finder import MistakeFinder
from nea_disco.proofreading.mistake import Mistake
from nea_disco.scoring.batch import Batch
from nea_disco.scoring.flags.drift import Drift
from nea_disco.scoring.predictor import Context, Prediction, Predictor, ScorerPredictor
from nea_disco.text.document import Document


@dataclass(frozen=True)
class Adviser:
    """The `tagger` may be the `scorer` itself. Only of a scorer that `is_shipped` do we know what its levels mean."""

    scorer: ScorerPredictor
    tagger: Predictor
    finder: MistakeFinder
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

    def predict(self, documents: Sequence[Document], contexts: Sequence[Context]) -> list[Prediction]:
        """With the flags that compare an essay with the others."""
        return list(Batch(self.scorer.model).add(self.scorer.predict(documents, contexts)))

    def whole_feedback(self, scored: Sequence[Prediction], mistakes: Sequence[Sequence[Mistake]]) -> list[Feedback]:
        """To be stored, and shown only `under` some settings."""
        tagged = scored if self.tagger is self.scorer else self.tagger.predict([one.document for one in scored])
        return [
            feedback_of(self.traits.get(one.group, {}).values(), one, other, own)
            for one, other, own in zip(scored, tagged, mistakes, strict=True)
        ]

    def feedback(self, scored: Sequence[Prediction], settings: Settings = DEFAULT_SETTINGS) -> list[Feedback]:
        whole = self.whole_feedback(scored, self.finder.find([one.document for one in scored]))
        return [feedback.under(settings, one.prompt) for feedback, one in zip(whole, scored, strict=True)]

    def advise(
        self,
        documents: Sequence[Document],
        contexts: Sequence[Context],
        settings: Settings = DEFAULT_SETTINGS,
        drift: Drift | None = None,
    ) -> list[tuple[Feedback, bytes]]:
        """Each with its signature, by which a class's near-copies are found. The essays are added to any `drift`."""
        scored = self.predict(documents, contexts)
        if drift:
            drift.add(one.measures for one in scored)
        return list(zip(self.feedback(scored, settings), (one.signature for one in scored), strict=True))
