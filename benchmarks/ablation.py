"""What each part of the default head is worth on the frozen encoder: the error without it. No test essay is scored."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.commands import parser_for_corpora
from benchmarks.ellipse import TRAIN, TRAITS
from nea_disco import api
from nea_disco.cli.process import tune_process
from nea_disco.config import HeadConfig, ScorerConfig, System
from nea_disco.features.corpus import NO_ESSAYS
from nea_disco.io.corpora import ASAP_SCALES, ASAP_SCORE, ASAP_SET
from nea_disco.io.essays import read_essays
from nea_disco.io.labels.folds import read_folds
from nea_disco.io.labels.ratings import Trait
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.problems import Problems
from nea_disco.pretrained import ENCODER

HEAD = ScorerConfig().head
_FEW = 200
_DRAWS = 5
_HEADS = {
    "nothing": HEAD,
    "the states' variances": replace(HEAD, variances=False),
    "the error rates": replace(HEAD, error_rates=False),
    "the distinct words": replace(HEAD, distinct_words=False),
    "the RBF features": replace(HEAD, rbf_units=0),
    "the bag of words": replace(HEAD, word_buckets=0),
}
Heads = Mapping[str, HeadConfig]


def errors(
    essays: pd.DataFrame, traits: Sequence[str], known: Sequence[np.ndarray], heads: Heads, encoder: str
) -> pd.Series:
    """For each head: the MSE as a share of the raters' variance, on the essays outside each set of `known`."""
    from nea_disco.experiments import folds
    from nea_disco.experiments.run import Run
    from nea_disco.scoring import scored
    from nea_disco.training import scorer_trainer, start

    table = read_essays(essays[["essay_id", "text", *traits]])
    data, _, _ = scored.scored_essays([table], Rubric(list(map(Trait, traits))), Problems())
    found = []
    cache = start.EncoderCache()
    for mask in known:
        fold = folds.Fold("", np.flatnonzero(mask), NO_ESSAYS, np.flatnonzero(~mask))
        split = folds.split_fold(data, fold, ScorerConfig(), seed=0)
        row = {}
        for name, head in heads.items():
            system = System(ScorerConfig(head=head, order_traits=()), encoder, freeze_encoder=True)
            with TemporaryDirectory() as folder, Run(folder) as run:
                trainer = start.build_trainer(system, data, split, 0, run, cache)
                trainer.train(
                    scorer_trainer.scoring_task(trainer, name, system.schedule.batch_size), system.schedule, run
                )
            human = data.scores[split.test]
            row[name] = np.mean((trainer.raw_scores(split.test) - human) ** 2 / human.var(axis=0))
        found.append(row)
    return pd.DataFrame(found).mean()


def ellipse_errors(corpora: Path, heads: Heads, encoder: str) -> pd.DataFrame:
    """From each half of the training essays, and from a few."""
    essays = api.read_essays(corpora / TRAIN)
    places = [np.random.default_rng(draw).permutation(len(essays)) for draw in range(_DRAWS)]
    halves = errors(essays, TRAITS, [places[0] % 2 == half for half in (0, 1)], heads, encoder)
    few = errors(essays, TRAITS[:1], [own < _FEW for own in places], heads, encoder)
    return pd.DataFrame({"ELLIPSE, six traits": halves, f"Cohesion from {_FEW} essays": few})


def asap_errors(corpora: Path, heads: Heads, encoder: str) -> pd.Series:
    """On the first fold's development essays, averaged over the prompts."""
    essays = api.read_essays(corpora / "asap/training_set_rel3.tsv.gz")
    train, dev, _ = read_folds(corpora / "asap/folds")[0].parts
    prompts = (essays[(essays[ASAP_SET] == prompt) & essays.essay_id.isin(train | dev)] for prompt in ASAP_SCALES)
    found = [errors(own, [ASAP_SCORE], [own.essay_id.isin(train).to_numpy()], heads, encoder) for own in prompts]
    return pd.DataFrame(found).mean()


def main() -> None:
    parser = parser_for_corpora(__doc__)
    corpora = parser.parse_args().corpora
    tune_process()
    table = ellipse_errors(corpora, _HEADS, ENCODER).assign(ASAP=asap_errors(corpora, _HEADS, ENCODER))
    print(table.round(4).to_string())


if __name__ == "__main__":
    main()
