"""What each part of the default head is worth on the frozen encoder: the error without it. No test essay is scored."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.ellipse import TRAITS
from nea_disco.cli.process import tune_process
from nea_disco.config import ScorerConfig, System
from nea_disco.io.corpora import ASAP_SCALES, ASAP_SCORE, ASAP_SET
from nea_disco.io.essays import read_essays
from nea_disco.io.problems import Problems
from nea_disco.io.ratings import Trait
from nea_disco.io.rubric import Rubric
from nea_disco.pretrained import ENCODER

_HEAD, _FEW, _DRAWS = ScorerConfig().head, 200, 5
_HEADS = {
    "nothing": _HEAD,
    "the states' variances": replace(_HEAD, variances=False),
    "the error rates": replace(_HEAD, error_rates=False),
    "the distinct words": replace(_HEAD, distinct_words=False),
    "the RBF features": replace(_HEAD, rbf_units=0),
    "the bag of words": replace(_HEAD, word_buckets=0),
}


def errors(essays: pd.DataFrame, traits: Sequence[str], known: Sequence[np.ndarray], encoder: str) -> pd.Series:
    """By what is left out: the MSE as a share of the raters' variance, on the essays outside each set of `known`."""
    from nea_disco.training import folds, scored, scorer_trainer, start
    from nea_disco.training.run import Run

    table = read_essays(essays[["essay_id", "text", *traits]])
    data, _, _ = scored.scored_essays([table], Rubric(list(map(Trait, traits))), Problems())
    found, cache = [], start.EncoderCache()
    for mask in known:
        fold = folds.Fold("", np.flatnonzero(mask), np.zeros(0, int), np.flatnonzero(~mask))
        split, row = folds.split_fold(data, fold, ScorerConfig(), seed=0), {}
        for name, head in _HEADS.items():
            system = System(ScorerConfig(head=head, order_traits=()), encoder, freeze_encoder=True)
            with TemporaryDirectory() as folder, Run(folder) as run:
                trainer = start.build_trainer(system, data, split, 0, run, cache)
                trainer.train(scorer_trainer.scoring_task(trainer, name, 32), system.schedule, run)
            human = data.scores[split.test]
            row[name] = np.mean((trainer.raw_scores(split.test) - human) ** 2 / human.var(axis=0))
        found.append(row)
    return pd.DataFrame(found).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of the corpora, as in docs/results.md")
    parser.add_argument("--encoder", default=ENCODER)
    args = parser.parse_args()
    tune_process()
    from nea_disco import read_essays as read_table

    ellipse, asap = (
        read_table(args.corpora / name) for name in ("ellipse/train.csv.gz", "asap/training_set_rel3.tsv.gz")
    )
    places = [np.random.default_rng(draw).permutation(len(ellipse)) for draw in range(_DRAWS)]
    table = {
        "ELLIPSE": errors(ellipse, TRAITS, [places[0] % 2 == half for half in (0, 1)], args.encoder),
        f"cohesion from {_FEW}": errors(ellipse, TRAITS[:1], [own < _FEW for own in places], args.encoder),
    }
    train, dev = ((args.corpora / f"asap/folds/fold_0/{part}_ids.txt").read_text().split() for part in ("train", "dev"))
    prompts = (asap[(asap[ASAP_SET] == prompt) & asap.essay_id.isin(train + dev)] for prompt in ASAP_SCALES)
    by_prompt = [errors(own, [ASAP_SCORE], [own.essay_id.isin(train).to_numpy()], args.encoder) for own in prompts]
    print(pd.DataFrame(table | {"ASAP": pd.DataFrame(by_prompt).mean()}).round(4).to_string())


if __name__ == "__main__":
    main()
