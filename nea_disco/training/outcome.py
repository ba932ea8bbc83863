"""A trained scorer's figures and predictions."""

from pathlib import Path
from typing import Any

import numpy as np

from nea_disco.corpus.arrays import Corpus
from nea_disco.evaluation.baselines import baseline_scores
from nea_disco.evaluation.measures import agreement_by_group, mean_of
from nea_disco.progress import log
from nea_disco.training.scored import ScoredEssays
from nea_disco.writing import write_table

RATERS = "second rater against first"


def figures(data: ScoredEssays, corpus: Corpus, predicted: np.ndarray) -> dict[str, Any]:
    """By trait and system: on the test essays, with baselines, or else on the development ones."""
    essays, systems = data.dev, {"nea-disco": predicted}
    if len(data.test):
        log.info("Training the baselines.")
        essays, targets = data.test, data.scales.to_unit(data.scores, data.groups)
        for name, values in baseline_scores(data.texts, corpus, targets, data.train, data.dev, data.test).items():
            systems[name] = data.scales.from_unit(values, data.groups[essays])
    groups, traits = data.groups[essays], {}
    for at, (trait, scales) in enumerate(data.test_scales.by_trait.items()):
        human, ratings = data.scores[essays, at], data.ratings[at][essays]
        traits[trait] = {name: agreement_by_group(human, own[:, at], groups, scales) for name, own in systems.items()}
        # Sorting moves each essay's missing ratings to the end.
        given = np.take_along_axis(ratings, np.argsort(np.isnan(ratings), axis=1, kind="stable"), axis=1)
        if given.shape[1] > 1 and not np.isnan(given[:, 1]).all():
            traits[trait][RATERS] = agreement_by_group(given[:, 0], given[:, 1], groups, None)
    means = {name: mean_of([trait["nea-disco"][name] for trait in traits.values()]) for name in ("mse", "qwk")}
    return {**means, "essays": len(essays), "traits": traits}


def write_predictions(path: Path, data: ScoredEssays, predicted: np.ndarray) -> None:
    traits = data.scales.traits
    columns = dict(zip(traits, predicted.T, strict=True))
    columns |= {f"{trait}_human": scores for trait, scores in zip(traits, data.scores[data.test].T, strict=True)}
    for trait, ratings in zip(traits, data.ratings, strict=True):
        if ratings.shape[1] > 1:
            columns |= {f"{trait}_rater{number}": own for number, own in enumerate(ratings[data.test].T, 1)}
    if data.scales.column:
        columns[data.scales.column] = data.groups[data.test]
    write_table(path, ["essay_id", *columns], zip((data.ids[at] for at in data.test), *columns.values(), strict=True))
