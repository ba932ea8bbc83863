"""A frozen transformer under ridge regression, beside a `crossval` run of ours: accuracy, size and essays a second."""

import argparse
import hashlib
import json
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from benchmarks.commands import cost
from benchmarks.hardware import described
from benchmarks.held_out import HeldOut
from nea_disco import Scorer
from nea_disco.cli.process import tune_process
from nea_disco.config import OUR_SYSTEM
from nea_disco.evaluation.baselines import STRONGEST
from nea_disco.pretrained import SCORER

_PENALTIES, _LENGTH_WEIGHTS = np.logspace(1, 5, 17), (0, 3, 10, 30)
_TIMED_ESSAYS, _ROUNDS = 32, 3


def ridge_scores(vectors: np.ndarray, held_out: HeldOut) -> np.ndarray:
    """On the run's folds. Leave-one-out error chooses the penalty, and the weight of the log of the length."""
    features, scores = np.c_[vectors, np.log([len(text.split()) for text in held_out.texts])], held_out.human * 0
    for fold in np.unique(held_out.folds):
        known = held_out.folds != fold
        standard = StandardScaler().fit(features[known]).transform(features)
        designs = [np.c_[standard[:, :-1], weight * standard[:, -1]] for weight in _LENGTH_WEIGHTS]
        fits = [(RidgeCV(_PENALTIES).fit(design[known], held_out.human[known]), design) for design in designs]
        fit, design = max(fits, key=lambda pair: pair[0].best_score_)
        scores[~known] = fit.predict(design[~known])
    return np.asarray(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("essays", type=Path, help="the essays of that run")
    parser.add_argument("run", type=Path, help="its folder")
    parser.add_argument("--python", required=True, help="a Python that has sentence-transformers")
    parser.add_argument("--model", default="sentence-transformers/all-mpnet-base-v2", help="its name on a model hub")
    parser.add_argument("--out", type=Path, required=True, help="a folder that keeps the transformer's vectors")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    held_out, name = HeldOut.of_run(args.essays, args.run), Path(args.model).name

    def encoded(texts: Sequence[str], path: Path) -> dict[str, np.ndarray]:
        (given := args.out / "texts.json").write_text(json.dumps(texts))
        cost([args.python, "-m", "benchmarks.side_transformer", args.model, given, path])
        return dict(np.load(path))

    kept = args.out / f"{hashlib.sha256(json.dumps([args.model, held_out.texts]).encode()).hexdigest()[:16]}.npz"
    found = dict(np.load(kept)) if kept.exists() else encoded(held_out.texts, kept)
    scores = {own: held_out.scores[own] for own in (OUR_SYSTEM, STRONGEST)}
    print(held_out.table(scores | {name: ridge_scores(found["vectors"], held_out)}, OUR_SYSTEM))

    tune_process()
    scorer, rates = Scorer.load(), []
    scorer.score(held_out.texts[:_TIMED_ESSAYS])
    for number in range(_ROUNDS):
        start = time.perf_counter()
        scorer.score(held_out.texts)
        ours = len(held_out.texts) / (time.perf_counter() - start)
        few = held_out.texts[number :: max(len(held_out.texts) // _TIMED_ESSAYS, _ROUNDS)]
        rates.append((ours, len(few) / float(encoded(few, args.out / "timed.npz")["seconds"])))
    print(f"\n{described()}\n\n| System | MB | Essays a second |\n|---|---|---|")
    sizes = {OUR_SYSTEM: Path(SCORER).stat().st_size, name: float(found["bytes"])}
    for (system, size), own in zip(sizes.items(), zip(*rates, strict=True), strict=True):
        print(f"| {system} | {size / 1e6:.1f} | {median(own):.1f} |")
    print(f"\nThe ratio of speeds in each round: {', '.join(f'{ours / theirs:.0f}' for ours, theirs in rates)}.")


if __name__ == "__main__":
    main()
