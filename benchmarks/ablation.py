"""What each block is worth on the frozen encoder: the error without it. No test essay is scored."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import parser_for_corpora
from benchmarks.ellipse import TRAIN, TRAITS
from nea_disco import api
from nea_disco.cli.process import tune_process
from nea_disco.config import ScorerConfig, System
from nea_disco.features.corpus import NO_ESSAYS
from nea_disco.io.corpora import ASAP_SCALES, ASAP_SCORE, ASAP_SET
from nea_disco.io.essays import read_essays
from nea_disco.io.labels.folds import read_folds
from nea_disco.io.labels.ratings import Trait
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.problems import Problems
from nea_disco.pretrained import ENCODER
from nea_disco.scoring.fitting.scorer import fit_scorer
from nea_disco.scoring.fitting.start import Start
from nea_disco.scoring.fitting.store import SharedStores
from nea_disco.scoring.scored import scored_essays, split_of

_NO_ATTACKS = ScorerConfig(order_traits=())
_FEW = 200
_DRAWS = 5
_RECIPES = {
    "the whole fit": ScorerConfig(),
    "without attacks": _NO_ATTACKS,
    **{
        f"and without {name}": replace(_NO_ATTACKS, left_out_blocks=(name,))
        for name in ("mean_over_time", "variances", "error_rates", "length", "words")
    },
    "and without the RBF features": replace(_NO_ATTACKS, rbf_units=0),
}


def errors(essays: pd.DataFrame, traits: Sequence[str], known: Sequence[np.ndarray]) -> pd.Series:
    """For each recipe: the MSE as a share of the raters' variance, on the essays outside each set of `known`."""
    table = read_essays(essays[["essay_id", "text", *traits]])
    data, _, _ = scored_essays([table], Rubric(list(map(Trait, traits))), Problems())
    stores = SharedStores(data)
    found = []
    for mask in known:
        split = split_of(data, np.flatnonzero(mask), NO_ESSAYS, np.flatnonzero(~mask))
        human = data.scores[split.test]
        row = {}
        for name, recipe in _RECIPES.items():
            start = Start.of(System(recipe, ENCODER))
            assert start.encoder is not None
            model = start.scorer_on(start.encoder, data, split)
            raw, _ = fit_scorer(model, data, split, config=recipe, store=stores.of(model)).test_scores(split.test)
            row[name] = np.mean((raw - human) ** 2 / human.var(axis=0))
        found.append(row)
    return pd.DataFrame(found).mean()


def ellipse_errors(corpora: Path) -> pd.DataFrame:
    """From each half of the training essays, and from a few."""
    essays = api.read_essays(corpora / TRAIN)
    places = [np.random.default_rng(draw).permutation(len(essays)) for draw in range(_DRAWS)]
    halves = errors(essays, TRAITS, [places[0] % 2 == half for half in (0, 1)])
    few = errors(essays, TRAITS[:1], [own < _FEW for own in places])
    return pd.DataFrame({"ELLIPSE, six traits": halves, f"Cohesion from {_FEW} essays": few})


def asap_errors(corpora: Path) -> pd.Series:
    """On the first fold's development essays, averaged over the prompts."""
    essays = api.read_essays(corpora / "asap/training_set_rel3.tsv.gz")
    train, dev, _ = read_folds(corpora / "asap/folds")[0].parts
    prompts = (essays[(essays[ASAP_SET] == prompt) & essays.essay_id.isin(train | dev)] for prompt in ASAP_SCALES)
    found = [errors(own, [ASAP_SCORE], [own.essay_id.isin(train).to_numpy()]) for own in prompts]
    return pd.DataFrame(found).mean()


def main() -> None:
    parser = parser_for_corpora(__doc__)
    corpora = parser.parse_args().corpora
    tune_process()
    table = ellipse_errors(corpora).assign(ASAP=asap_errors(corpora))
    print(table.round(4).to_string())


if __name__ == "__main__":
    main()
