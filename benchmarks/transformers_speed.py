"""Both scorers of language, timed beside transformers in PyTorch on the same essays."""

import argparse
import json
import os
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.commands import cost
from benchmarks.hardware import described
from nea_disco import read_essays
from nea_disco.config import STATES_FILE

_ROUNDS = 3
_ESSAYS_A_ROUND = 24
_LARGE = "language-large"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("essays", help="a file of real essays")
    parser.add_argument("--python", required=True, help="a Python that has transformers")
    args = parser.parse_args()
    os.environ.pop(STATES_FILE, None)
    texts = read_essays(args.essays).text
    sides = {name: [sys.executable, "-m", "benchmarks.side_scorer", name] for name in (_LARGE, "language")}
    sides |= {name: [args.python, "-m", "benchmarks.side_transformer", name] for name in ("roberta", "deberta")}
    rates: dict[str, list[float]] = {name: [] for name in sides}
    peaks = dict.fromkeys(sides, 0.0)
    with TemporaryDirectory() as folder:
        given = Path(folder) / "texts.json"
        timed = Path(folder) / "seconds.json"
        for number in range(_ROUNDS):
            given.write_text(json.dumps(texts.sample(_ESSAYS_A_ROUND, random_state=number).tolist()))
            for name, command in sides.items():
                peaks[name] = max(peaks[name], cost([*command, given, timed]).peak_megabytes)
                rates[name].append(_ESSAYS_A_ROUND / json.loads(timed.read_text()))
    print(f"{described()}\n\n| System | Essays a second | Peak MB | The speed of {_LARGE} over it |\n|---|---|---|---|")
    for name, own in rates.items():
        ratios = [ours / theirs for ours, theirs in zip(rates[_LARGE], own, strict=True)]
        spread = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        print(f"| {name} | {median(own):.1f} | {peaks[name]:.0f} | {spread} |")


if __name__ == "__main__":
    main()
