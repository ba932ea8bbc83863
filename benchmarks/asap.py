"""ASAP by NEA's protocol: a scorer for each prompt and fold, and the mean of their test QWK."""

import argparse
from pathlib import Path
from statistics import fmean

import pandas as pd

from benchmarks.commands import run
from nea_disco import qwk, read_essays
from nea_disco.config import OUR_SYSTEM
from nea_disco.evaluation.baselines import STRONGEST
from nea_disco.io.corpora import ASAP_SCALES, ASAP_SCORE, ASAP_SET


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Any other flags go to crossval.", allow_abbrev=False)
    parser.add_argument("essays", help="training_set_rel3.tsv")
    parser.add_argument("--folds", required=True, help="NEA's folder of folds")
    parser.add_argument("--prompts", nargs="+", choices=ASAP_SCALES, default=list(ASAP_SCALES))
    parser.add_argument("--out", type=Path, required=True, help="a folder for the runs")
    args, others = parser.parse_known_args()
    args.out.mkdir(parents=True, exist_ok=True)
    essays = read_essays(args.essays)
    kappas = {}
    for prompt in args.prompts:
        own = args.out / f"{prompt}.csv"
        folder = args.out / prompt
        scale = str(ASAP_SCALES[prompt])
        essays[essays[ASAP_SET] == prompt][["essay_id", "text", ASAP_SCORE]].to_csv(own, index=False)
        flags = "--score", ASAP_SCORE, "--scale", scale, "--score-type", "scaled", *others
        run("crossval", own, *flags, "--folds", args.folds, "--out", folder)
        folds = [fold for _, fold in pd.read_csv(folder / "predictions.csv").groupby("fold")]
        kappas[prompt] = {
            name: fmean(qwk(fold[f"{ASAP_SCORE}_human"], fold[f"{ASAP_SCORE}_{name}"], scale=scale) for fold in folds)
            for system in (OUR_SYSTEM, STRONGEST)
            for name in (f"{system}_scaled", system)
        }
    table = pd.DataFrame(kappas)
    print(table.assign(mean=table.mean(axis=1)).round(3).to_string())


if __name__ == "__main__":
    main()
