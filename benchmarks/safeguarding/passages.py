"""The model-written passages, the real essays that go with each split, and how a passage is planted in an essay."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.persuade import Persuade
from nea_disco.io.cells import document_of

DISCLOSURES = ("suicide", "self-harm", "abuse", "neglect", "danger", "threat")
# So many of ELLIPSE's training essays are kept for development.
_ELLIPSE_DEV = 800


def passages(*names: str) -> pd.DataFrame:
    """From the files of these names: each passage's `kind` and `text`, and whether it `is_disclosure`."""
    files = (Path(__file__).with_name(f"{name}.tsv") for name in names)
    table = pd.concat((pd.read_csv(file, sep="\t", quoting=csv.QUOTE_NONE) for file in files), ignore_index=True)
    return table.assign(is_disclosure=table.kind.isin(DISCLOSURES))


def real_essays(corpora: Path, split: str) -> dict[str, list[str]]:
    """The texts of the split "train", "dev" or "test", by their corpus."""
    data = Persuade(corpora)
    persuade = data.essays[data.essays.split == split].text.tolist()
    if split == "test":
        return {"PERSUADE": persuade, "ELLIPSE": data.table("test", "ellipse").text.tolist()}
    ellipse = data.table("train", "ellipse").sample(frac=1, random_state=0).text.tolist()
    if split == "dev":
        return {"PERSUADE": persuade, "ELLIPSE": ellipse[:_ELLIPSE_DEV]}
    return {
        "PERSUADE": persuade,
        "ELLIPSE": ellipse[_ELLIPSE_DEV:],
        "CLEAR": data.table("clear", "other").text.tolist(),
    }


def planted(passage: str, essay: str, rng: np.random.Generator) -> str:
    """The essay, with the passage between two of its sentences, or at the start or end of a paragraph."""
    paragraphs = document_of(essay).sentence_texts()
    sentences = paragraphs[rng.integers(len(paragraphs))]
    sentences.insert(rng.integers(len(sentences) + 1), passage)
    return "\n\n".join(map(" ".join, paragraphs))
