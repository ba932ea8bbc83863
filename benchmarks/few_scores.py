"""The error of scorers that learn from a few scored essays, over five random draws of them."""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.commands import run
from nea_disco import read_essays
from nea_disco.config import OUR_SYSTEM
from nea_disco.evaluation.baselines import BASELINES

_DRAWS = 5
_TEST_ESSAYS = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("essays", help="the scored essays to draw from")
    parser.add_argument("--score", required=True, help="the traits")
    parser.add_argument("--test", help=f"the test essays (default: {_TEST_ESSAYS} of the same file, never drawn)")
    parser.add_argument("--size", type=int, default=200, help="the essays in a draw, with those for development")
    parser.add_argument("--encoders", nargs="+", default=["shipped", "none"])
    parser.add_argument("--branches", nargs="+", default=[], help="such as pfe; each is tried on the shipped encoder")
    parser.add_argument("--prompts", help="the table of prompts, which the branch prompt-encoder needs")
    parser.add_argument("--scale", required=True, help="such as 1:5:0.5")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the runs")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    essays = read_essays(args.essays)
    test = args.test or args.out / "test.csv"
    if not args.test:
        held = essays.sample(_TEST_ESSAYS, random_state=0)
        held.to_csv(test, index=False)
        essays = essays.drop(held.index)

    systems = [["--encoder", encoder] for encoder in args.encoders] + [[f"--{branch}"] for branch in args.branches]
    flags = ["--score", args.score, "--scale", args.scale, "--test", test]
    if args.prompts:
        flags += ["--prompts", args.prompts]
    errors: dict[tuple[str, str], dict[int, float]] = {}
    for draw in range(_DRAWS):
        drawn = args.out / f"draw{draw}.csv"
        essays.sample(args.size, random_state=draw).to_csv(drawn, index=False)
        for number, own_flags in enumerate(systems):
            folder = args.out / f"draw{draw}-{number}"
            run("train-scorer", drawn, *flags, *own_flags, "--seed", draw, "--out", folder)
            titles = {OUR_SYSTEM: " ".join(own_flags), **{name: name for name in BASELINES}}
            for trait, figures in json.loads((folder / "metrics.json").read_text())["traits"].items():
                for system, title in titles.items():
                    errors.setdefault((trait, title), {})[draw] = figures[system]["mse"]
    print("| Trait | System | Mean MSE | Least | Most |\n|---|---|---|---|---|")
    for (trait, name), by_draw in errors.items():
        own = np.array(list(by_draw.values()))
        print(f"| {trait} | {name} | {own.mean():.3f} | {own.min():.3f} | {own.max():.3f} |")


if __name__ == "__main__":
    main()
