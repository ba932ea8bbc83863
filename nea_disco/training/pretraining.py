"""Pre-training from files to `encoder.h5`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from nea_disco.backend import building
from nea_disco.config import DEFAULT_SEED, KINDS, PathLike, PretrainConfig
from nea_disco.data.corpus import Corpus, Ragged
from nea_disco.data.error_types import error_tables
from nea_disco.data.features import style_measures
from nea_disco.data.negatives import NegativeSampler
from nea_disco.data.pieces import PieceFinder, corruptible
from nea_disco.errors import InputError
from nea_disco.io.encoders import read_encoder
from nea_disco.io.essays import Layout
from nea_disco.io.files import write_bytes, write_json
from nea_disco.io.metadata import to_json
from nea_disco.io.problems import Problems
from nea_disco.io.sources import text_lines
from nea_disco.models.coherence import build_coherence_model
from nea_disco.models.encoder import TextEncoder, word_vectors_of
from nea_disco.models.export import model_bytes
from nea_disco.models.saving import model_file_of, restored_encoder, set_layer_weights
from nea_disco.progress import log
from nea_disco.report.page import write_report
from nea_disco.report.runs import left_out_section, order_section, training_section
from nea_disco.text.indicators import built_in_indicators, parse_indicators
from nea_disco.training.coherence import PretrainingTasks
from nea_disco.training.fingerprints import fingerprint, layout_record
from nea_disco.training.loop import fit
from nea_disco.training.run import Run
from nea_disco.training.stages import Stage, held_out_essays, read_stages
from nea_disco.training.start import check_one_start, new_encoder, new_tokenizer, note_licence


@dataclass(frozen=True)
class PretrainFiles:
    corpora: Sequence[PathLike]
    target: PathLike | None = None
    exclude: Sequence[PathLike] = ()
    encoder: PathLike | None = None
    embeddings: PathLike | None = None
    indicators: PathLike | None = None
    layout: Layout = field(default_factory=Layout)
    skip_bad_rows: bool = False

    def fingerprints(self) -> dict[str, Any]:
        lists = {name: [fingerprint(path) for path in getattr(self, name)] for name in ("corpora", "exclude")}
        return (
            lists
            | {"layout": layout_record(self.layout), "skip_bad_rows": self.skip_bad_rows}
            | {name: fingerprint(getattr(self, name)) for name in ("target", "encoder", "embeddings", "indicators")}
        )


def pretrain(files: PretrainFiles, settings: PretrainConfig, run: Run, seed: int = DEFAULT_SEED) -> dict[str, Any]:
    """Train on the corpora and then on the target. Gives the held-out figures, by stage and kind.

    There are none on a worker that is not the chief, or if the run had finished already.
    """
    check_one_start(files.encoder, files.embeddings)
    record = {"command": "pretrain", **files.fingerprints(), "seed": seed, "recipe": to_json(settings)}
    if run.is_done(record):
        return {}
    saved = read_encoder(files.encoder) if files.encoder else None
    with building(), run.cluster.strategy.scope():
        encoder = restored_encoder(saved) if saved else None
    listed = files.indicators
    indicators = parse_indicators(text_lines(listed), listed) if listed else built_in_indicators()
    units = [KINDS[kind].unit for kind in settings.shuffles]
    if "indicator" in units and not files.indicators:
        log.info(f"No --indicators: using the built-in list of {len(indicators.senses)}.")
    problems = Problems(files.skip_bad_rows)
    corpus, stages = read_stages(files.corpora, files.target, files.exclude, files.layout, problems)

    paragraph_tokens = settings.always_paragraph_tokens or "paragraph" in units
    openers = indicators.openers if {"indicator", "clause"} & set(units) else ()
    tokenizer = saved.tokenizer if saved else new_tokenizer(corpus, settings.encoder, paragraph_tokens, openers)
    finder = PieceFinder(tokenizer, indicators, settings.swap_by_sense)
    pieces = list(map(cache(partial(finder.pieces, corpus)), units))
    for stage in stages:
        _check_kinds(stage, dict(zip(settings.shuffles, pieces, strict=True)), finder, corpus)
    held_out = held_out_essays(stages, corruptible(pieces), seed)

    settings = replace(settings, logit_scale=saved.logit_scale) if saved else settings
    with building(seed), run.cluster.strategy.scope():
        encoder = encoder or new_encoder(corpus, tokenizer, settings.encoder, files.embeddings, seed)
        model = build_coherence_model(encoder.network, settings)
    set_layer_weights(model, saved.heads if saved else {})
    tasks = PretrainingTasks(model, _negative_sampler(corpus, pieces, encoder, settings), settings, seed)
    del corpus, pieces

    def save(path: Path) -> None:
        write_bytes(path, model_bytes(model_file_of(encoder, model, logit_scale=settings.logit_scale)))

    note_licence(encoder.licence)
    run.begin(record)
    run.note_left_out(problems)
    names = ["encoder-stage1.h5", "encoder.h5"][-len(stages) :]
    report = {}
    for number, (stage, name) in enumerate(zip(stages, names, strict=True), 1):
        split = np.setdiff1d(stage.essays, held_out), np.intersect1d(stage.essays, held_out)
        schedule = settings.later_schedule if files.encoder or number > 1 else settings.schedule
        best = fit(tasks.task(stage.name, number, schedule, *split, save), schedule, run)
        run.write(partial(save, run.folder / name))
        if run.cluster.is_chief:
            report[stage.name] = tasks.report(best, tokenizer, *split)
    run.write(partial(_write_results, run, stages, report, problems))
    run.finish(not_made=[] if files.target else ["encoder-stage1.h5"])
    return report


def _negative_sampler(
    corpus: Corpus, pieces: list[Ragged], encoder: TextEncoder, settings: PretrainConfig
) -> NegativeSampler:
    tokenizer, ids, errors, style = encoder.tokenizer, corpus.ids(encoder.tokenizer), None, None
    if settings.error_detection:
        errors, style = (
            error_tables(tokenizer, word_vectors_of(encoder.network), ids),
            style_measures(corpus, tokenizer),
        )
    return NegativeSampler(
        ids, pieces, settings.moves, tokenizer.recased_ids(), errors, settings.position_weight > 0, style
    )


def _write_results(run: Run, stages: Sequence[Stage], found: dict[str, Any], problems: Problems) -> None:
    about = f"From {' and then '.join(f'{len(stage.essays):,}' for stage in stages)} essays, with some held out."
    sections = [order_section(found), *training_section(run.history), left_out_section(problems)]
    write_report(run.folder, "A pre-trained encoder", about, sections)
    write_json(run.folder / "metrics.json", found)


def _check_kinds(stage: Stage, pieces: dict[str, Ragged], finder: PieceFinder, corpus: Corpus) -> None:
    """Report the essays that each kind cannot corrupt, and stop if the kinds together leave too few."""
    usable = corruptible(list(pieces.values()))[:, stage.essays]
    total = len(stage.essays)
    working = [kind for kind, row in zip(pieces, usable, strict=True) if row.any()]
    for kind, row in zip(pieces, usable, strict=True):
        said = f"{stage.source}: the {kind} shuffle cannot corrupt {total - row.sum():,} of the {total:,} essays"
        if row.any():
            log.info(f"{said}.")
        elif working:
            log.warning(f"{said}, as none has two different {KINDS[kind].unit}s. Going on with: {', '.join(working)}.")
    if usable.any(axis=0).sum() < 2:
        untried = dict.fromkeys(kind.unit for name, kind in KINDS.items() if name == kind.unit and name not in pieces)
        others = [unit for unit in untried if np.count_nonzero(finder.pieces(corpus, unit).lengths[stage.essays]) > 1]
        advice = (
            f"Use --shuffle {others[0]}, which works on them." if others else "No other kind can; give longer essays."
        )
        units = " or ".join(dict.fromkeys(f"{KINDS[kind].unit}s" for kind in pieces))
        raise InputError(
            f"{stage.source}: --shuffle {','.join(pieces)} can corrupt {'only one' if working else 'none'} of the "
            f"{total:,} essays, since an essay needs two different {units}. {advice}"
        )
