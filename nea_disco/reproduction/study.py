"""The runs behind the table. One that has finished is kept, so rows, seeds and sizes can be added later."""

import gc
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

from nea_disco.config import DEFAULT_SEED, PRETRAIN_PRESETS, SCORER_PRESETS, Grid, System, with_schedule
from nea_disco.errors import ConfigError, OutputError
from nea_disco.experiments.fingerprints import fingerprint, system_record
from nea_disco.experiments.folds import Fold, folds_of_files, random_folds, split_fold
from nea_disco.experiments.outcome import write_predictions
from nea_disco.experiments.pretraining import PretrainFiles, pretrain
from nea_disco.experiments.run import Run
from nea_disco.experiments.trials import Round, Trials
from nea_disco.io.essays import read_essays
from nea_disco.io.labels.ratings import Trait
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.output import files
from nea_disco.io.output.folder import OutputFolder
from nea_disco.io.output.run_folder import KEPT, METRICS, PREDICTIONS, REPORT, SETTINGS, recorded_command, runs_below
from nea_disco.io.output.writing import write_table
from nea_disco.io.problems import STRICT, Problems
from nea_disco.pretrained import ENCODER
from nea_disco.progress import log
from nea_disco.reproduction.corpora import Corpora, ScoredEssay
from nea_disco.reproduction.report import report_folder
from nea_disco.reproduction.results import is_outdated
from nea_disco.reproduction.rows import NONE, ORGANIZATION, OURS, ROWS, TRAITS, Folders
from nea_disco.scoring.scored import ScoredEssays, scored_essays

_COMMAND = "reproduce"
_FOLDS = 5
_DECIMALS = 4
_DROPOUTS = (0.3, 0.5, 0.7, 0.9)
_CLIP_NORMS = (3.0, 5.0, 7.0)


@dataclass(frozen=True)
class Settings:
    """What holds for a whole study. `epochs` caps each of the paper's stages; `tune` searches the paper's grid."""

    icle: bool = False
    sample: int | None = None
    epochs: int | None = None
    tune: bool = False


@dataclass(frozen=True)
class Study:
    corpora: Corpora
    settings: Settings
    folders: Folders
    precision: str | None = None

    def begin(self, resume: bool, overwrite: bool) -> None:
        """Take the folder, and write the scored essays into it."""
        out = self.folders.out
        record = {"command": _COMMAND, **asdict(self.settings)}
        command = recorded_command(out)
        if command not in (None, _COMMAND):
            raise OutputError(f"{out} holds the results of another command. Give another --out.")
        essays = {self.folders.essays(trait).relative_to(out).as_posix(): trait for trait in self.corpora.targets}
        outputs = OutputFolder(out, _COMMAND)
        if command:
            outputs.overwrite(dict.fromkeys([SETTINGS, *essays], KEPT))
        outputs.check([SETTINGS, *essays])
        report_folder(self.folders).check([REPORT, METRICS])
        if command and resume:
            saved = json.loads((out / SETTINGS).read_bytes())
            changed = [f"--{name}" for name, value in record.items() if saved.get(name) != value]
            if changed:
                raise ConfigError(
                    f"{out}: the study began with another {', '.join(changed)}. Repeat the settings in its "
                    f"{SETTINGS}, or give another --out."
                )
        elif command and overwrite:
            self._remove_runs()
        elif command:
            raise OutputError(
                f"{out} holds a study. Pass --resume to go on or add to it, or --overwrite to start anew."
            )
        with outputs.writing() as staging:
            files.write_json(staging / SETTINGS, record)
            for name, trait in essays.items():
                write_table(staging / name, ScoredEssay._fields, self.corpora.targets[trait].essays)

    def _remove_runs(self) -> None:
        """Remove each run's own files. Anything else that is in their folders stays."""
        for name in (*TRAITS, self.folders.first_stage("").name):
            for folder in runs_below(self.folders.out / name):
                Run(folder, overwrite=True).remove()

    def run(self, traits: Sequence[str], rows: Sequence[str], seeds: int, curve: Sequence[int]) -> None:
        """The table comes first, then the curve, and then the further seeds of both."""
        for trait in traits if curve else ():
            if max(curve) >= (most := min(len(fold.known) for fold in self._folds(trait, [], Problems())[1])):
                raise ConfigError(
                    f"--curve {max(curve)}: the table's own scorers learn from {most:,} essays. Give a smaller number."
                )
        for step, size, row, trait in product(range(seeds), (None, *curve), rows, traits):
            self._scorers(trait, row, size, DEFAULT_SEED + step)
            gc.collect()

    def _grid(self, trait: str, row: str) -> Grid:
        if ROWS[row].plain != NONE:
            return {"": System(encoder=ENCODER if row == OURS else None)}
        encoder = self._encoder(trait, row)
        system = System(encoder=encoder, embeddings=None if encoder else self.corpora.embeddings)
        system = replace(system, pfe=trait == ORGANIZATION, prompt_encoder=trait != ORGANIZATION)
        recipe = with_schedule(SCORER_PRESETS["paper"], self._schedule())
        if not self.settings.tune:
            return {"": replace(system, recipe=recipe)}
        return {
            f"dropout={rate} clip-norm={norm:g}": replace(
                system, recipe=with_schedule(recipe, {"dropout": rate, "clip_norm": norm})
            )
            for rate, norm in product(_DROPOUTS, _CLIP_NORMS)
        }

    def _schedule(self) -> dict[str, object]:
        return {
            name: value for name, value in (("epochs", self.settings.epochs), ("precision", self.precision)) if value
        }

    def _encoder(self, trait: str, row: str) -> Path | None:
        """Trained if need be. The first stage serves both traits, and reads the essays of neither."""
        shuffle = ROWS[row].shuffle
        if not shuffle:
            return None
        corpora = self.corpora
        scored = list(map(self.folders.essays, TRAITS))
        first = PretrainFiles(corpora.unscored, exclude=scored, embeddings=corpora.embeddings)
        encoder = self._pretrained(first, shuffle, self.folders.first_stage(shuffle))
        if not ROWS[row].second_stage:
            return encoder
        second = PretrainFiles([self.folders.essays(trait)], encoder=encoder)
        return self._pretrained(second, shuffle, self.folders.second_stage(trait, shuffle))

    def _pretrained(self, sources: PretrainFiles, shuffle: str, folder: Path) -> Path:
        recipe = replace(with_schedule(PRETRAIN_PRESETS["paper"], self._schedule()), shuffles=(shuffle,))
        sources = replace(sources, indicators=self.corpora.indicators if shuffle == "indicator" else None)
        encoder = folder / "encoder.h5"
        # A study may be passed on without its encoders, which hold word vectors under terms of their own.
        with Run(folder, resume=True, overwrite=not encoder.exists()) as run:
            pretrain(sources, recipe, run)
        return encoder

    def _folds(self, trait: str, systems: Sequence[System], problems: Problems) -> tuple[ScoredEssays, list[Fold]]:
        target = self.corpora.targets[trait]
        read = read_essays(self.folders.essays(trait))
        data, (essays,), _ = scored_essays([read], Rubric([Trait("score")], [target.scale]), STRICT, systems)
        if target.folds:
            return data, folds_of_files(essays, target.folds, problems)
        return data, random_folds(data, _FOLDS, DEFAULT_SEED)

    def _scorers(self, trait: str, row: str, size: int | None, seed: int) -> None:
        """The folds are the same for every seed, which draws the development essays and the starting weights."""
        target = self.corpora.targets[trait]
        digest = cache(fingerprint)
        inputs = {"essays": digest(self.folders.essays(trait)), "folds": digest(target.folds)}
        record: dict[str, object] = {"command": _COMMAND, **inputs, "size": size, "seed": seed}
        record["recipe_version"] = ROWS[row].recipe_version
        folder = self.folders.scorers(trait, row, size, seed)
        starts_anew = is_outdated(folder, row)
        if starts_anew:
            log.info(f"{folder} holds a run of an earlier recipe. It is run again.")
        with Run(folder, resume=not starts_anew, overwrite=starts_anew) as run:
            if run.is_done(record, [PREDICTIONS]):
                return
            grid = self._grid(trait, row)
            record["systems"] = [system_record(one, digest) for one in grid.values()]
            log.info(f"{target.title}, {ROWS[row].title}: training into {run.folder}.")
            problems = Problems()
            data, folds = self._folds(trait, list(grid.values()), problems)
            # Every row gets the paper's share of development essays, and so the same ones.
            paper = SCORER_PRESETS["paper"]
            splits = {Round(size, seed, fold.name): split_fold(data, fold, paper, seed, size) for fold in folds}
            run.begin(record)
            run.note_left_out(problems)
            trials = Trials(data, {row: grid}, splits, run)
            trials.run_all()
            tested, names, scores = trials.tested(size, seed)
            columns = [("line", tested + 1), ("fold", names)]
            columns += [(name, raw[:, 0].round(_DECIMALS)) for name, (raw, _) in scores.items()]
            run.write(lambda: write_predictions(run.staging / PREDICTIONS, [columns]))
            run.finish()
