"""The files and the log lines that NEA writes, under its names."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nea_disco.config import ReportConfig
from nea_disco.data.corpus import Corpus
from nea_disco.evaluation.measures import nea_measures
from nea_disco.io.files import write_bytes, write_json
from nea_disco.io.problems import Problems
from nea_disco.models.store import architecture, save_weights
from nea_disco.progress import log
from nea_disco.training.outcome import write_outcome
from nea_disco.training.run import Run
from nea_disco.training.scored import ScoredEssays, Split
from nea_disco.training.scorer_trainer import Learner


class NeaOutputs:
    """Only the chief calls these."""

    def __init__(self, run: Run, learner: Learner, data: ScoredEssays, split: Split) -> None:
        self._run, self._learner, self._data, self._split = run, learner, data, split
        self._parts, self._preds = {"dev": split.dev, "test": split.test}, run.folder / "preds"

    def begin(self, vocabulary: Sequence[str]) -> None:
        for part, essays in self._parts.items():
            for earlier in self._preds.glob(f"{part}_pred_*.txt"):
                earlier.unlink()
            self._write_lines(f"preds/{part}_ref.txt", [f"{score:g}" for score in self._data.scores[essays, 0]])
        self._write_lines("vocab.txt", vocabulary)

    def validate(self, epoch: int) -> dict[str, float]:
        """The loop keeps the lowest "dev_loss", so that is 1 less the QWK."""
        data, figures = self._data, {}
        for part, essays in self._parts.items():
            scores = self._learner.predict(essays)[:, 0]
            if not np.isfinite(scores).all():
                return {"dev_loss": np.nan}
            self._write_lines(f"preds/{part}_pred_{epoch}.txt", [f"{score:.8f}" for score in scores])
            (scales,) = data.scales.by_trait.values()
            found = nea_measures(data.scores[essays, 0], scores, data.groups[essays], scales)
            shown = (f"{name}: {'undefined' if np.isnan(value) else f'{value:.3f}'}" for name, value in found.items())
            log.info(f"[{part.upper()}]".ljust(7) + ", ".join(shown))
            figures[f"{part}_qwk"] = float(np.nan_to_num(found["QWK"]))
        return {"dev_loss": 1 - figures["dev_qwk"], **figures}

    def end(self, best: dict[str, float], corpus: Corpus, problems: Problems, prompt: str) -> dict[str, Any]:
        folder, model = self._run.folder, self._learner.model
        self._learner.save(folder / "scorer.h5")
        save_weights(folder / "best_model_weights.h5", model)
        write_json(folder / "model_arch.json", architecture(self._learner.encoder, model))
        log.info(f"Best @ Epoch {best['epoch']}:")
        for part in self._parts:
            log.info(f"  [{part.upper()}]".ljust(9) + f"QWK: {best[f'{part}_qwk']:.3f}")
        more = {"best_epoch": best["epoch"], "dev_qwk": best["dev_qwk"], "prompt": prompt}
        return write_outcome(
            self._run, self._learner, self._data, self._split, corpus, problems, ReportConfig(), "NEA", more
        )

    def _write_lines(self, name: str, lines: Sequence[str]) -> None:
        write_bytes(self._run.folder / name, "".join(f"{line}\n" for line in lines).encode(errors="replace"))
