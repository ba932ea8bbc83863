"""Examples from the scores that a teacher has given in their assignments, whichever scorers those used."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from nea_disco.app.roster import Roster
from nea_disco.app.training.examples import Criterion, Examples
from nea_disco.feedback.essay import Trait
from nea_disco.feedback.overview import Student
from nea_disco.io.labels.scales import Scale
from nea_disco.io.output.writing import distinct_names


def corrected(roster: Roster) -> list[Student]:
    """The drafts that have a text, and a score of the teacher's."""
    drafts = (draft for history in roster.histories for draft in history.drafts.values())
    return [draft for draft in drafts if draft.overrides and draft.feedback.text]


def examples_of(rosters: Sequence[Roster]) -> Examples:
    """Traits are pooled if they share a scale and a title. The title may differ if no scorer has two on that scale."""
    essays = [(roster, draft) for roster in rosters for draft in corrected(roster)]
    counts = (Counter(trait.scale for trait in roster.group.traits) for roster in rosters)
    shared_scales = {scale for count in counts for scale in count if count[scale] > 1}
    traits = dict[tuple[Scale, str], Trait]()
    marks = defaultdict[tuple[Scale, str], np.ndarray](lambda: np.full(len(essays), np.nan))
    for at, (roster, draft) in enumerate(essays):
        for trait in roster.group.traits:
            key = trait.scale, trait.title.casefold() if trait.scale in shared_scales else ""
            traits.setdefault(key, trait)
            marks[key][at] = draft.overrides.get(trait.trait, np.nan)
    titles = distinct_names([trait.title for trait in traits.values()])
    return Examples(
        texts=[draft.feedback.text for _, draft in essays],
        criteria=[Criterion(title, traits[key].scale, marks[key]) for title, key in zip(titles, traits, strict=True)],
        writers=[draft.name for _, draft in essays],
        prompts=[roster.assignment.prompt or roster.assignment.name for roster, _ in essays],
    )
