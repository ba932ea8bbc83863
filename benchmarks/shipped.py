"""Train the shipped weights, and put them in the package. If it is cut off, run it again."""

import argparse
from pathlib import Path

import h5py

from benchmarks.commands import run
from nea_disco.io.files import write_bytes
from nea_disco.pretrained import ENCODER, SCORER

_LICENCE = (
    "CC BY-NC-SA 4.0 (non-commercial use, with credit, shared alike). Trained on PERSUADE and ELLIPSE, by Crossley et "
    "al. https://creativecommons.org/licenses/by-nc-sa/4.0/"
)
_TRAITS = "cohesion,syntax,vocabulary,phraseology,grammar,conventions"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of the corpora, as in docs/results.md")
    parser.add_argument("runs", type=Path, help="a folder for the two runs")
    args = parser.parse_args()
    names = "persuade/essays", "ellipse/train", "ellipse/test"
    unscored, train, test = (args.corpora / f"{name}.csv.gz" for name in names)
    encoder, scorer = args.runs / "encoder/encoder.h5", args.runs / "scorer/scorer.h5"

    run("pretrain", unscored, train, "--exclude", test, "--epochs", 6, "--out", encoder.parent)
    with h5py.File(encoder) as file:
        is_marked = bool(file.attrs["licence"])
    if not is_marked:
        with h5py.File(encoder, "r+") as file:
            file.attrs["licence"] = _LICENCE
    flags = "--score", _TRAITS, "--scale", "1:5:0.5", "--encoder", encoder, "--test", test
    run("train-scorer", train, *flags, "--out", scorer.parent)
    write_bytes(ENCODER, encoder.read_bytes())
    write_bytes(SCORER, scorer.read_bytes())


if __name__ == "__main__":
    main()
