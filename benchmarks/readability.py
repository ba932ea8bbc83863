"""Makes OneStopEnglish fit for ranking by readability: `python -m benchmarks.readability IN.csv OUT.csv`.

As published, it gives its levels away. Harder versions are longer, and the middle level opens with its own name and
has lost its apostrophes and all that is not ASCII. So those go from every text, and an article's versions are cut to
one length.
"""

import re
import sys

import pandas as pd

# Few texts are shorter, and so most excerpts are of this very length.
_MOST_WORDS = 300
_GIVEAWAYS = re.compile(r"^\W*Intermediate\b|[^ -~\s]|['`]")


def prepared(texts: pd.DataFrame) -> pd.DataFrame:
    """From `essay_id`, `article`, `text` as it was published, and `level`. A text that stands twice is left out."""
    words = texts["text"].map(lambda text: _GIVEAWAYS.sub("", text).split())
    kept = ~words.map(tuple).duplicated(keep=False)
    lengths = words[kept].map(len).groupby(texts["article"]).transform("min").clip(upper=_MOST_WORDS)
    return texts[kept].assign(text=[" ".join(own[:count]) for own, count in zip(words[kept], lengths, strict=True)])


if __name__ == "__main__":
    prepared(pd.read_csv(sys.argv[1], dtype=str)).to_csv(sys.argv[2], index=False)
