"""Scored essays, read and checked before any training, and their split into training, development and test."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from nea_disco.config import System
from nea_disco.errors import InputError
from nea_disco.features.corpus import Corpus, Ints, analyse, offsets_of
from nea_disco.features.tagger.tagging import Tagged, tag
from nea_disco.io.essays import Essays
from nea_disco.io.labels.origins import prompts_of, writers_of
from nea_disco.io.labels.ratings import padded, padded_raters
from nea_disco.io.labels.rubric import (
    Rubric,
    check_one_scale,
    families_of,
    groups_of,
    rated_files,
    scales_of,
    subgroups_of,
)
from nea_disco.io.labels.scales import ONE_GROUP, Scales
from nea_disco.io.problems import Problems
from nea_disco.io.prompt_names import prompt_names_of
from nea_disco.model_file.contents import ModelFile
from nea_disco.progress import log
from nea_disco.scoring.clusters import clusters_of
from nea_disco.scoring.flags.checks import flags_of_text
from nea_disco.text.document import Document
from nea_disco.text.hashes import essay_hash
from nea_disco.text.tokenizer import words

_ENOUGH_TO_CALIBRATE = 200


@dataclass(frozen=True)
class ScoredEssays:
    """The essays of all the files, in one list. A missing score or rating is NaN.

    `groups` tell each essay's scale; `declared` are the scales that did not have to be inferred, and `scales` hold
    every score. `prompts` is None unless a system uses them. `subgroups` are columns for the report.
    `families`, if any, tell which essays are ranked against each other, and so stay on one side of a split.
    `words` finds a sentence's tokens. `weights`, if any, say how much each essay counts in training.
    `prompt_labels` and `writers` say where each essay comes from, if that is known, and `places` where it stands.
    `prompt_names` are the text and the id of each essay's prompt, by which a scorer will know it again.
    `raters` has, for each trait, the names that go with its `ratings`, if they are known.
    Errors call the training files by their `source`, and reports by their `name`.
    """

    source: str
    ids: list[str]
    documents: list[Document]
    prompts: list[str] | None
    groups: np.ndarray
    scores: np.ndarray
    ratings: list[np.ndarray]
    declared: Scales
    subgroups: dict[str, np.ndarray]
    families: np.ndarray | None = None
    words: Callable[[str], list[str]] = words
    weights: np.ndarray | None = None
    prompt_labels: np.ndarray | None = None
    writers: Sequence[str] | None = None
    places: Sequence[str] = ()
    prompt_names: Sequence[Sequence[str]] = ()
    name: str = ""
    raters: Sequence[np.ndarray | None] = ()

    @cached_property
    def corpus(self) -> Corpus:
        return analyse(self.documents, self.words)

    @cached_property
    def hashes(self) -> list[str]:
        return list(map(essay_hash, self.texts))

    @cached_property
    def clusters(self) -> Ints:
        """Copies and near-copies, one writer's essays, and families each stay on one side of a split."""
        return clusters_of(self.corpus, self.hashes, self.writers, self.families)

    def prompts_of(self, essays: Iterable[int]) -> list[str]:
        """Each is blank unless a system uses them."""
        return [self.prompts[essay] if self.prompts else "" for essay in essays]

    def names_of_prompts(self, essays: Iterable[int]) -> set[str]:
        """The texts and ids of these essays' prompts, as far as they are known."""
        return {name for essay in essays if self.prompt_names for name in self.prompt_names[essay] if name}

    def tagged(self, tagger: ModelFile | None) -> Tagged:
        """Kept for the next split or system with the same tagger."""
        digest = tagger.fingerprint if tagger else ""
        if digest not in self._tagged:
            self._tagged[digest] = tag(tagger, self.corpus, self.documents)
        return self._tagged[digest]

    @cached_property
    def _tagged(self) -> dict[str, Tagged]:
        return {}

    @cached_property
    def flagged(self) -> np.ndarray:
        """By the flags that need neither a model nor a prompt."""
        return np.array(list(map(bool, flags_of_text(self.corpus, self.documents))))

    @cached_property
    def texts(self) -> list[str]:
        return [document.text for document in self.documents]

    @cached_property
    def scales(self) -> Scales:
        return scales_of(self.scores, self.groups, self.declared)


@dataclass(frozen=True)
class Split:
    """Essay numbers, and the scorer's scales, which no test score has shaped.

    Gradients see only the training essays. The one fit needs none held back, and may take the development essays too.
    """

    train: Ints
    dev: Ints
    test: Ints
    scales: Scales
    fits_dev: bool = False

    @property
    def known(self) -> Ints:
        """The essays whose scores the scorer learns from."""
        return np.r_[self.train, self.dev]  # type: ignore[no-any-return]

    @property
    def fitted(self) -> Ints:
        """The essays that the one fit learns from, in order."""
        return np.sort(self.known) if self.fits_dev else self.train

    def held_out(self, is_tuned: bool) -> Ints:
        """The essays whose held-out scores measure the scorer, short of test essays.

        Those are the development essays. But where the one fit is all that learns, it can leave out each essay in turn.
        """
        return self.dev if is_tuned or (len(self.dev) and not self.fits_dev) else self.fitted

    @property
    def has_few_dev(self) -> bool:
        """If so, the training essays' leave-one-out scores help to calibrate a solved head."""
        return len(self.dev) < _ENOUGH_TO_CALIBRATE


def scored_essays(
    files: Sequence[Essays],
    rubric: Rubric,
    problems: Problems,
    systems: Sequence[System] = (),
    subgroups: Sequence[str] = (),
) -> tuple[ScoredEssays, list[Essays], list[Ints]]:
    """Also gives, for each file, the essays that were kept and their numbers."""
    rated = rated_files(files, rubric, problems)
    kept = [file.essays for file in rated]
    scores = np.concatenate([file.scores for file in rated])
    for trait, columns in zip(rubric.names, rated[0].columns, strict=True):
        if '", "' in columns:
            log.info(f"{trait}: the {rubric.combine} of {columns}.")
    column = rubric.scale_column(kept[0])
    ranked = rubric.rank_within
    groups = np.array([group for essays in kept for group in groups_of(essays, column)])
    declared = rubric.declared(groups, column, rated[0].stated)
    if len(set(groups)) == 1:
        declared = declared.as_one()
        groups = np.full(len(groups), ONE_GROUP)
    ids = [name for essays in kept for name in essays.ids]
    documents = [document for essays in kept for document in essays.documents]
    ratings = [padded([row for file in rated for row in file.ratings[trait]]) for trait in range(scores.shape[1])]
    names = [[row for file in rated for row in file.raters[trait]] for trait in range(scores.shape[1])]
    prompts = _prompts(kept, systems)
    cells = {name: _subgroups(kept, name) for name in subgroups}
    families = np.array([name for essays in kept for name in families_of(essays, ranked)], object) if ranked else None
    prompt_labels = prompts_of(kept)
    check_one_scale(kept[0], rubric, scores, prompt_labels)
    data = ScoredEssays(
        source=kept[0].table.path,
        ids=ids,
        documents=documents,
        prompts=prompts,
        groups=groups,
        scores=scores,
        ratings=ratings,
        raters=list(map(padded_raters, names, ratings)),
        declared=declared,
        subgroups=cells,
        families=families,
        prompt_labels=prompt_labels,
        writers=writers_of(kept),
        places=[essays.place(essay) for essays in kept for essay in range(len(essays.ids))],
        name=Path(kept[0].table.path).name,
        prompt_names=[names for essays in kept for names in prompt_names_of(essays)],
    )
    return data, kept, np.split(np.arange(len(scores)), offsets_of([len(essays.ids) for essays in kept])[1:-1])


def _prompts(files: Sequence[Essays], systems: Sequence[System]) -> list[str] | None:
    source = files[0].table.path
    has_pfe = any(system.pfe_by_rules for system in systems)
    has_branch = any(system.prompt_encoder for system in systems)
    if has_branch or (has_pfe and all(files[0].prompts())):
        needed_by = "--prompt-encoder" if has_branch else f"--pfe, since {source} has prompts,"
        return [prompt for essays in files for prompt in essays.prompts(needed_by)]
    if has_pfe and any(files[0].prompts()):
        log.warning(f"{source}: some essays have no prompt, so the paragraph labels use none.")
    return None


def _subgroups(files: Sequence[Essays], name: str) -> np.ndarray:
    """The last file's essays are the ones that are measured, so only it must have the column."""
    cells = [cell for essays in files[:-1] for cell in essays.find([], name) or [""] * len(essays.ids)]
    return subgroups_of(cells + files[-1].column(name, "Check --group."), name)


def split_of(data: ScoredEssays, train: Ints, dev: Ints, test: Ints, where: str = "") -> Split:
    """Raises an error if a scorer cannot be trained on it. `where` names the fold, if it is one."""
    place = f"{data.source}{where}"
    if len(train) < 2:
        raise InputError(f"{place}: too few essays. A scorer needs 2 to train on and 1 for development, at the least.")
    known = np.r_[train, dev]
    scales = scales_of(data.scores[known], data.groups[known], data.declared)
    for trait, scores in zip(scales.traits, data.scores.T, strict=True):
        if np.sum(~np.isnan(scores[train])) < 2:
            raise InputError(f'{place}: fewer than 2 training essays have a score for "{trait}".')
        by_group = dict(scales.by_trait[trait])
        declared = data.declared.by_trait[trait]
        for group in dict.fromkeys([*by_group, *data.groups[test[~np.isnan(scores[test])]].tolist()]):
            which = f' where {scales.column} is "{group}"' if scales.column else ""
            if group not in by_group | declared:
                fault = f'no essay has a score for "{trait}"{which}, but a test essay has'
                raise InputError(f"{place}: {fault}. Give its scale, as in --scale {group}=1:6:1.")
            scale = by_group.setdefault(group, (declared | by_group)[group])
            if scale.low == scale.high:
                fault = f'every score in column "{trait}" is {scale.low:g}{which}'
                raise InputError(f"{place}: {fault}. Give scores that differ.")
        scales = replace(scales, by_trait=scales.by_trait | {trait: by_group})
    for name, essays in {"training": train, "development": dev}.items():
        if data.families is None or not len(essays):
            continue
        if not len(partners(data.scores, data.families, essays, np.random.default_rng(0))[0]):
            fault = f"no two {name} essays share a value of --rank-within and differ in their scores"
            raise InputError(f"{place}: {fault}. Give a column whose values each stand for several texts.")
    return Split(train, dev, test, scales)


def note_scales(data: ScoredEssays, scales: Scales) -> None:
    for trait, by_group in scales.by_trait.items():
        if set(by_group) - set(data.declared.by_trait[trait]):
            log.info(f"{trait}: taking the scale to be {scales.described(trait)}. Give --scale if it is another.")
            if data.scales.by_trait[trait] != by_group:
                log.warning(f'"{trait}" has test scores off that scale; measuring on {data.scales.described(trait)}.')


def partners(scores: np.ndarray, families: np.ndarray, essays: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Those of these essays that can be ranked, and for each a random other of its family whose scores differ."""
    members = defaultdict(list)
    for essay in essays.tolist():
        members[families[essay]].append(essay)
    pairs = []
    for family in map(np.array, members.values()):
        family_scores = scores[family]
        for essay in family:
            others = family[(np.abs(family_scores - scores[essay]) > 0).any(axis=1)]
            if len(others):
                pairs.append((essay, rng.choice(others)))
    firsts, seconds = np.array(sorted(pairs), np.int64).reshape(-1, 2).T
    return firsts, seconds
