"""Essays and raters' scores for a scorer that is already trained, read under that scorer's traits and scales."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from nea_disco.config import PathLike
from nea_disco.errors import ConfigError, InputError
from nea_disco.features.corpus import Ints, analyse
from nea_disco.io.essays import EMPTY, Essays, Layout, read_essays
from nea_disco.io.labels.origins import writers_of
from nea_disco.io.labels.rubric import Rubric, optional_scores
from nea_disco.io.labels.scales import Scale, Scales
from nea_disco.io.problems import Problems
from nea_disco.io.tables.names import key
from nea_disco.progress import log
from nea_disco.scoring.clusters import clusters_of
from nea_disco.text.hashes import essay_hash

UNKNOWN_TRAINING = "is from an earlier release, and does not record its training essays. Leave out any that are here."
# A scorer's scale may have been inferred from few essays, so some later scores can fall outside it.
_MOST_OFF_SCALE = 0.2


def essays_with_text(path: PathLike, layout: Layout, problems: Problems) -> Essays:
    essays = read_essays(path, layout).readable(problems)
    for essay, document in enumerate(essays.documents):
        if not document.text and (document.raw or not document.fault):
            problems.unused(essays.place(essay), essays.ids[essay], document.fault or EMPTY)
    if not any(essays.texts):
        raise InputError(f"{essays.table.path}: no essay has any text.", "Check --text-column.")
    return essays.only([essay for essay, text in enumerate(essays.texts) if text])


def matching_trait(name: str, traits: Sequence[str], is_only_one: bool) -> str | None:
    """The trait of this name, whatever its case. If each side has only one, the names need not match."""
    if is_only_one and len(traits) == 1:
        return traits[0]
    return next((trait for trait in traits if key(trait) == key(name)), None)


def traits_of(rubric: Rubric, traits: Sequence[str]) -> list[str]:
    """For each trait of the rubric, the one of these that it stands for."""
    matched = []
    for name in rubric.names:
        trait = matching_trait(name, traits, is_only_one=len(rubric.names) == 1)
        if trait is None or trait in matched:
            fault = "names the same trait twice" if trait else f"is none of the traits: {', '.join(traits)}"
            raise ConfigError(f'--score "{name[:60]}" {fault}. For a column with another name, write TRAIT=COLUMN.')
        if key(trait) != key(name):
            log.info(f'Taking "{name}" for the raters\' scores of the only trait, {trait}.')
        matched.append(trait)
    return matched


def raters_scores(essays: Essays, rubric: Rubric, scales: Scales, problems: Problems) -> np.ndarray:
    """A row an essay and a column a trait, with NaN for no score. The scorer's `scales` give any levels."""
    levels = next((scale.levels for scale in scales.labelled.values()), ())
    is_numeric = rubric.scales or rubric.prompt_scales or rubric.combine == "sum"
    rubric = replace(rubric, scale_by=scales.column or "none", levels=() if is_numeric else levels)
    return optional_scores([essays], rubric, problems)


def check_on_scale(
    source: str, trait: str, human: np.ndarray, groups: np.ndarray, scales: Mapping[str, Scale], advice: str
) -> None:
    """Raise an error if the raters plainly used another scale than the scorer."""
    for group, scale in scales.items():
        scores = human[(groups == group) & ~np.isnan(human)]
        if len(scores) and np.mean((scores < scale.low) | (scores > scale.high)) > _MOST_OFF_SCALE:
            where = f' on the prompt "{group}"' if group else ""
            fault = f'the scores for "{trait}"{where} run from {scores.min():g} to {scores.max():g}'
            raise InputError(f"{source}: {fault}, but the scorer's scale is {scale}.", advice)


def clusters_in(essays: Essays) -> Ints:
    """Near-copies, and the essays of one writer, are not independent."""
    return clusters_of(analyse(essays.documents), list(map(essay_hash, essays.texts)), writers_of([essays]))
