"""The shipped scorers of language, which learn from ELLIPSE's raters and from model-labelled texts.

Learners' essays show a scorer no edited prose, so it would mark that down. The teacher reads the language model, and
none of the blocks that take a rare word for a slip.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.ellipse import SCALE, TRAIN, TRAITS
from benchmarks.good_writing import misspelt
from benchmarks.persuade import HOLISTIC, Persuade
from nea_disco.config import DEFAULT_SEED, ROBERTA_NAMES, ScorerConfig, System
from nea_disco.experiments.scoring import ScorerJob, read_scored
from nea_disco.io.labels.ratings import Trait
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.labels.scales import ONE_GROUP, parse_scale
from nea_disco.io.problems import Problems
from nea_disco.model_file.contents import ModelFile
from nea_disco.pretrained import ENCODER
from nea_disco.scoring.fitting.copies import copies_of
from nea_disco.scoring.fitting.head import fit_head
from nea_disco.scoring.fitting.scorer import calibrated
from nea_disco.scoring.fitting.start import Start
from nea_disco.scoring.fitting.store import FeatureStore
from nea_disco.scoring.head import scored
from nea_disco.scoring.scored import ScoredEssays, Split
from nea_disco.text.document import Document

_TEACHERS_BLOCKS = ("language_model", "misspellings", "length")
_MODERN_AFTER = 1990
_PAIRS = 300
_MISSPELT_PAIRS = 130
_MISSPELT_SHARES = (0.03, 0.25)
_UNSCORED_ESSAYS = 1500


def taught_scorer(corpora: Path, language_model: str | None = None) -> ModelFile:
    """People's scores alone calibrate it, and only their essays are attacked."""
    rated, split = _ellipse(corpora)
    documents, labels = _model_labelled(corpora)
    everything = replace(
        rated,
        ids=[*rated.ids, *map(str, range(len(documents)))],
        documents=[*rated.documents, *documents],
        groups=np.full(len(rated.ids) + len(documents), ONE_GROUP),
        scores=np.vstack([rated.scores, labels]),
    )
    essays = np.arange(len(everything.ids))
    model = _unfitted(corpora, language_model)
    store = FeatureStore(model, everything)
    # Edited prose makes a scorer readier to reward a better writer's text, so no attack is eased.
    copies = [
        replace(one, target=replace(one.target, share_if_large=1))
        for one in copies_of(model, store, rated, split.fitted, resists_padding=True)
    ]
    model, left_out = fit_head(
        model, everything, essays, features=store.of(essays), copies=copies, rbf_units=ScorerConfig().rbf_units
    )
    return calibrated(model, rated, split.fitted, left_out[split.fitted])


@cache
def _ellipse(corpora: Path) -> tuple[ScoredEssays, Split]:
    rubric = Rubric(list(map(Trait, TRAITS)), [parse_scale(SCALE)])
    return read_scored(ScorerJob(corpora / TRAIN, rubric), System(), Problems(), DEFAULT_SEED)


def _unfitted(corpora: Path, language_model: str | None) -> ModelFile:
    start = Start.of(System(encoder=ENCODER, language_model=language_model))
    assert start.encoder is not None
    return start.scorer_on(start.encoder, *_ellipse(corpora))


@cache
def _model_labelled(corpora: Path) -> tuple[list[Document], np.ndarray]:
    rated, split = _ellipse(corpora)
    teacher = _unfitted(corpora, ROBERTA_NAMES[0])
    teacher = replace(teacher, spec=replace(teacher.scorer_spec, blocks=_TEACHERS_BLOCKS))
    store = FeatureStore(teacher, rated)
    teacher, _ = fit_head(
        teacher, rated, split.fitted, features=store.of(split.fitted), rbf_units=ScorerConfig().rbf_units
    )
    documents = list(map(Document, _texts(corpora)))
    features = store.of_copies(documents, [""] * len(documents))
    return documents, scored(teacher, features, np.full(len(documents), ONE_GROUP)).scores


def _texts(corpora: Path) -> list[str]:
    """CLEAR's modern passages, in pairs to be as long as essays; some of them misspelt; and PERSUADE's essays."""
    clear = pd.read_csv(corpora / "other/clear.csv.gz")
    passages = clear[clear.year > _MODERN_AFTER].sample(frac=1, random_state=0).text.tolist()
    pairs = ["\n\n".join(passages[2 * number : 2 * number + 2]) for number in range(_PAIRS)]
    rng = np.random.default_rng(0)
    with_slips = [misspelt(text, rng, rng.uniform(*_MISSPELT_SHARES)) for text in pairs[:_MISSPELT_PAIRS]]
    essays = Persuade(corpora).essays.query("split == 'train'").dropna(subset=HOLISTIC)
    return [*pairs, *with_slips, *essays.text.sample(_UNSCORED_ESSAYS, random_state=0)]
