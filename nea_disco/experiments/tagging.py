"""Training a tagger, from files to `tagger.h5`."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from nea_disco.backend import building
from nea_disco.config import DEFAULT_SEED, PathLike, TaggerConfig
from nea_disco.data.vocabulary import new_tokenizer
from nea_disco.errors import InputError
from nea_disco.evaluation.evidence import TRAINED_ON
from nea_disco.evaluation.findings import Figures
from nea_disco.evaluation.spans import effectiveness_figures, span_figures
from nea_disco.experiments.fingerprints import job_record, language_model_record, layout_record
from nea_disco.experiments.run import Run
from nea_disco.features.corpus import NO_ESSAYS, Ints
from nea_disco.features.language_model.cache import language_model_of
from nea_disco.features.tagger.network import segment_layers
from nea_disco.io.essays import Layout, read_essays
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.output import files
from nea_disco.io.problems import Problems
from nea_disco.io.tables.table import Readable
from nea_disco.model_file.tuned import read_start
from nea_disco.models.inference import restored_encoder, set_layer_weights
from nea_disco.progress import log
from nea_disco.report import page, runs
from nea_disco.report.spans import spans_section
from nea_disco.scoring.clusters import first_clusters
from nea_disco.scoring.fitting.start import check_one_start, note_licence
from nea_disco.training import start
from nea_disco.training.labelled import LabelledEssays, labelled_essays
from nea_disco.training.tagger_trainer import TaggerTrainer

_FILES = ("essays", "spans", "effectiveness", "dev", "test", "encoder", "embeddings")


@dataclass(frozen=True)
class TaggerJob:
    """What the user asks of `train-tagger`. The tables of spans are for the essays of all three files."""

    essays: Readable
    spans: Readable
    effectiveness: "Readable | None" = None
    dev: "Readable | None" = None
    test: "Readable | None" = None
    encoder: PathLike | None = None
    embeddings: PathLike | None = None
    rubric: Rubric | None = None
    layout: Layout = field(default_factory=Layout)
    skip_bad_rows: bool = False
    language_model: PathLike | None = None


def train_tagger(job: TaggerJob, config: TaggerConfig, run: Run, seed: int = DEFAULT_SEED) -> Figures:
    """Gives the report's figures. There are none on a worker that is not the chief, or if the run had finished."""
    check_one_start(job.encoder, job.embeddings)
    record = job_record("train-tagger", job, *_FILES) | {"layout": layout_record(job.layout)}
    record |= {"language_model": language_model_record(job.language_model), "recipe": asdict(config), "seed": seed}
    if run.is_done(record, ["tagger.h5"]):
        return {}
    problems = Problems(job.skip_bad_rows)
    data, train, dev, test = _read(job, config, problems, seed)
    trainer = _trainer(job, config, data, train, run, seed)
    note_licence(trainer.encoder.licence)
    log.info(f"{job.essays}: training on {len(train):,} essays, with {len(dev):,} for development.")
    which, measured, known = ("test", test, np.r_[train, dev]) if job.test else ("development", dev, train)
    unseen = _unseen(data, measured, trainer.training_essays | {data.hashes[essay] for essay in known}, problems)
    trainer.training_essays |= {data.hashes[essay] for essay in np.r_[train, dev]}
    run.begin(record)
    run.note_left_out(problems)
    trainer.train(train, dev, config.schedule, run)
    figures = run.write(lambda: _write_results(run, trainer, which, unseen, problems))
    run.finish()
    return figures or {}


def _unseen(data: LabelledEssays, essays: Ints, learned: Collection[str], problems: Problems) -> list[int]:
    """Those of these essays that can test the tagger. The others are added to the `problems`."""
    for essay in essays:
        if data.hashes[essay] in learned:
            problems.unused(data.places[essay], data.ids[essay], TRAINED_ON)
    return [essay for essay in essays.tolist() if data.hashes[essay] not in learned]


def _read(
    job: TaggerJob, config: TaggerConfig, problems: Problems, seed: int
) -> tuple[LabelledEssays, Ints, Ints, Ints]:
    """The essays, and the numbers of those for training, development and the test."""
    paths = job.essays, job.dev, job.test
    essays = [read_essays(path, job.layout) for path in paths if path]
    data, numbers = labelled_essays(essays, job.spans, job.effectiveness, job.rubric, problems)
    train, dev, test = (numbers.pop(0) if path else NO_ESSAYS for path in paths)
    if not job.dev:
        with_spans = [essay for essay in train if data.elements[essay]]
        if len(with_spans) < 2:
            raise InputError(f"{job.spans}: only one essay has spans. A tagger needs one more, for development.")
        count = int(np.clip(round(len(with_spans) * config.dev_share), 1, config.most_dev_essays))
        dev = np.sort(first_clusters(np.random.default_rng(seed).permutation(with_spans), data.clusters, count))
        if len(dev) == len(with_spans):
            fault = "the essays with spans are all of one writer, or near-copies, so none can be held back"
            raise InputError(f"{job.essays}: {fault}. Give more essays, or others as --dev.")
    return data, np.setdiff1d(train, dev), dev, test


def _trainer(
    job: TaggerJob, config: TaggerConfig, data: LabelledEssays, train: Ints, run: Run, seed: int
) -> TaggerTrainer:
    """A tagger to start from brings every layer but those for labels other than its own, and any language model."""
    saved = read_start(job.encoder) if job.encoder else None
    language_model = saved.language_model if saved else None
    if job.language_model:
        language_model = language_model_of(job.language_model)
    if saved and saved.tagging:
        states, ratings = saved.heads["rating_segment"][0].shape
        layers = len(segment_layers(saved))
        config = replace(config, units=states // 2, layers=layers, rating_units=ratings)
    with building(seed), run.cluster.strategy.scope():
        if saved:
            encoder = restored_encoder(saved)
            # Tuning pre-trained word vectors only helps it to learn the essays by heart.
            encoder.network.get_layer("embedding").trainable = False
        else:
            corpus = data.corpus.only(train)
            tokenizer = new_tokenizer(corpus, config.encoder)
            encoder = start.new_encoder(corpus, tokenizer, config.encoder, job.embeddings, seed)
        trainer = TaggerTrainer(encoder, data, config, seed, language_model)
    if saved and (old := saved.tagging):
        new = []
        if old.types != data.types:
            new += ["types", "rating_span"]
        if old.traits != trainer.spec.traits:
            new.append("scores")
        earlier = saved.language_model
        if earlier and language_model and earlier.release.checksums != language_model.release.checksums:
            new.append("language_model_dense")
        trainer.training_essays = saved.training_essays
        set_layer_weights(trainer.tagger, {name: arrays for name, arrays in saved.heads.items() if name not in new})
    return trainer


def _write_results(run: Run, trainer: TaggerTrainer, which: str, essays: list[int], problems: Problems) -> Figures:
    data = trainer.data
    trainer.save(run.staging / "tagger.h5")
    texts = [data.documents[essay].raw for essay in essays]
    true, rated = ([elements[essay] for essay in essays] for elements in (data.elements, data.rated))
    trained_on = sum(row.reason == TRAINED_ON for row in problems.left_out)
    found: Figures = {"measured_on": which, "essays": 0, "trained_on": trained_on}
    measures = []
    if any(true):
        found |= span_figures(texts, true, trainer.tagged(essays))
        found["effectiveness"] = effectiveness_figures(rated, trainer.tagged(essays, rated))
        measures.append(spans_section(found))
    about = f"Measured on {found['essays']:,} {which} essays."
    if trained_on:
        about += f" {trained_on:,} more are left out, because it or the tagger that it started from learned from them."
    kept = f"The tagger is the mean of the models from epoch {trainer.config.average_from} to the last."
    sections = [*measures, *runs.training_section(run.history, kept), runs.left_out_section(problems)]
    page.write_report(run.staging, "A tagger", about, sections)
    files.write_json(run.staging / "metrics.json", found)
    return found
