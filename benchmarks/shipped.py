"""Train the shipped weights, and put them in the package. If it is cut off, run it again."""

import shutil
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import h5py

from benchmarks.commands import parser_for_corpora, run
from benchmarks.ellipse import SCALE, TRAIN, TRAITS
from benchmarks.persuade import HOLISTIC, Persuade
from nea_disco.io.output.files import write_bytes
from nea_disco.model_file.safeguarding import write_screen
from nea_disco.pretrained import ARGUMENT, ENCODER, RELEVANCE, SAFEGUARDING_SCREEN, SCORER
from nea_disco.text.elements import ARGUMENT_STRENGTH

_LICENCE = (
    "CC BY-NC-SA 4.0 (non-commercial use, with credit, shared alike). Trained on PERSUADE and ELLIPSE, by Crossley et "
    "al. https://creativecommons.org/licenses/by-nc-sa/4.0/"
)


def encoder(corpora: Path, folder: Path) -> Path:
    unscored, train, test = (
        corpora / f"{name}.csv.gz" for name in ("persuade/essays", "ellipse/train", "ellipse/test")
    )
    run("pretrain", unscored, train, "--exclude", test, "--epochs", 6, "--out", folder)
    path = folder / "encoder.h5"
    with h5py.File(path) as file:
        is_marked = bool(file.attrs["licence"])
    if not is_marked:
        with h5py.File(path, "r+") as file:
            file.attrs["licence"] = _LICENCE
    return path


def scorer(corpora: Path, folder: Path) -> Path:
    flags = "--score", ",".join(TRAITS), "--scale", SCALE, "--test", corpora / "ellipse/test.csv.gz"
    run("train-scorer", corpora / TRAIN, *flags, "--out", folder)
    return folder / "scorer.h5"


def tagger(corpora: Path, folder: Path, prompts: Collection[str] | None = None) -> Path:
    """On these prompts, or on all. The splits' files stay in the `folder`."""
    spans = Persuade(corpora).write(folder, ("train", "dev"), prompts)
    flags = "--dev", folder / "dev.csv", "--score", HOLISTIC, "--scale", "1:6:1", "--encoder", "shipped"
    run("train-tagger", folder / "train.csv", *spans, *flags, "--out", folder / "tagger")
    return folder / "tagger/tagger.h5"


def argument(corpora: Path, folder: Path) -> Path:
    return on_tagger(folder, tagger(corpora, folder))


def argument_scorer(corpora: Path, folder: Path) -> Path:
    """On the tagger that is shipped."""
    Persuade(corpora).write(folder, ("train", "dev"))
    return on_tagger(folder, Path(shutil.copy(ARGUMENT, folder / "tagger.h5")))


def on_tagger(folder: Path, tagger: Path) -> Path:
    traits = f"{HOLISTIC},{ARGUMENT_STRENGTH}"
    start = ["--encoder", tagger, "--freeze-encoder"]
    flags = "--dev", folder / "dev.csv", "--score", traits, "--scale", "1:6:1,1:3", "--order-traits", traits
    run("train-scorer", folder / "train.csv", *start, *flags, "--out", folder / "scorer")
    return folder / "scorer/scorer.h5"


def relevance(corpora: Path, folder: Path) -> Path:
    from benchmarks.relevance import trained, training_pairs

    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "relevance.h5"
    with h5py.File(path, "w") as file:
        replace(trained(training_pairs(corpora), folder), licence=_LICENCE).write(file)
    return path


def safeguarding(corpora: Path, folder: Path) -> Path:
    from benchmarks.safeguarding.training import trained

    folder.mkdir(parents=True, exist_ok=True)
    word_filter, reader = trained(corpora, folder)
    write_screen(folder / "safeguarding.h5", word_filter, reader, licence=_LICENCE)
    return folder / "safeguarding.h5"


def main() -> None:
    models = {"encoder": (encoder, ENCODER), "scorer": (scorer, SCORER), "argument": (argument, ARGUMENT)}
    models["relevance"] = relevance, RELEVANCE
    models["safeguarding"] = safeguarding, SAFEGUARDING_SCREEN
    models["argument-scorer"] = argument_scorer, ARGUMENT
    parser = parser_for_corpora(__doc__)
    parser.add_argument("runs", type=Path, help="a folder for the runs")
    parser.add_argument("--only", choices=models, help="train this one alone; the scorers start from the encoder")
    args = parser.parse_args()
    for name, (train, shipped) in models.items():
        if args.only == name or (args.only is None and train is not argument_scorer):
            write_bytes(shipped, train(args.corpora, args.runs / name).read_bytes())


if __name__ == "__main__":
    main()
