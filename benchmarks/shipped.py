"""Train the shipped weights, and put them in the package. If it is cut off, run it again."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from benchmarks.commands import parser_for_corpora, run
from benchmarks.persuade import HOLISTIC, Persuade
from benchmarks.teaching import taught_scorer
from benchmarks.vocabulary import with_british_words, without_given_names
from nea_disco.config import ROBERTA_NAMES
from nea_disco.io.output.files import write_bytes
from nea_disco.model_file.contents import ModelFile, Weights
from nea_disco.model_file.reading import read_model
from nea_disco.model_file.safeguarding import write_screen
from nea_disco.model_file.writing import model_bytes
from nea_disco.pretrained import (
    ARGUMENT,
    ARGUMENT_LARGE,
    ENCODER,
    GRAMMAR,
    LANGUAGE_LARGE,
    RELEVANCE,
    SAFEGUARDING_SCREEN,
    SCORER,
)
from nea_disco.text.elements import ARGUMENT_STRENGTH

_LARGE_TAGGERS_EPOCHS = 5
_LICENCE = (
    "CC BY-NC-SA 4.0 (non-commercial use, with credit, shared alike). Trained on PERSUADE and ELLIPSE, by Crossley et "
    "al. https://creativecommons.org/licenses/by-nc-sa/4.0/"
)
_GRAMMAR_LICENCE = _LICENCE.replace(
    "PERSUADE and ELLIPSE,", "JFLEG, by Napoles et al., ErAConD, by Yuan et al., and PERSUADE and CLEAR,"
)


def encoder(corpora: Path, folder: Path) -> Path:
    unscored, train, test = (
        corpora / f"{name}.csv.gz" for name in ("persuade/essays", "ellipse/train", "ellipse/test")
    )
    run("pretrain", unscored, train, "--exclude", test, "--epochs", 6, "--out", folder)
    model = replace(read_model(folder / "encoder.h5", "encoder"), licence=_LICENCE)
    return _written(folder / "shipped.h5", _halved(without_given_names(with_british_words(model))))


def _halved(model: ModelFile) -> ModelFile:
    """With weights that float16 holds exactly, and that are therefore stored at half the size."""

    def rounded(layers: Weights) -> Weights:
        return {name: [one.astype(np.float16).astype(np.float32) for one in arrays] for name, arrays in layers.items()}

    return replace(model, encoder=rounded(model.encoder), heads=rounded(model.heads))


def _written(path: Path, model: ModelFile) -> Path:
    write_bytes(path, model_bytes(model))
    return path


def scorer(corpora: Path, folder: Path) -> Path:
    return _written(folder / "scorer.h5", taught_scorer(corpora))


def language_large(corpora: Path, folder: Path) -> Path:
    return _written(folder / "scorer.h5", taught_scorer(corpora, ROBERTA_NAMES[0]))


def tagger(corpora: Path, folder: Path, prompts: Collection[str] | None = None) -> Path:
    """On these prompts, or on all. The splits' files stay in the `folder`."""
    spans = Persuade(corpora).write(folder, ("train", "dev"), prompts)
    return _trained_tagger(folder, *spans, "--encoder", "shipped")


def _trained_tagger(folder: Path, *flags: object) -> Path:
    scores = "--dev", folder / "dev.csv", "--score", HOLISTIC, "--scale", "1:6:1"
    run("train-tagger", folder / "train.csv", *flags, *scores, "--out", folder / "tagger")
    return folder / "tagger/tagger.h5"


def argument(corpora: Path, folder: Path) -> Path:
    return _on_tagger(folder, tagger(corpora, folder))


def argument_scorer(corpora: Path, folder: Path) -> Path:
    """On the tagger that is shipped."""
    Persuade(corpora).write(folder, ("train", "dev"))
    return _on_tagger(folder, Path(ARGUMENT))


def argument_large(corpora: Path, folder: Path) -> Path:
    """Its tagger goes on from the small one."""
    spans = Persuade(corpora, is_for_large_model=True).write(folder, ("train", "dev"))
    start = "--encoder", "argument", "--language-model", ROBERTA_NAMES[0], "--epochs", _LARGE_TAGGERS_EPOCHS
    return _on_tagger(folder, _trained_tagger(folder, *spans, *start))


def _on_tagger(folder: Path, tagger: Path) -> Path:
    halved = _written(folder / "halved.h5", _halved(with_british_words(read_model(tagger, "tagger"))))
    traits = f"{HOLISTIC},{ARGUMENT_STRENGTH}"
    start = ["--encoder", halved, "--freeze-encoder"]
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


def grammar(corpora: Path, folder: Path) -> Path:
    from benchmarks.proofreading.training import trained

    folder.mkdir(parents=True, exist_ok=True)
    trained(corpora, folder).write(folder / "grammar.h5", licence=_GRAMMAR_LICENCE)
    return folder / "grammar.h5"


def main() -> None:
    models = {"encoder": (encoder, ENCODER), "scorer": (scorer, SCORER), "argument": (argument, ARGUMENT)}
    models["language-large"] = language_large, LANGUAGE_LARGE
    models["argument-large"] = argument_large, ARGUMENT_LARGE
    models["relevance"] = relevance, RELEVANCE
    models["safeguarding"] = safeguarding, SAFEGUARDING_SCREEN
    models["grammar"] = grammar, GRAMMAR
    models["argument-scorer"] = argument_scorer, ARGUMENT
    parser = parser_for_corpora(__doc__)
    parser.add_argument("runs", type=Path, help="a folder for the runs")
    parser.add_argument(
        "--only", nargs="+", choices=models, help="train these alone; the scorers start from the encoder"
    )
    args = parser.parse_args()
    for name, (train, shipped) in models.items():
        if name in args.only if args.only else train is not argument_scorer:
            write_bytes(shipped, train(args.corpora, args.runs / name).read_bytes())


if __name__ == "__main__":
    main()
