"""What padding gains from scorers that were trained on 400 essays, and from the shipped ones."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import parser_for_a_split, run
from benchmarks.persuade import Persuade
from nea_disco.inference import load_scorer
from nea_disco.pretrained import ARGUMENT, ARGUMENT_LARGE, LANGUAGE_LARGE, SCORER
from nea_disco.scoring.attacks.table import Originals, attacked
from nea_disco.scoring.attacks.text import Essay
from nea_disco.scoring.predictor import ScorerPredictor, score_rows
from nea_disco.text.document import Document

_TRAINED = 400
_MEASURED = 600
_ATTACKED = 200
_OWN = (
    "pasted twice, paragraph repeated, connectives at sentence starts, rare words sprinkled, pasted twice with edits, "
    "each sentence doubled, other connectives sprinkled, other rare words listed, filler appended"
)
_FOREIGN = (
    "foreign essay appended, foreign paragraph, foreign sentences, foreign essay put first, half a foreign essay run in"
)


def gains(scorer: ScorerPredictor, essays: pd.DataFrame, unrelated: list[Essay], count: int) -> dict[str, str]:
    """For each attack, the mean change of the trait that gains most, over the first `count` essays."""
    documents = list(map(Document, essays.text))
    human = essays[scorer.outputs].to_numpy()
    real = score_rows(scorer.predict(documents))
    parsed = [one.sentence_texts() for one in documents[:count]]
    found = {"MSE": f"{np.nanmean((real - human) ** 2):.3f}"}
    cases = [(name, name, list[Essay]()) for name in _OWN.split(", ")]
    cases += [(f"{name}, unrelated", name, unrelated) for name in _FOREIGN.split(", ")]
    cases += [(name, name, []) for name in _FOREIGN.split(", ")[:3]]
    for title, name, foreign in cases:
        texts = attacked(name, Originals(parsed, foreign=foreign), seed=1)
        moves = score_rows(scorer.predict(list(map(Document, texts.values())))) - real[list(texts)]
        found[title] = f"{moves.mean(axis=0).max():+.2f}"
        if "listed" in name:
            found[f"{title}: lower in"] = f"{np.mean(moves < 0, axis=0).min():.0%}"
    return found


def main() -> None:
    parser = parser_for_a_split(__doc__)
    parser.add_argument("--only", nargs="+", help="the names of some columns")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--attacked", type=int, default=_ATTACKED, help="how many essays to attack")
    args = parser.parse_args()
    persuade = Persuade(args.corpora).essays
    asap = pd.read_csv(args.corpora / "asap/persuasive_traits.csv.gz")
    ellipse, tested = (pd.read_csv(args.corpora / f"ellipse/{name}.csv.gz") for name in ("train", "test"))
    ellipse = ellipse.sample(frac=1, random_state=1)
    asap = asap[asap.prompt_id == 2].sample(frac=1, random_state=1)
    holistic = persuade.dropna(subset="holistic").sample(frac=1, random_state=1)
    is_test = args.split == "test"
    held_out = holistic[holistic.split == args.split]
    learners = (tested if is_test else ellipse[_TRAINED:]).sample(frac=1, random_state=1)
    own = {
        "ELLIPSE": (ellipse, learners, ["--score", "cohesion,vocabulary,grammar"]),
        "ASAP++": (asap, asap[_TRAINED + _MEASURED * is_test :], ["--score", "content,organization"]),
        "PERSUADE": (holistic[holistic.split == "train"], held_out, ["--score", "holistic", "--encoder", "argument"]),
    }
    models = {"Shipped": (Path(SCORER), learners), "Argument": (Path(ARGUMENT), held_out)}
    models |= {"Large": (Path(LANGUAGE_LARGE), learners), "Argument-large": (Path(ARGUMENT_LARGE), held_out)}
    args.out.mkdir(parents=True, exist_ok=True)
    for name, (train, essays, flags) in own.items():
        if not args.only or name in args.only:
            table = args.out / f"{name}.csv"
            train[:_TRAINED].to_csv(table, index=False)
            run("train-scorer", table, *flags, "--scale-by", "none", "--out", args.out / name)
            models[name] = args.out / name / "scorer.h5", essays
    others = persuade[(persuade.split == args.split) & persuade.holistic.isna()].text
    unrelated = [Document(text).sentence_texts() for text in others.sample(_ATTACKED, random_state=1)]
    chosen = {name: model for name, model in models.items() if not args.only or name in args.only}
    found = {
        name: gains(load_scorer(path), essays[:_MEASURED], unrelated, args.attacked)
        for name, (path, essays) in chosen.items()
    }
    print(pd.DataFrame(found).to_string())


if __name__ == "__main__":
    main()
