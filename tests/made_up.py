"""Essays of random words, whose scores rise with their length. A scorer learns that in a second."""

import re

import numpy as np
import pandas as pd
from conftest import TRAIN, column, succeed

WORDS = sorted(set(re.findall("[a-z]+", " ".join(column(TRAIN, "text")))))
# Each prompt's essays have words of their own, and raters who are so much more lenient.
LENIENCY = {"cats": -1, "dogs": 0, "fish": 1, "mice": 2}


def made_up(prompts, each, seed):
    rng, rows = np.random.default_rng(seed), []
    for prompt in prompts:
        for _ in range(each):
            sentences = rng.integers(4, 13)
            text = " ".join(f"The {prompt} of {' and '.join(rng.choice(WORDS, 3))}." for _ in range(sentences))
            mark, style = np.clip(np.round(sentences - 2 + LENIENCY[prompt] + rng.normal(0, 0.7, 2)), 0, 14)
            rows.append(
                {"prompt_id": prompt, "text": text, "mark": mark, "style": style, "sex": rng.choice(["f", "m"])}
            )
    return pd.DataFrame(rows).rename_axis("essay_id").reset_index()


def saved(essays, path):
    essays.to_csv(path, index=False)
    return path


def scorer_of(essays, folder, *flags):
    table = saved(essays, folder / "essays.csv")
    succeed("train-scorer", table, "--score", "mark,style", "--order-traits", "none", *flags, "--out", folder / "run")
    return folder / "run/scorer.h5"
