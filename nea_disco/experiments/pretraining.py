"""Pre-training from files to `encoder.h5`, in one stage or two."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from hashlib import blake2b
from itertools import chain
from pathlib import Path

import numpy as np

from nea_disco.backend import building
from nea_disco.config import DEFAULT_SEED, KINDS, PathLike, PretrainConfig
from nea_disco.data.error_types import error_tables
from nea_disco.data.negatives import NegativeSampler
from nea_disco.data.pieces import PieceFinder, corruptible
from nea_disco.data.vocabulary import new_tokenizer
from nea_disco.errors import InputError
from nea_disco.evaluation.findings import Figures
from nea_disco.experiments.fingerprints import fingerprint, layout_record
from nea_disco.experiments.run import Run
from nea_disco.features.corpus import NO_ESSAYS, Corpus, Ints, Ragged, analyse
from nea_disco.features.words import style_measures
from nea_disco.io import sources
from nea_disco.io.essays import Layout, essay_documents, essay_parts
from nea_disco.io.labels.origins import writers_of
from nea_disco.io.output.files import write_bytes, write_json
from nea_disco.io.problems import Problems
from nea_disco.io.tables.table import Readable
from nea_disco.model_file.tuned import read_encoder
from nea_disco.model_file.writing import model_bytes
from nea_disco.models.coherence import pretraining_model
from nea_disco.models.encoder import TextEncoder, word_vectors_of
from nea_disco.models.inference import model_file_of, restored_encoder, set_layer_weights
from nea_disco.progress import log
from nea_disco.report import page, runs
from nea_disco.scoring.clusters import clusters_of, first_clusters
from nea_disco.scoring.fitting.start import check_one_start, note_licence
from nea_disco.text.document import Document
from nea_disco.text.indicators import built_in_indicators, parse_indicators
from nea_disco.text.tokenizer import Tokenizer
from nea_disco.training.coherence import PretrainingTasks
from nea_disco.training.loop import fit
from nea_disco.training.start import new_encoder

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 500
_FIRST_STAGE = "encoder-stage1.h5"

Paths = Sequence[Readable]


@dataclass(frozen=True)
class Stage:
    """Essay numbers into the corpus that all stages share. `source` names their files in messages."""

    name: str
    source: str
    essays: Ints


@dataclass(frozen=True)
class PretrainFiles:
    corpora: Paths
    target: "Readable | None" = None
    exclude: Paths = ()
    encoder: PathLike | None = None
    embeddings: PathLike | None = None
    indicators: PathLike | None = None
    layout: Layout = field(default_factory=Layout)
    skip_bad_rows: bool = False


def pretrain(files: PretrainFiles, config: PretrainConfig, run: Run, seed: int = DEFAULT_SEED) -> Figures:
    """Train on the corpora and then on the target. Gives the held-out figures, by stage and kind.

    There are none on a worker that is not the chief, or if the run had finished already.
    """
    check_one_start(files.encoder, files.embeddings)
    record = _record(files, config, seed)
    if run.is_done(record, ["encoder.h5", _FIRST_STAGE] if files.target else ["encoder.h5"]):
        return {}
    trainer = _Pretrainer(files, config, run, seed)
    problems = Problems(files.skip_bad_rows)
    corpus, stages, writers = read_stages(files.corpora, files.target, files.exclude, files.layout, problems)
    tokenizer = trainer.choose_tokenizer(corpus)
    pieces = trainer.find_pieces(corpus, tokenizer, stages)
    held_out = held_out_essays(stages, corruptible(pieces), clusters_of(corpus, writers), seed)
    encoder, tasks = trainer.build(corpus, tokenizer, pieces)
    del corpus, pieces
    note_licence(encoder.licence)
    run.begin(record)
    run.note_left_out(problems)
    figures = trainer.train(encoder, tasks, stages, held_out)
    run.write(lambda: _write_results(run, stages, figures, problems))
    run.finish()
    return figures


def _record(files: PretrainFiles, config: PretrainConfig, seed: int) -> dict[str, object]:
    lists = {name: [fingerprint(path) for path in getattr(files, name)] for name in ("corpora", "exclude")}
    reading = {"layout": layout_record(files.layout), "skip_bad_rows": files.skip_bad_rows}
    digests = {name: fingerprint(getattr(files, name)) for name in ("target", "encoder", "embeddings", "indicators")}
    return {"command": "pretrain", **lists, **reading, **digests, "seed": seed, "recipe": asdict(config)}


class _Pretrainer:
    def __init__(self, files: PretrainFiles, config: PretrainConfig, run: Run, seed: int) -> None:
        self.files = files
        self.run = run
        self.seed = seed
        self.saved = read_encoder(files.encoder) if files.encoder else None
        self.config = replace(config, logit_scale=self.saved.logit_scale) if self.saved else config
        with building(), run.cluster.strategy.scope():
            self.restored = restored_encoder(self.saved) if self.saved else None
        listed = files.indicators
        self.indicators = parse_indicators(sources.text_lines(listed), listed) if listed else built_in_indicators()
        if "indicator" in config.units and not listed:
            log.info(f"No --indicators: using the built-in list of {len(self.indicators.senses)}.")

    def choose_tokenizer(self, corpus: Corpus) -> Tokenizer:
        if self.saved:
            return self.saved.tokenizer
        paragraph_tokens = self.config.always_paragraph_tokens or "paragraph" in self.config.units
        openers = self.indicators.openers if {"indicator", "clause"} & set(self.config.units) else ()
        return new_tokenizer(corpus, self.config.encoder, paragraph_tokens, openers)

    def find_pieces(self, corpus: Corpus, tokenizer: Tokenizer, stages: Sequence[Stage]) -> list[Ragged]:
        finder = PieceFinder(tokenizer, self.indicators, self.config.swap_by_sense)
        pieces = finder.pieces_of_each(corpus, self.config.units)
        for stage in stages:
            _check_kinds(stage, dict(zip(self.config.shuffles, pieces, strict=True)), finder, corpus)
        return pieces

    def build(self, corpus: Corpus, tokenizer: Tokenizer, pieces: list[Ragged]) -> tuple[TextEncoder, PretrainingTasks]:
        config = self.config
        seed = self.seed
        with building(seed), self.run.cluster.strategy.scope():
            encoder = self.restored or new_encoder(corpus, tokenizer, config.encoder, self.files.embeddings, seed)
            model = pretraining_model(encoder.network, config)
        set_layer_weights(model, self.saved.heads if self.saved else {})
        ids = corpus.ids(tokenizer)
        recased = tokenizer.recased_ids()
        positions = config.position_weight > 0
        errors = error_tables(tokenizer, word_vectors_of(encoder.network), ids) if config.error_detection else None
        style = style_measures(corpus, tokenizer) if config.error_detection else None
        negatives = NegativeSampler(ids, pieces, config.moves, recased, errors, positions, style)
        return encoder, PretrainingTasks(model, negatives, config, seed)

    def train(self, encoder: TextEncoder, tasks: PretrainingTasks, stages: Sequence[Stage], held_out: Ints) -> Figures:
        def save(path: Path) -> None:
            write_bytes(path, model_bytes(model_file_of(encoder, tasks.model, logit_scale=self.config.logit_scale)))

        def keep(is_last: bool) -> None:
            save(self.run.staging / ("encoder.h5" if is_last else _FIRST_STAGE))
            self.run.show_progress(_FIRST_STAGE)

        figures = {}
        for number, stage in enumerate(stages, 1):
            split = np.setdiff1d(stage.essays, held_out), np.intersect1d(stage.essays, held_out)
            schedule = self.config.later_schedule if self.saved or number > 1 else self.config.schedule
            best = fit(tasks.task(stage.name, number, schedule, *split, save), schedule, self.run)
            self.run.write(partial(keep, is_last=number == len(stages)))
            if self.run.cluster.is_chief:
                figures[stage.name] = tasks.report(best, encoder.tokenizer, *split)
        return figures


def _write_results(run: Run, stages: Sequence[Stage], found: Figures, problems: Problems) -> None:
    about = f"From {' and then '.join(f'{len(stage.essays):,}' for stage in stages)} essays, with some held out."
    sections = [runs.order_section(found), *runs.training_section(run.history), runs.left_out_section(problems)]
    page.write_report(run.staging, "A pre-trained encoder", about, sections)
    write_json(run.staging / "metrics.json", found)


def _check_kinds(stage: Stage, pieces: dict[str, Ragged], finder: PieceFinder, corpus: Corpus) -> None:
    """Report the essays that each kind cannot corrupt, and stop if the kinds together leave too few."""
    usable = corruptible(list(pieces.values()))[:, stage.essays]
    total = len(stage.essays)
    working = [kind for kind, row in zip(pieces, usable, strict=True) if row.any()]
    for kind, row in zip(pieces, usable, strict=True):
        said = f"{stage.source}: the {kind} shuffle cannot corrupt {total - row.sum():,} of the {total:,} essays"
        if row.all():
            continue
        if row.any():
            log.info(f"{said}.")
        elif working:
            log.warning(f"{said}, as none has two different {KINDS[kind].unit}s. Going on with: {', '.join(working)}.")
    if usable.any(axis=0).sum() < 2:
        untried = dict.fromkeys(kind.unit for name, kind in KINDS.items() if name == kind.unit and name not in pieces)
        others = (unit for unit in untried if np.count_nonzero(finder.pieces(corpus, unit).lengths[stage.essays]) > 1)
        other = next(others, None)
        advice = f"Use --shuffle {other}, which works on them." if other else "No other kind can; give longer essays."
        units = " or ".join(dict.fromkeys(f"{KINDS[kind].unit}s" for kind in pieces))
        raise InputError(
            f"{stage.source}: --shuffle {','.join(pieces)} can corrupt {'only one' if working else 'none'} of the "
            f"{total:,} essays, since an essay needs two different {units}. {advice}"
        )


def read_stages(
    corpora: Paths, target: "Readable | None", exclude: Paths, layout: Layout, problems: Problems
) -> tuple[Corpus, list[Stage], list[str]]:
    """The distinct essays of all the files, the stages over them, and each essay's writer if that is known.

    Texts are compared once cleaned, and not kept.
    """
    excluded = set(map(_digest, essay_documents(exclude, layout, Problems(skip=problems.skip))))
    numbers: dict[bytes, int] = {}
    stages: list[Stage] = []
    writers: list[str] = []

    def with_writers(paths: Paths) -> Iterator[tuple[Document, str]]:
        for part in chain.from_iterable(essay_parts(path, layout) for path in paths):
            essays = part.usable(problems)
            yield from zip(essays.documents, writers_of([essays]), strict=True)

    def unseen(name: str, paths: Paths) -> Iterator[Document]:
        source = ", ".join(map(str, paths))
        kept = []
        left_out = 0
        for document, writer in with_writers(paths):
            digest = _digest(document)
            if digest in excluded:
                left_out += 1
                continue
            if digest not in numbers:
                writers.append(writer)
                yield document
            kept.append(numbers.setdefault(digest, len(numbers)))
        essays = np.unique(np.array(kept, np.int64))
        exclusions = f"; {left_out:,} left out by --exclude" if exclude else ""
        repeats = f"; {len(kept) - len(essays):,} repeated texts counted once" if len(essays) < len(kept) else ""
        log.info(f"{source}: {len(kept) + left_out:,} essays{exclusions}{repeats}.")
        if len(essays) < 2:
            raise InputError(f"{source}: {len(essays)} distinct essays to use. Pre-training needs 2 or more.")
        stages.append(Stage(name, source, essays))

    corpus = analyse(chain(unseen("corpus", corpora), () if target is None else unseen("target", [target])))
    return corpus, stages, writers


def _digest(document: Document) -> bytes:
    return blake2b(document.text.encode(), digest_size=16).digest()


def held_out_essays(stages: Sequence[Stage], corruptible: np.ndarray, clusters: Ints, seed: int) -> Ints:
    """The essays that no stage trains on: for each, a tenth of those that can be shuffled, and at most 500.

    They are chosen before any shuffle is made, so an essay and its negatives are always on one side. So is a
    cluster, unless it is all that a stage has.
    """
    held_out = decided = NO_ESSAYS
    usable = [stage.essays[corruptible[:, stage.essays].any(axis=0)] for stage in stages]
    # Stages may share essays. The smaller chooses first, or the larger could take all that it has to train on.
    for essays in sorted(usable, key=len):
        wanted = int(np.clip(round(len(essays) * _HELD_OUT_SHARE), 1, _MOST_HELD_OUT))
        free = np.random.default_rng(seed).permutation(np.setdiff1d(essays, decided))
        lacking = max(wanted - int(np.isin(essays, held_out).sum()), 0)
        chosen = first_clusters(free, clusters, lacking)
        held_out = np.union1d(held_out, chosen if len(chosen) < len(free) else free[:lacking])
        decided = np.union1d(decided, essays)
    return held_out
