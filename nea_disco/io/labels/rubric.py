"""Scored essays with their scales: one for each trait, or one for each trait and prompt."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from nea_disco.errors import ConfigError, InputError
from nea_disco.io.corpora import ASAP_SCALES, ASAP_SCORE, ASAP_SET
from nea_disco.io.essays import Essays
from nea_disco.io.labels.mixed_scales import mixed_scales
from nea_disco.io.labels.origins import BLANK, prompt_column
from nea_disco.io.labels.ratings import Rated, StatedScales, Trait, rated
from nea_disco.io.labels.scales import ONE_GROUP, Scale, Scales, in_order, inferred_scale, spelt_alike, widest_step
from nea_disco.io.problems import Problems
from nea_disco.io.tables.joins import id_key
from nea_disco.io.tables.names import key
from nea_disco.io.tables.table import Table
from nea_disco.progress import log

_MOST_SUBGROUPS = 100


@dataclass(frozen=True)
class Rubric:
    """What the user says of the scores. `scales` has one entry, one a trait, or none.

    `prompt_scales` are for all the traits, by the value of the column `scale_by`. Any other scale is inferred.
    `levels` are the labels that people gave for all the traits, from the lowest.
    With `rank_within`, a score only ranks its essay among those with the same value in that column.
    """

    traits: Sequence[Trait]
    scales: Sequence[Scale] = ()
    combine: str = "mean"
    scale_by: str | None = None
    prompt_scales: Mapping[str, Scale] = field(default_factory=dict)
    rank_within: str | None = None
    levels: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.levels and (len(self.levels) < 2 or self.scales or self.prompt_scales or self.combine == "sum"):
            raise ConfigError("--levels takes two labels or more, and goes with neither --scale nor --combine sum.")
        taken = {"essay_id", "flags"}.intersection(self.names)
        if taken:
            raise ConfigError(f'--score "{taken.pop()}": the output has a column of that name. Rename the trait.')
        if len(self.scales) not in (0, 1, len(self.traits)):
            fault = f"--scale gives {len(self.scales)} scales for {len(self.traits)} traits"
            raise ConfigError(f"{fault}. Give one, or one a trait.")
        if self.scales and (self.prompt_scales or self.scale_by not in (None, "none")):
            raise ConfigError(
                "--scale-by gives each prompt a scale of its own. Leave out either it or --scale, "
                "or name every scale's prompt, as in --scale A=1:6:1,B=0:3:1."
            )

    @property
    def names(self) -> list[str]:
        return [trait.name for trait in self.traits]

    @property
    def columns(self) -> list[str]:
        return [name for trait in self.traits for name in [*(trait.columns or [trait.name]), *trait.second]]

    def scale_column(self, source: Essays | Table) -> str | None:
        """The column that tells which scale an essay was marked on. ASAP's needs no flag."""
        is_asap = (source.find(ASAP_SET) if isinstance(source, Table) else source.find([[ASAP_SET]])) is not None
        if self.scale_by is None and not self.scales and is_asap:
            return ASAP_SET
        if self.prompt_scales and self.scale_by in (None, "none"):
            raise ConfigError("--scale names prompts. Give their column as --scale-by.")
        return None if self.scale_by == "none" else self.scale_by

    @property
    def leaves_scales_open(self) -> bool:
        """Whether the user has said nothing of the scales, so that the prompts might have different ones."""
        return not (self.scales or self.levels or self.scale_by or self.rank_within)

    def known_scale(self, trait: int, column: str | None, group: str) -> Scale | None:
        if self.levels:
            return Scale(1, len(self.levels), 1, tuple(self.levels))
        if self.scales:
            return self.scales[trait % len(self.scales)]
        is_asap = column == ASAP_SET and key(self.names[trait]) == key(ASAP_SCORE)
        return self.prompt_scales.get(group) or (ASAP_SCALES.get(group) if is_asap else None)

    def declared(self, groups: np.ndarray, column: str | None, stated: StatedScales | None = None) -> Scales:
        """The scales of these groups that the user gave, or else that the table `stated`. Others must be inferred."""
        names = sorted(set(groups.tolist()))
        unused = sorted(set(self.prompt_scales) - set(names))
        if unused:
            log.warning(f'--scale names the prompt "{unused[0]}", but no scored essay has that in column "{column}".')
        by_trait: dict[str, dict[str, Scale]] = {name: {} for name in self.names}
        for (trait, name), group in product(enumerate(self.names), names):
            scale = self.known_scale(trait, column, group)
            if scale is None and stated and (trait, group) in stated:
                # `scales_of` narrows the step where the scores need it.
                scale = replace(stated[trait, group], step=1)
            if scale:
                by_trait[name][group] = scale
        return Scales(by_trait, column)


def groups_of(essays: Essays, column: str | None) -> list[str]:
    if column is None:
        return [ONE_GROUP] * len(essays.ids)
    groups = [cell.strip() for cell in essays.column(column, "It tells which scale each essay is marked on.")]
    for essay, group in enumerate(groups):
        if not group and essays.texts[essay]:
            raise InputError(f'{essays.place(essay)}: column "{column}" is empty, so the scale is not known.')
    return groups


def check_one_scale(essays: Essays, rubric: Rubric, scores: np.ndarray, prompts: np.ndarray | None) -> None:
    """Stop if the prompts plainly have different scales. A scorer would learn only to tell the prompts apart."""
    if not rubric.leaves_scales_open or rubric.scale_column(essays):
        return
    fault = mixed_scales(rubric.names, scores, prompts)
    if fault:
        column = None if essays.layout.prompts else prompt_column(essays)
        raise InputError(
            f"{essays.table.path}: {fault}.",
            f"Give each prompt its own with --scale-by {shlex.quote(column or 'COL')}, "
            "or give the one scale that they share with --scale.",
        )


def families_of(essays: Essays, column: str) -> list[str]:
    families = [cell.strip() for cell in essays.column(column, "Check --rank-within.")]
    if "" in families:
        place = essays.place(families.index(""))
        raise InputError(f'{place}: column "{column}" is empty, so --rank-within has nothing to rank this essay with.')
    return families


def subgroups_of(cells: Sequence[str], column: str) -> np.ndarray:
    labels = spelt_alike(cell.strip() or BLANK for cell in cells)
    if len(set(labels)) > _MOST_SUBGROUPS:
        raise InputError(
            f'--group "{column}" has {len(set(labels)):,} different values. Give one with {_MOST_SUBGROUPS} at most.'
        )
    return np.array(labels, object)


def rated_files(files: Sequence[Essays], rubric: Rubric, problems: Problems) -> list[Rated]:
    """Each file's essays that can be learned from. All the files share one layout."""
    column = rubric.scale_column(files[0])
    found = []
    for whole in files:
        essays = whole.usable(problems)
        groups = groups_of(essays, column)
        traits = range(len(rubric.traits))
        scales = {group: [rubric.known_scale(trait, column, group) for trait in traits] for group in set(groups)}
        found.append(rated(essays, rubric.traits, groups, scales, rubric.combine, problems))
    joined = files[0].layout.joined_scores
    if joined:
        ids = {id_key(name) for essays in files for name in essays.ids}
        for name, rows in joined.rows.items():
            if name not in ids:
                problems.unused(joined.table.place(rows[0]), name, "no essay has this id")
    return found


def optional_scores(files: Sequence[Essays], rubric: Rubric, problems: Problems) -> np.ndarray:
    """A row for each essay of the files, all of them usable. One without a score has NaN, and is not left out."""
    of_scores = Problems(problems.skip)
    parts = []
    for essays, kept in zip(files, rated_files(files, rubric, of_scores), strict=True):
        parts.append(np.full((len(essays.ids), len(rubric.names)), np.nan))
        parts[-1][np.isin([rows[0] for rows in essays.rows], [rows[0] for rows in kept.essays.rows])] = kept.scores
    faults = (row for row in of_scores.left_out if row.is_fault)
    problems.left_out.extend(replace(row, reason=f"{row.reason}; only its scores are left out") for row in faults)
    return np.concatenate(parts)


def scales_of(scores: np.ndarray, groups: np.ndarray, declared: Scales) -> Scales:
    """Those that are declared, and else those that the scores span."""
    by_trait: dict[str, dict[str, Scale]] = {name: {} for name in declared.traits}
    for trait, name in enumerate(declared.traits):
        for group in in_order(groups):
            values = scores[(groups == group) & ~np.isnan(scores[:, trait]), trait]
            if len(values):
                scale = declared.by_trait[name].get(group) or inferred_scale(values)
                if not scale.holds(values).all():
                    # The mean of several raters falls between the steps that each of them uses.
                    scale = replace(scale, step=widest_step(np.r_[values, scale.high] - scale.low))
                by_trait[name][group] = scale
    return Scales(by_trait, declared.column)
