"""From 30 marks on each of ASAP's prompts: the scorer's MSE over that of a line on the log of the word count."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from benchmarks.commands import parser_for_a_split
from nea_disco import EssayRegressor, read_essays
from nea_disco.cli.process import tune_process
from nea_disco.io.corpora import ASAP_SCALES, ASAP_SCORE, ASAP_SET
from nea_disco.io.labels.folds import read_folds

_MARKS = 30


def errors(known: pd.DataFrame, measured: pd.DataFrame, scale: str) -> dict[str, float]:
    """Each system's scores are held to the scale."""
    marks = known[ASAP_SCORE].astype(float)
    low, high, _ = map(float, scale.split(":"))
    by_words = LinearRegression().fit(_log_words(known), marks).predict(_log_words(measured))
    ours = EssayRegressor(scale=scale).fit(known.text, marks).predict(measured.text)
    human = measured[ASAP_SCORE].astype(float).to_numpy()
    systems = {"nea-disco": ours, "log word count": by_words.clip(low, high)}
    return {name: float(np.mean((scores - human) ** 2)) for name, scores in systems.items()}


def _log_words(essays: pd.DataFrame) -> np.ndarray:
    return np.log1p([[len(text.split())] for text in essays.text])


def main() -> None:
    parser = parser_for_a_split(__doc__)
    parser.add_argument("--draws", type=int, default=5)
    args = parser.parse_args()
    tune_process(only_predicts=True)
    essays = read_essays(args.corpora / "asap/training_set_rel3.tsv.gz")
    train, dev, test = read_folds(args.corpora / "asap/folds")[0].parts
    table = {}
    for prompt, scale in ASAP_SCALES.items():
        own = essays[essays[ASAP_SET] == prompt]
        pool = own[own.essay_id.isin(train)]
        measured = own[own.essay_id.isin(test if args.split == "test" else dev)]
        draws = [errors(pool.sample(_MARKS, random_state=draw), measured, str(scale)) for draw in range(args.draws)]
        ours, by_words = pd.DataFrame(draws).mean()
        table[prompt] = ours / by_words
    print(pd.Series({**table, "mean": np.mean(list(table.values()))}).round(3).to_string())


if __name__ == "__main__":
    main()
