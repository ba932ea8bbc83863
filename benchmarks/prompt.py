"""What a scorer with --prompt-encoder takes off under an essay's own prompt, a fair rewording of it, and another."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import parser_for_a_split, run
from benchmarks.persuade import HOLISTIC, Persuade
from nea_disco import Scorer

_TRAINED = 400
_LARGE_LOSS = 0.3
_FLAGGED_LOSS = 0.1
REWORDINGS: dict[str, list[str]] = tomllib.loads(Path(__file__).with_name("rewordings.toml").read_text("utf-8"))


def figures(scorer: Scorer, essays: pd.DataFrame, every_prompt: pd.Series) -> dict[str, str]:
    def scored(prompts: list[str]) -> pd.DataFrame:
        return scorer.score(list(essays.text), prompts)

    rng = np.random.default_rng(0)
    own = scored(list(essays.prompt))
    reworded = scored([rng.choice(REWORDINGS[name]) for name in essays.prompt_id])
    wrong = scored([rng.choice(every_prompt[every_prompt != prompt].unique()) for prompt in essays.prompt])
    losses = own[HOLISTIC] - reworded[HOLISTIC]
    is_hidden = (losses > _FLAGGED_LOSS) & ~_is_flagged(reworded)
    return {
        "Essays": f"{len(essays)}",
        "MSE": f"{np.mean((own[HOLISTIC].to_numpy() - essays[HOLISTIC].to_numpy()) ** 2):.3f}",
        "Flagged off-topic under their own prompt": f"{_is_flagged(own).mean():.1%}",
        "Mean change under another prompt": f"{(wrong[HOLISTIC] - own[HOLISTIC]).mean():+.2f}",
        f"Lose {_LARGE_LOSS} under a rewording": f"{(losses > _LARGE_LOSS).mean():.1%}",
        f"Lose {_FLAGGED_LOSS} under it, unflagged": f"{is_hidden.mean():.1%}",
    }


def _is_flagged(scored: pd.DataFrame) -> pd.Series:
    return scored["flags"].str.contains("off-topic")


def main() -> None:
    parser = parser_for_a_split(__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the runs")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    essays = Persuade(args.corpora).essays.dropna(subset=HOLISTIC)
    train = essays[essays.split == "train"]
    measured = essays[essays.split == args.split]
    commonest = train.prompt_id.mode()[0]
    columns = {}
    for name, pool in {"one": train[train.prompt_id == commonest], "seven": train}.items():
        table = args.out / f"{name}.csv"
        pool.sample(_TRAINED, random_state=0).to_csv(table, index=False)
        flags = "--score", HOLISTIC, "--scale", "1:6:1", "--prompt-encoder"
        run("train-scorer", table, *flags, "--out", args.out / name)
        scorer = Scorer.load(args.out / name / "scorer.h5")
        for is_seen, part in measured.groupby(measured.prompt_id.isin(pool.prompt_id)):
            columns[f"trained on {name}, {'seen' if is_seen else 'unseen'}"] = figures(scorer, part, essays.prompt)
    print(pd.DataFrame(columns).to_string())


if __name__ == "__main__":
    main()
