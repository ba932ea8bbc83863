"""A stage's progress, and its form on disk and between workers: arrays and JSON, never code."""

import io
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from nea_disco.training.cluster import Cluster


@dataclass
class Progress:
    """`step` and `loss_sum` count within the epoch, and `updates` over all epochs."""

    epoch: int = 1
    step: int = 0
    updates: int = 0
    loss_sum: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)

    @property
    def best(self) -> dict[str, float]:
        """With no development essays, the last."""
        return min(self.history, key=lambda row: row.get("dev_loss", -row["epoch"]))


@dataclass(frozen=True)
class Checkpoint:
    """`values` are the updater's. `best_weights` are the model's at the best epoch, or the latest if none has ended."""

    progress: Progress
    values: list[np.ndarray]
    best_weights: list[np.ndarray]

    def packed(self) -> bytes:
        stream = io.BytesIO()
        notes = json.dumps({"progress": asdict(self.progress), "values": len(self.values)})
        np.savez(stream, *self.values, *self.best_weights, notes=notes)
        return stream.getvalue()

    @classmethod
    def unpacked(cls, packed: bytes) -> "Checkpoint":
        with np.load(io.BytesIO(packed)) as saved:
            notes = json.loads(str(saved["notes"]))
            arrays = [saved[f"arr_{n}"] for n in range(len(saved) - 1)]
        return cls(Progress(**notes["progress"]), arrays[: notes["values"]], arrays[notes["values"] :])


class TrainingRun(Protocol):
    """What the training loop needs of a run: the devices to train on, and somewhere to keep its progress."""

    cluster: Cluster

    def record(self, stage: str, history: Sequence[Mapping[str, float]]) -> None: ...

    def save_checkpoint(self, stage: str, checkpoint: Checkpoint) -> None: ...

    def load_checkpoint(self, stage: str, shapes: Sequence[tuple[int, ...]]) -> Checkpoint | None: ...

    def keep_last_good(self, save: Callable[[Path], None]) -> Path: ...
