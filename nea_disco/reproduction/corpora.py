"""The folder of corpora: the open stand-ins, or the paper's own. docs/reproducing.md gives the layout."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nea_disco.config import DEFAULT_SEED
from nea_disco.errors import InputError
from nea_disco.io.essays import Essays, Layout, read_essays
from nea_disco.io.labels.ratings import Trait
from nea_disco.io.labels.rubric import Rubric, rated_files
from nea_disco.io.labels.scales import Scale
from nea_disco.io.labels.spans import read_mean_effectiveness
from nea_disco.io.problems import STRICT
from nea_disco.io.tables.joins import id_key, joined_by_id
from nea_disco.io.tables.names import PROMPT_ID
from nea_disco.io.tables.table import read_table
from nea_disco.reproduction.rows import ARGUMENT_STRENGTH, ORGANIZATION

# As many as the paper has.
_ESSAYS = 1000
_ASAP_PROMPT = "2"
_PROMPT_NAME = "prompt_name"


class ScoredEssay(NamedTuple):
    essay_id: str
    text: str
    prompt: str
    score: float


@dataclass(frozen=True)
class Target:
    """One column of the table. Without a file of `folds`, five are drawn."""

    title: str
    scale: Scale
    essays: list[ScoredEssay]
    folds: Path | None = None


@dataclass(frozen=True)
class Corpora:
    targets: dict[str, Target]
    unscored: list[Path]
    embeddings: Path
    indicators: Path


def open_corpora(folder: Path, sample: int | None) -> Corpora:
    """The rest of the two corpora are the unscored essays, as the rest of ICLE is in the paper."""
    find = partial(_found, folder)
    count = sample or _ESSAYS
    asap = find("asap/persuasive_traits")
    persuade = find("persuade/essays")
    organization = _drawn(_asap(asap), count, asap)
    effectiveness = _drawn(_persuade(find), count, persuade)
    targets = {
        ORGANIZATION: Target("ASAP++ organization", Scale(1, 6, 1), organization),
        ARGUMENT_STRENGTH: Target("PERSUADE effectiveness", Scale(1, 3, 0), effectiveness),
    }
    return Corpora(targets, [persuade, asap], find("vectors/zou2013_50d"), find("indicators/paper_847"))


def icle_corpora(folder: Path, sample: int | None) -> Corpora:
    find = partial(_found, folder)
    targets = {}
    scale = Scale(1, 4, 0.5)
    for trait, title in ((ORGANIZATION, "Organization"), (ARGUMENT_STRENGTH, "Argument Strength")):
        scores, folds = (find(f"icle/{title.replace(' ', '')}{kind}.txt") for kind in ("Scores", "Folds"))
        layout = Layout(scores=scores, prompts=find("icle/prompts"))
        essays = read_essays(find("icle/essays"), layout)
        assert layout.joined_scores
        has_score = [at for at, name in enumerate(essays.ids) if id_key(name) in layout.joined_scores.rows]
        scored = _rated(essays.only(has_score), trait, scale)
        targets[trait] = Target(f"ICLE {title}", scale, _drawn(scored, sample or len(scored), scores), folds)
    others = sorted(find("unscored").glob("[!.]*"))
    return Corpora(targets, [find("icle/essays"), *others], find("vectors/zou2013_50d"), find("indicators/paper_847"))


def _found(folder: Path, name: str) -> Path:
    """In any form that we read, and so with any suffix."""
    path = folder / name
    found = [path] if path.exists() else sorted(path.parent.glob(f"{path.name}.*"))
    if len(found) != 1:
        fault = f"{len(found)} files have this name. Keep one" if found else "there is no file or folder of this name"
        raise InputError(f"{path}: {fault}. nea-disco reproduce --help lists what the folder must hold.")
    return found[0]


def _asap(path: Path) -> list[ScoredEssay]:
    essays = read_essays(path)
    prompts = essays.find(PROMPT_ID)
    if prompts is None:
        raise essays.table.lacks("prompt_id", f"Only the essays of prompt {_ASAP_PROMPT} have paragraphs.")
    wanted = [at for at, prompt in enumerate(prompts) if prompt.strip() == _ASAP_PROMPT]
    return _rated(essays.only(wanted), ORGANIZATION, Scale(1, 6, 1))


def _persuade(find: Callable[[str], Path]) -> list[ScoredEssay]:
    essays = read_essays(find("persuade/essays"), Layout(scores=find("persuade/splits")))
    means = read_mean_effectiveness(find("persuade/effectiveness"))
    essays = essays.only([at for at, name in enumerate(essays.ids) if id_key(name) in means]).usable(STRICT)
    by_name = joined_by_id(read_table(find("persuade/prompts"), ["prompt"], or_documents=False), _PROMPT_NAME)
    names = essays.column(_PROMPT_NAME, "Give it there, or in persuade/splits.")
    prompts = by_name.cells(by_name.table.column("prompt", "It holds the prompts' texts."), names)
    for essay, name in enumerate(names):
        if not prompts[essay]:
            raise InputError(f'{essays.place(essay)}: its prompt, "{name}", has no text in {by_name.table.path}.')
    return _listed(essays, prompts, [means[id_key(name)] for name in essays.ids])


def _rated(essays: Essays, trait: str, scale: Scale) -> list[ScoredEssay]:
    (rated,) = rated_files([essays], Rubric([Trait(trait)], [scale]), STRICT)
    return _listed(rated.essays, rated.essays.prompts("The paper's model"), rated.scores[:, 0].tolist())


def _listed(essays: Essays, prompts: Sequence[str], scores: Sequence[float]) -> list[ScoredEssay]:
    texts = [document.raw for document in essays.documents]
    return list(map(ScoredEssay, essays.ids, texts, prompts, scores))


def _drawn(essays: Sequence[ScoredEssay], count: int, source: Path) -> list[ScoredEssay]:
    if len(essays) < count:
        raise InputError(f"{source}: {len(essays):,} essays have a score, and {count:,} are wanted. Give --sample.")
    return [essays[at] for at in np.sort(np.random.default_rng(DEFAULT_SEED).permutation(len(essays))[:count])]
