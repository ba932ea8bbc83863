"""The files and the log lines that NEA writes, under its names."""

import io
from collections.abc import Sequence

import h5py
import numpy as np

from nea_disco.config import ReportConfig
from nea_disco.evaluation.findings import Figures
from nea_disco.evaluation.measures import nea_measures
from nea_disco.io.files import write_bytes, write_json
from nea_disco.io.metadata import stored_names, to_json
from nea_disco.io.model_file import write_layers
from nea_disco.io.problems import Problems
from nea_disco.models.saving import layer_weights
from nea_disco.progress import log
from nea_disco.training.outcome import write_outcome
from nea_disco.training.run import Run
from nea_disco.training.scorer_trainer import ScorerTrainer


class NeaOutputs:
    """Only the chief calls these."""

    def __init__(self, run: Run, trainer: ScorerTrainer) -> None:
        self._run, self._trainer, self._data = run, trainer, trainer.data
        self._parts, self._preds = {"dev": trainer.split.dev, "test": trainer.split.test}, run.folder / "preds"

    def _begin(self) -> None:
        for part, essays in self._parts.items():
            for earlier in self._preds.glob(f"{part}_pred_*.txt"):
                earlier.unlink()
            self._write_lines(f"preds/{part}_ref.txt", [f"{score:g}" for score in self._data.scores[essays, 0]])
        self._write_lines("vocab.txt", self._trainer.encoder.tokenizer.vocabulary)

    def validate(self, epoch: int) -> dict[str, float]:
        """The loop keeps the lowest "dev_loss", so that is 1 less the QWK. A new run starts with epoch -1."""
        data, figures = self._data, {}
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

    def end(self, best: dict[str, float], problems: Problems, prompt: str) -> Figures:
        self._write_weights()
        log.info(f"Best @ Epoch {best['epoch']}:")
        for part in self._parts:
            log.info(f"  [{part.upper()}]".ljust(9) + f"QWK: {best[f'{part}_qwk']:.3f}")
        more = {"best_epoch": best["epoch"], "dev_qwk": best["dev_qwk"], "prompt": prompt}
        return write_outcome(self._run, self._trainer, problems, ReportConfig(), "NEA", **more)

    def _write_weights(self) -> None:
        """A group a layer, and what a reader of those needs to know."""
        encoder, content = self._trainer.encoder, io.BytesIO()
        layers = [*encoder.network.layers, *self._trainer.scorer.layers]
        with h5py.File(content, "w") as file:
            write_layers(file, weights := layer_weights(layers))
        write_bytes(self._run.folder / "best_model_weights.h5", content.getvalue())
        classes = stored_names({layer.name: type(layer).__name__ for layer in layers})
        shapes = {name: [array.shape for array in arrays] for name, arrays in stored_names(weights).items()}
        listed = [{"name": name, "class": classes[name], "weights": shapes[name]} for name in shapes]
        write_json(self._run.folder / "model_arch.json", {**to_json(encoder.nea), "layers": listed})

    def _write_lines(self, name: str, lines: Sequence[str]) -> None:
        write_bytes(self._run.folder / name, "".join(f"{line}\n" for line in lines).encode(errors="replace"))
