"""`pretrain` and `train-tagger` as Python functions."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd

from nea_disco.api import Encoder, Tagger
from nea_disco.config import DEFAULT_SEED, NewEncoder, PathLike, TaggerConfig, checked_numbers
from nea_disco.experiments.settings import pretrain_config, tagger_config, tagger_start
from nea_disco.io.essays import Layout, documents_of
from nea_disco.io.labels.ratings import Trait
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.output.folder import identity
from nea_disco.io.tables.table import NamedFrame, Readable, read_table
from nea_disco.pretrained import named_encoder

if TYPE_CHECKING:
    from nea_disco.experiments.run import Run

Table: TypeAlias = pd.DataFrame | PathLike
Essays: TypeAlias = Iterable[str] | Table


def pretrain(
    essays: Essays,
    out: PathLike | None = None,
    *,
    shuffle: Sequence[str] | str | None = None,
    kind_head: bool = False,
    preset: str = "default",
    target: Essays | None = None,
    exclude: Essays | None = None,
    encoder: PathLike | None = None,
    embeddings: PathLike | None = None,
    units: int | None = None,
    embedding_size: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    dropout: float | None = None,
    seed: int = DEFAULT_SEED,
    resume: bool = False,
    overwrite: bool = False,
) -> Encoder:
    """Pre-trains an encoder as the command `pretrain` does. On a GPU, the negatives are made there, within each step.

    Args:
        essays: The unscored essays: a list of strings, a DataFrame, or the path of anything that the commands read.
        out: The folder for `encoder.h5`, the report and the checkpoints. By default no file is kept.
        shuffle: The kinds of corruption, such as `["paragraph", "sentence"]`.
        kind_head: Whether it also learns to tell those kinds apart.
        preset: "default" for our recipe, or "paper" for the published one. It sets whatever is left as None.
        target: Essays for a second stage.
        exclude: Essays to leave out, such as a test set.
        encoder: An encoder to go on from, or "shipped". By default a new one is made.
        embeddings: For a new encoder, a file of word vectors.
        units: For a new encoder, the units of each direction's LSTM.
        embedding_size: For a new encoder, the size of a word's vector.
        epochs: The most epochs in each stage.
        batch_size: The texts in a batch, of which half are negatives.
        learning_rate: The optimizer's highest learning rate.
        dropout: The rate of dropout on the LSTM's inputs.
        seed: The seed of all the random choices.
        resume: Whether to go on from the last checkpoint in `out`.
        overwrite: Whether to replace an earlier run in `out`.

    Returns:
        The trained `Encoder`.

    Example:
        >>> encoder = nea_disco.pretrain(texts, units=16, embedding_size=16, epochs=1)
        >>> encoder.save("encoder.h5")
    """
    from nea_disco.experiments import pretraining

    start = named_encoder(encoder)
    config = pretrain_config(
        preset,
        shuffles=[kind.strip() for kind in shuffle.split(",")] if isinstance(shuffle, str) else shuffle,
        kind_head=bool(kind_head),
        start=start,
        new=NewEncoder(embeddings, **checked_numbers(units=units, embedding_size=embedding_size)),
        schedule=checked_numbers(epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, dropout=dropout),
    )
    files = pretraining.PretrainFiles(
        corpora=[_essays(essays, "essays")],
        target=None if target is None else _essays(target, "target"),
        exclude=[] if exclude is None else [_essays(exclude, "exclude")],
        encoder=start,
        embeddings=embeddings,
    )
    inputs = [essays, target, exclude, start, embeddings]
    with _run(out, inputs, resume=resume, overwrite=overwrite) as run:
        pretraining.pretrain(files, config, run, **checked_numbers(seed=seed))
        return Encoder(run.folder / "encoder.h5")


def train_tagger(
    essays: Essays,
    spans: Table,
    out: PathLike | None = None,
    *,
    effectiveness: Table | None = None,
    score: Sequence[str] | str = (),
    dev: Essays | None = None,
    test: Essays | None = None,
    encoder: PathLike | None = None,
    language_model: PathLike | None = None,
    embeddings: PathLike | None = None,
    units: int | None = None,
    embedding_size: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    dropout: float | None = None,
    seed: int = DEFAULT_SEED,
    resume: bool = False,
    overwrite: bool = False,
) -> Tagger:
    """Trains a tagger on essays whose spans are labelled, as the command `train-tagger` does.

    Args:
        essays: A list of strings, a DataFrame, or a path. Without a column of ids, an essay's id is its label in the
            index or its position in the list, as in `Tagger.tag`.
        spans: A DataFrame or a path, with the columns `essay_id`, `discourse_type`, `start` and `end`.
        out: The folder for `tagger.h5`, the report and the checkpoints. By default no file is kept.
        effectiveness: A table of rated spans, if the ratings are not in `spans`.
        score: The essays' columns of scores, which it then learns from too.
        dev: Essays that set its thresholds. By default they are a tenth of `essays`.
        test: Essays on which to measure it, for the report.
        encoder: The tagger or encoder to start from, or "none". By default it is the shipped tagger, which is for
            non-commercial use.
        language_model: "roberta-base" or a folder, for a tagger that also reads a frozen language model.
        embeddings: For a new encoder, a file of word vectors.
        units: For a new encoder, the units of each direction's LSTM.
        embedding_size: For a new encoder, the size of a word's vector.
        epochs: The number of epochs.
        batch_size: The essays in a batch.
        learning_rate: The optimizer's highest learning rate.
        dropout: The rate of dropout on the LSTMs' inputs.
        seed: The seed of all the random choices.
        resume: Whether to go on from the last checkpoint in `out`.
        overwrite: Whether to replace an earlier run in `out`.

    Returns:
        The trained `Tagger`.

    Example:
        >>> spans = nea_disco.Tagger.load().tag(texts)  # in place of spans that people have labelled
        >>> tagger = nea_disco.train_tagger(texts, spans, epochs=1)
    """
    from nea_disco.experiments import tagging

    new = NewEncoder(embeddings, **checked_numbers(units=units, embedding_size=embedding_size))
    start = tagger_start(encoder, None, new)
    schedule = checked_numbers(epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, dropout=dropout)
    config = tagger_config(TaggerConfig(), start, new, schedule)
    traits = [score] if isinstance(score, str) else list(score)
    job = tagging.TaggerJob(
        essays=_essays(essays, "essays"),
        spans=_table(spans, "spans"),
        effectiveness=None if effectiveness is None else _table(effectiveness, "effectiveness"),
        dev=None if dev is None else _essays(dev, "dev"),
        test=None if test is None else _essays(test, "test"),
        encoder=start,
        embeddings=embeddings,
        rubric=Rubric(list(map(Trait, traits))) if traits else None,
        layout=Layout(wanted=traits),
        language_model=language_model,
    )
    inputs = [essays, spans, effectiveness, dev, test, start, embeddings]
    with _run(out, inputs, resume=resume, overwrite=overwrite) as run:
        tagging.train_tagger(job, config, run, **checked_numbers(seed=seed))
        return Tagger(run.folder / "tagger.h5")


def _essays(given: Essays, name: str) -> Readable:
    """Messages call essays in memory by the argument's `name`. Without a column of ids, the index gives them."""
    if isinstance(given, str | os.PathLike):
        return given
    if not isinstance(given, pd.DataFrame):
        texts = [document.raw for document in documents_of(given, name)]
        given = pd.DataFrame({"text": texts}, given.index if isinstance(given, pd.Series) else None)
    has_ids = read_table(NamedFrame(name, given.head(1))).id_column() is not None
    return NamedFrame(name, given if has_ids else given.assign(essay_id=given.index))


def _table(given: Table, name: str) -> Readable:
    return NamedFrame(name, given) if isinstance(given, pd.DataFrame) else given


@contextmanager
def _run(out: PathLike | None, inputs: Iterable[object], *, resume: bool, overwrite: bool) -> Iterator["Run"]:
    """A run in the folder `out`, or else in a temporary one. It replaces none of the `inputs` that are files."""
    from nea_disco.experiments.run import Run

    paths = (Path(given) for given in inputs if isinstance(given, str | os.PathLike))
    files = {identity(path.stat()) for path in paths if path.is_file()}
    folder = TemporaryDirectory(prefix="nea-disco-") if out is None else nullcontext(out)
    with folder as path, Run(path, resume, overwrite, inputs=files) as run:
        yield run
