"""Makes OneStopEnglish fit for ranking by readability: `python -m benchmarks.readability IN.csv OUT.csv`.

As published, it gives its levels away. Harder versions are longer, and the middle level opens with its own name and
has lost its apostrophes and all that is not ASCII. So those go from every text, and an article's versions are cut to
one length.
"""

import re
import sys

import pandas as pd

from nea_disco.evaluation.measures import pair_counts

# Few texts are shorter, and so most excerpts are of this very length.
_MOST_WORDS = 300
_GIVEAWAYS = re.compile(r"^\W*Intermediate\b|[^ -~\s]|['`]")


def prepared(texts: pd.DataFrame) -> pd.DataFrame:
    """From `essay_id`, `article`, `text` as it was published, and `level`. A text that stands twice is left out."""
    words = texts["text"].map(lambda text: _GIVEAWAYS.sub("", text).split())
    kept = ~words.map(tuple).duplicated(keep=False)
    lengths = words[kept].map(len).groupby(texts["article"]).transform("min").clip(upper=_MOST_WORDS)
    return texts[kept].assign(text=[" ".join(own[:count]) for own, count in zip(words[kept], lengths, strict=True)])


def length_accuracy(texts: pd.DataFrame) -> float:
    """The share of an article's pairs in which the harder text has more words. A tie is half."""
    words = texts["text"].str.split().map(len).to_numpy()
    right, pairs = pair_counts(texts["level"].to_numpy(float), words, texts["article"].to_numpy())
    return float(right.sum() / pairs.sum())


if __name__ == "__main__":
    published = pd.read_csv(sys.argv[1], dtype=str)
    excerpts = prepared(published)
    excerpts.to_csv(sys.argv[2], index=False)
    for name, own in (("As published", published), ("Excerpts", excerpts)):
        print(f"{name}: {len(own)} texts, of whose pairs length alone ranks {length_accuracy(own):.3f}.")
