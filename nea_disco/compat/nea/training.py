"""NEA's training run, from its files to the files and log lines that it writes, under its names."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import h5py
import numpy as np

from nea_disco.backend import building, tf
from nea_disco.compat.nea.config import NeaConfig
from nea_disco.compat.nea.files import read_nea_essays, read_vocabulary
from nea_disco.compat.nea.models import build_nea_encoder
from nea_disco.compat.nea.tokenizer import NeaTokenizer, nea_vocabulary, nea_words
from nea_disco.config import PathLike, ReportConfig, ScorerConfig, System, TrainedHeadConfig
from nea_disco.errors import InputError
from nea_disco.evaluation.findings import Figures
from nea_disco.evaluation.measures import nea_measures
from nea_disco.experiments import outcome
from nea_disco.experiments.fingerprints import job_record
from nea_disco.experiments.run import Run
from nea_disco.features.corpus import Corpus, Ints
from nea_disco.io import corpora
from nea_disco.io.labels.ratings import Trait
from nea_disco.io.labels.rubric import Rubric, groups_of
from nea_disco.io.output.files import write_bytes, write_json
from nea_disco.io.problems import Problems
from nea_disco.io.word_vectors import Vectors, read_word_vectors
from nea_disco.model_file.writing import write_layers
from nea_disco.models.encoder import TextEncoder
from nea_disco.models.inference import layer_weights
from nea_disco.progress import log
from nea_disco.scoring import scored
from nea_disco.scoring.fitting.scorer import Tuning, fit_scorer
from nea_disco.scoring.fitting.start import Start
from nea_disco.scoring.fitting.store import SharedStores
from nea_disco.training.scorer_trainer import ScorerTrainer

_RECIPE = ScorerConfig(trained_head=TrainedHeadConfig(), order_traits=(), always_tunes=True)
_VECTOR_RANGE = 0.05
_RESULTS = (
    "scorer.h5",
    "predictions.csv",
    "best_model_weights.h5",
    "model_arch.json",
    "preds/dev_ref.txt",
    "preds/test_ref.txt",
)


@dataclass(frozen=True)
class NeaJob:
    """A `prompt` of 0 is all the prompts, under one model."""

    train: PathLike
    tune: PathLike
    test: PathLike
    prompt: int = 0
    emb: PathLike | None = None
    vocab_path: PathLike | None = None
    skip_bad_rows: bool = False


def train_nea(job: NeaJob, config: NeaConfig, run: Run) -> Figures:
    """Gives the test figures of the epoch with the best development QWK, on the chief of a run that had work to do."""
    record = job_record("train-nea", job, "train", "tune", "test", "emb", "vocab_path")
    record["recipe"] = asdict(config)
    if run.is_done(record, _RESULTS):
        return {}
    problems = Problems(job.skip_bad_rows)
    files = [read_nea_essays(path, job.prompt) for path in (job.train, job.tune, job.test)]
    data, kept, (train, dev, test) = scored.scored_essays(files, Rubric([Trait(corpora.ASAP_SCORE)]), problems)
    data = replace(data, words=nea_words)
    lengths = data.corpus.word_numbers().lengths
    if config.maxlen:
        for essay in train[lengths[train] > config.maxlen].tolist():
            problems.unused(kept[0].place(essay), data.ids[essay], f"{lengths[essay]:,} tokens, more than --maxlen")
        train = train[lengths[train] <= config.maxlen]
    split = scored.split_of(data, train, dev, test, " under --maxlen" if config.maxlen else "")
    scored.note_scales(data, split.scales)
    measured = outcome.Measured.of(data, split, problems, is_tuned=True)

    tokenizer = _tokenizer(job, config, data.corpus, train)
    with building(config.seed), run.cluster.strategy.scope():
        network = build_nea_encoder(_word_vectors(job, config, tokenizer), config.network)
        encoder = TextEncoder(network, tokenizer, nea=config.network)
        trainer = ScorerTrainer(
            encoder, Start(System(_RECIPE)), data, split, seed=config.seed, stores=SharedStores(data)
        )
    outputs = NeaOutputs(run, trainer)
    task = trainer.task("nea", config.batch_size, tf.square if config.loss == "mse" else tf.abs)

    run.begin(record)
    run.note_left_out(problems)
    log.info(f"Settings: {json.dumps(asdict(config))}")
    for name, essays in {"train": train, "dev": dev, "test": test}.items():
        size = f"{len(essays):,} essays of {lengths[essays].mean():,.0f} tokens on average"
        log.info(f"{name}: {size}, with a mean score of {data.scores[essays].mean():.2f}.")
    nea_task = replace(task, validate=outputs.validate, may_keep_start=True, first_epoch=0)
    tuning = trainer.train(nea_task, config.schedule, run, initialize_head=not config.skip_init_bias)
    prompt = "0" if data.declared.column else groups_of(kept[0], corpora.ASAP_SET)[0]
    figures = run.write(lambda: outputs.end(tuning, problems, measured, prompt))
    run.finish()
    return figures or {}


def _tokenizer(job: NeaJob, config: NeaConfig, corpus: Corpus, train: Ints) -> NeaTokenizer:
    if job.vocab_path is None:
        return NeaTokenizer(nea_vocabulary(corpus.only(train).counts(lowercase=True), config.vocab_size))
    vocabulary = read_vocabulary(job.vocab_path)
    log.info(f"{job.vocab_path}: {len(vocabulary):,} words, whatever --vocab-size says.")
    return NeaTokenizer(vocabulary)


def _word_vectors(job: NeaJob, config: NeaConfig, tokenizer: NeaTokenizer) -> Vectors:
    shape = len(tokenizer.vocabulary), config.network.embdim
    vectors = np.random.default_rng(config.seed).uniform(-_VECTOR_RANGE, _VECTOR_RANGE, shape).astype(np.float32)
    if job.emb is not None:
        found = read_word_vectors(job.emb, tokenizer.index)
        width = len(next(iter(found.values())))
        if width != shape[1]:
            raise InputError(f"{job.emb}: these vectors are {width} wide, but -e is {shape[1]}. Give -e {width}.")
        # A word's lower-case form comes last, and so wins.
        rows = {tokenizer.index[word.lower()]: found[word] for word in sorted(found, key=str.islower)}
        vectors[list(rows)] = list(rows.values())
        log.info(f"{job.emb} covers {len(rows):,} of the {shape[0]:,} words; the rest start at random.")
    return vectors


class NeaOutputs:
    """Only the chief calls these."""

    def __init__(self, run: Run, trainer: ScorerTrainer) -> None:
        self._run = run
        self._trainer = trainer
        self._data = trainer.data
        self._parts = {"dev": trainer.split.dev, "test": trainer.split.test}

    def _begin(self) -> None:
        for part, essays in self._parts.items():
            self._write_lines(f"preds/{part}_ref.txt", [f"{score:g}" for score in self._data.scores[essays, 0]])
        self._write_lines("vocab.txt", self._trainer.encoder.tokenizer.vocabulary)

    def validate(self, epoch: int) -> dict[str, float]:
        """The loop keeps the lowest "dev_loss", so that is 1 less the QWK. A new run starts with epoch -1."""
        data = self._data
        figures = {}
        if epoch < 0:
            self._begin()
        for part, essays in self._parts.items():
            scores = self._trainer.raw_scores(essays)[:, 0]
            if not np.isfinite(scores).all():
                return {"dev_loss": np.nan}
            self._write_lines(f"preds/{part}_pred_{epoch}.txt", [f"{score:.8f}" for score in scores])
            (scales,) = data.scales.by_trait.values()
            found = nea_measures(data.scores[essays, 0], scores, data.groups[essays], scales)
            shown = (f"{name}: {'undefined' if np.isnan(value) else f'{value:.3f}'}" for name, value in found.items())
            log.info(f"[{part.upper()}]".ljust(7) + ", ".join(shown))
            figures[f"{part}_qwk"] = float(np.nan_to_num(found["QWK"]))
        return {"dev_loss": 1 - figures["dev_qwk"], **figures}

    def end(self, tuning: Tuning, problems: Problems, measured: outcome.Measured, prompt: str) -> Figures:
        best = tuning.best
        self._write_weights()
        log.info(f"Best @ Epoch {best['epoch']}:")
        for part in self._parts:
            log.info(f"  [{part.upper()}]".ljust(9) + f"QWK: {best[f'{part}_qwk']:.3f}")
        more = {"best_epoch": best["epoch"], "dev_qwk": best["dev_qwk"], "prompt": prompt}
        model, store = self._trainer.tuned()
        scorer = fit_scorer(model, self._data, self._trainer.split, config=_RECIPE, store=store, tuning=tuning)
        return outcome.write_outcome(self._run, scorer, _RECIPE, problems, measured, ReportConfig(), "NEA", **more)

    def _write_weights(self) -> None:
        """A group a layer, and what a reader of those needs to know."""
        encoder = self._trainer.encoder
        content = io.BytesIO()
        layers = [*encoder.network.layers, *self._trainer.scorer.layers]
        with h5py.File(content, "w") as file:
            weights = layer_weights(layers)
            write_layers(file, weights)
        write_bytes(self._run.staging / "best_model_weights.h5", content.getvalue())
        classes = {layer.name: type(layer).__name__ for layer in layers}
        shapes = {name: [array.shape for array in arrays] for name, arrays in weights.items()}
        listed = [{"name": name, "class": classes[name], "weights": shapes[name]} for name in shapes]
        assert encoder.nea is not None
        write_json(self._run.staging / "model_arch.json", {**asdict(encoder.nea), "layers": listed})

    def _write_lines(self, name: str, lines: Sequence[str]) -> None:
        write_bytes(self._run.staging / name, "".join(f"{line}\n" for line in lines).encode(errors="replace"))
        self._run.show_progress(name)
