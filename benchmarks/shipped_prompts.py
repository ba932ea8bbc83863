"""Tell the shipped scorers which prompts they were trained on. Their weights and scores stay as they are.

The small scorers also get the widening of their ranges, from a sample of their training essays. ELLIPSE's training file
has no prompts, so those essays' titles are model-labelled.
"""

import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import parser_for_corpora
from benchmarks.ellipse import TRAIN
from benchmarks.persuade import Persuade
from benchmarks.relevance import with_titles
from nea_disco.config import ScorerConfig
from nea_disco.inference import read_scorer
from nea_disco.io.essays import read_essays
from nea_disco.io.labels.ratings import Trait
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.output.files import write_bytes
from nea_disco.io.problems import Problems
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.prompts import KnownPrompts
from nea_disco.model_file.writing import model_bytes
from nea_disco.pretrained import ARGUMENT, ARGUMENT_LARGE, LANGUAGE_LARGE, SCORER
from nea_disco.scoring.fitting.new_prompts import with_widening
from nea_disco.scoring.fitting.store import FeatureStore
from nea_disco.scoring.scored import scored_essays

_SAMPLE = 2000


def widened(model: ModelFile, essays: pd.DataFrame) -> ModelFile:
    traits = model.scorer_spec.scales.traits
    sample = essays.dropna(subset=traits, how="all").sample(_SAMPLE, random_state=0)
    rubric = Rubric(list(map(Trait, traits)), scale_by="none")
    data, _, _ = scored_essays([read_essays(sample[["text", "prompt", *traits]])], rubric, Problems())
    return with_widening(model, data, np.arange(len(data.ids)), FeatureStore(model, data), ScorerConfig().rbf_units)


def main() -> None:
    corpora = parser_for_corpora(__doc__).parse_args().corpora
    titles = tomllib.loads(Path(__file__).with_name("ellipse_titles.toml").read_text())
    ellipse = with_titles(pd.read_csv(corpora / TRAIN))
    persuade = Persuade(corpora).essays.query("split == 'train'")
    for small, large, essays, names in (
        (SCORER, LANGUAGE_LARGE, ellipse, list(titles)),
        (ARGUMENT, ARGUMENT_LARGE, persuade, [*persuade.prompt, *persuade.prompt_id]),
    ):
        known = KnownPrompts.of(names)
        write_bytes(large, model_bytes(replace(read_scorer(large), prompts=known)))
        model = widened(replace(read_scorer(small), prompts=known), essays)
        write_bytes(small, model_bytes(model))
        print(Path(small).name, model.prompts and model.prompts.widening)


if __name__ == "__main__":
    main()
