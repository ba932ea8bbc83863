"""Training a scorer, from files to `scorer.h5`."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from nea_disco.backend import keras, tf
from nea_disco.corpus.arrays import analyse
from nea_disco.corpus.drift import profile_of
from nea_disco.errors import NeaDiscoError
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
from nea_disco.training.fingerprints import fingerprint, layout_record
from nea_disco.training.loop import Task, fit
from nea_disco.training.outcome import figures, write_predictions
from nea_disco.training.ridge import ridge_weights
from nea_disco.training.run import Run
from nea_disco.training.scored import ScoredEssays, ScorerJob, read_scored
from nea_disco.training.start import check_one_start, new_encoder, new_tokenizer, saved_encoder


def train_scorer(job: ScorerJob, settings: ScorerSettings, run: Run, seed: int = DEFAULT_SEED) -> dict[str, Any]:
    """Gives the figures by trait and system: on the test essays, with baselines, or else on the development ones.

    There are none on a worker that is not the chief, or if the run had finished already.
    """
    check_one_start(job.encoder, job.embeddings)
    inputs_named = ("essays", "dev", "test", "folds", "encoder", "embeddings")
    digests = {name: fingerprint(getattr(job, name)) for name in inputs_named} | {"layout": layout_record(job.layout)}
    record = {"command": "train-scorer", **asdict(job), **digests, "seed": seed, "recipe": asdict(settings)}
    if run.is_done(record):
        return {}
    data = read_scored(job, settings, seed)
    keras.utils.set_random_seed(seed)
    rules = default_rules() if job.pfe else None
    corpus = analyse(data.texts)
    with run.cluster.strategy.scope():
        encoder = saved_encoder(job.encoder)[0] if job.encoder else _untrained_encoder(job, data, settings, seed)
        encoder.network.trainable = not job.freeze_encoder
        profile = profile_of(corpus, encoder.tokenizer, data.train)
        spec = ScorerSpec(data.scales, settings.head, rules, job.prompt_encoder, data.prompts is not None, profile)
        model = scoring_model(encoder, spec)
    log.info(f"{job.essays}: training on {len(data.train):,} essays, with {len(data.dev):,} for development.")
    inputs = ModelInputs(model, corpus, encoder.tokenizer, rules, data.prompts)
    scores = inference_of(model, "scores", "Scoring")
    schedule = settings.later_schedule if job.encoder else settings.schedule
    task = _task(model, encoder, spec, inputs, scores, data, schedule, seed)
    report: dict[str, Any] = {}

    def write_results() -> None:
        task.save(run.folder / "scorer.h5")
        essays = data.test if len(data.test) else data.dev
        predicted = data.scales.from_unit(scores.rows(inputs.in_order(essays)), data.groups[essays])
        report.update(figures(data, corpus, predicted))
        if len(data.test):
            write_predictions(run.folder / "predictions.csv", data, predicted)
            write_json(run.folder / "metrics.json", report)

    run.begin(record)
    run.note_left_out(data.problems)
    fit(task, schedule, run)
    run.write(write_results)
    run.finish(not_made=[] if len(data.test) else ["predictions.csv", "metrics.json"])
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
    layer, targets = model.get_layer("scores"), spec.scales.to_unit(data.scores, data.groups)[data.train]
    if spec.head.sigmoid:
        mean = np.clip(np.nanmean(targets, axis=0), 1e-3, 1 - 1e-3)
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
    targets, known = spec.scales.to_unit(data.scores, data.groups), ~np.isnan(data.scores)
    extra = {"targets": np.nan_to_num(targets).astype(np.float32), "known": known.astype(np.float32)}

    def batches(epoch: int) -> Batches:
        return inputs.at_random(data.train, schedule.batch_size, np.random.default_rng([seed, epoch]), extra)

    def loss(batch: Batch) -> tf.Tensor:
        predicted = outputs(model, batch, training=True)["scores"]
        errors = (predicted - batch["targets"]) * batch["known"]
        return tf.reduce_sum(tf.reduce_mean(errors**2, axis=1)) / schedule.batch_size

    def validate() -> dict[str, float]:
        groups, scored = data.groups[data.dev], known[data.dev]
        predicted = spec.scales.from_unit(scores.rows(inputs.in_order(data.dev)), groups)
        errors = zip(spec.scales.traits, (predicted - data.scores[data.dev]).T, scored.T, strict=True)
        by_trait = {f"dev_mse_{trait}": float(np.mean(own[at] ** 2)) for trait, own, at in errors if at.any()}
        on_unit = spec.scales.to_unit(predicted, groups) - targets[data.dev]
        return {"dev_loss": float(np.mean(on_unit[scored] ** 2)), **by_trait}

    save = partial(save_model, kind="scorer", encoder=encoder, model=model, head=spec.to_json())
    start = partial(_start_head, model, spec, inputs, data, encoder.size, seed)
    return Task("scorer", model, batches, loss, validate, save, start, may_keep_start=not spec.head.sigmoid)
