"""Training a scorer, from files to `scorer.h5`."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from nea_disco.backend import keras, tf
from nea_disco.corpus.arrays import Corpus, analyse
from nea_disco.corpus.tables import write_table
from nea_disco.errors import NeaDiscoError
from nea_disco.evaluation.baselines import baseline_scores
from nea_disco.evaluation.measures import agreement
from nea_disco.files import write_json
from nea_disco.models.encoder import TextEncoder
from nea_disco.models.scorer import ScorerSpec, scoring_model
from nea_disco.models.store import save_model
from nea_disco.pipelines.batches import Batch, Batches
from nea_disco.pipelines.inference import Inference
from nea_disco.pipelines.inputs import ModelInputs, inference_of, outputs
from nea_disco.progress import log
from nea_disco.settings import DEFAULT_SEED, Schedule, ScorerSettings
from nea_disco.text.functions import default_rules
from nea_disco.training.loop import Task, fit
from nea_disco.training.ridge import ridge_weights
from nea_disco.training.run import Run, fingerprint
from nea_disco.training.scored import ScoredEssays, ScorerJob, read_scored
from nea_disco.training.start import check_one_start, new_encoder, new_tokenizer, saved_encoder


def train_scorer(job: ScorerJob, settings: ScorerSettings, run: Run, seed: int = DEFAULT_SEED) -> dict[str, Any]:
    """Gives the figures by trait and system: on the test essays, with baselines, or else on the development ones.

    There are none on a worker that is not the chief, or if the run had finished already.
    """
    check_one_start(job.encoder, job.embeddings)
    digests = {name: fingerprint(getattr(job, name)) for name in ("essays", "dev", "test", "encoder", "embeddings")}
    record = {"command": "train-scorer", **asdict(job), **digests, "seed": seed, "recipe": asdict(settings)}
    if run.is_done(record):
        return {}
    data = read_scored(job, settings, seed)
    keras.utils.set_random_seed(seed)
    rules = default_rules() if job.pfe else None
    spec = ScorerSpec(data.scales, settings.head, rules, job.prompt_encoder, uses_prompts=data.prompts is not None)
    with run.cluster.strategy.scope():
        encoder = saved_encoder(job.encoder)[0] if job.encoder else _untrained_encoder(job, data, settings, seed)
        encoder.network.trainable = not job.freeze_encoder
        model = scoring_model(encoder, spec)
    log.info(f"{job.essays}: training on {len(data.train):,} essays, with {len(data.dev):,} for development.")
    corpus = analyse(data.texts)
    inputs = ModelInputs(model, corpus, encoder.tokenizer, rules, data.prompts)
    scores = inference_of(model, "scores", "Scoring")
    schedule = settings.later_schedule if job.encoder else settings.schedule
    task = _task(model, encoder, spec, inputs, scores, data, schedule, seed)
    report: dict[str, Any] = {}

    def write_results() -> None:
        task.save(run.folder / "scorer.h5")
        predicted = spec.from_unit(scores.rows(inputs.in_order(data.test if job.test else data.dev)))
        report.update(_report(data, corpus, predicted))
        if job.test:
            header = ["essay_id", *job.traits, *(f"{trait}_human" for trait in job.traits)]
            rows = ([data.ids[at], *row, *data.scores[at]] for at, row in zip(data.test, predicted, strict=True))
            write_table(run.folder / "predictions.csv", header, rows)
            write_json(run.folder / "metrics.json", report)

    run.begin(record)
    fit(task, schedule, run)
    run.write(write_results)
    run.finish(not_made=[] if job.test else ["predictions.csv", "metrics.json"])
    return report


def _untrained_encoder(job: ScorerJob, data: ScoredEssays, settings: ScorerSettings, seed: int) -> TextEncoder:
    """Its vocabulary and word vectors come from the training essays alone."""
    log.info("No pre-trained encoder: starting from random weights.")
    corpus = analyse([data.texts[essay] for essay in data.train])
    prompts = [data.prompts[essay] for essay in data.train] if job.prompt_encoder and data.prompts else []
    return new_encoder(
        corpus, new_tokenizer(corpus, settings.encoder, prompts=prompts), settings.encoder, job.embeddings, seed
    )


def _start_head(
    model: keras.Model, spec: ScorerSpec, inputs: ModelInputs, data: ScoredEssays, vector_size: int, seed: int
) -> None:
    """A sigmoid head starts at the mean score, as NEA's does; a linear one at the ridge solution."""
    layer, targets = model.get_layer("scores"), spec.to_unit(data.scores[data.train])
    if spec.head.sigmoid:
        mean = np.clip(targets.mean(axis=0), 1e-3, 1 - 1e-3)
        layer.bias.assign(np.log(mean / (1 - mean)))
    else:
        features = inference_of(model, "features", "Encoding").rows(inputs.in_order(data.train))
        if not np.isfinite(features).all():
            raise NeaDiscoError(
                "scorer: the essays' vectors hold NaN before any training. "
                "Check the word vectors and the starting encoder for huge values."
            )
        layer.set_weights(ridge_weights(features, targets, vector_size, seed))


def _task(
    model: keras.Model,
    encoder: TextEncoder,
    spec: ScorerSpec,
    inputs: ModelInputs,
    scores: Inference,
    data: ScoredEssays,
    schedule: Schedule,
    seed: int,
) -> Task:
    targets = spec.to_unit(data.scores).astype(np.float32)

    def batches(epoch: int) -> Batches:
        return inputs.at_random(
            data.train, schedule.batch_size, np.random.default_rng([seed, epoch]), {"targets": targets}
        )

    def loss(batch: Batch) -> tf.Tensor:
        errors = outputs(model, batch, training=True)["scores"] - batch["targets"]
        return tf.reduce_sum(tf.reduce_mean(errors**2, axis=1)) / schedule.batch_size

    def validate() -> dict[str, float]:
        predicted = spec.from_unit(scores.rows(inputs.in_order(data.dev)))
        errors = np.mean((predicted - data.scores[data.dev]) ** 2, axis=0)
        figures = {f"dev_mse_{trait}": float(error) for trait, error in zip(spec.scales, errors, strict=True)}
        return {"dev_loss": float(np.mean((spec.to_unit(predicted) - targets[data.dev]) ** 2)), **figures}

    save = partial(save_model, kind="scorer", encoder=encoder, model=model, head=spec.to_json())
    start = partial(_start_head, model, spec, inputs, data, encoder.size, seed)
    return Task("scorer", model, batches, loss, validate, save, start, may_keep_start=not spec.head.sigmoid)


def _report(data: ScoredEssays, corpus: Corpus, predicted: np.ndarray) -> dict[str, Any]:
    essays, systems = data.dev, {"nea-disco": predicted}
    if len(data.test):
        log.info("Training the baselines.")
        essays = data.test
        systems |= baseline_scores(data.texts, corpus, data.scores, data.train, data.dev, data.test)
    traits = {
        trait: {name: agreement(data.scores[essays, at], scores[:, at], scale) for name, scores in systems.items()}
        for at, (trait, scale) in enumerate(data.test_scales.items())
    }
    own = {measure: [trait["nea-disco"][measure] for trait in traits.values()] for measure in ("mse", "qwk")}
    means = {measure: None if None in values else float(np.array(values).mean()) for measure, values in own.items()}
    return {**means, "essays": len(essays), "traits": traits}
