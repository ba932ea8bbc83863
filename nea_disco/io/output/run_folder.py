"""What a training run keeps in its folder, as other commands need to know it."""

import json
from contextlib import suppress
from pathlib import Path

from nea_disco.io.output.folder import RECORDS, OutputFolder, Record, digest_of

# It holds the settings of a run, until that run has ended.
UNFINISHED = "checkpoints/unfinished"
SETTINGS = "settings.json"
HISTORY = "history.csv"
LEFT_OUT = "left-out.csv"
PREDICTIONS = "predictions.csv"
METRICS = "metrics.json"
REPORT = "report.html"
LAST_GOOD = "last-good.h5"
# A folder that holds one of these has a finished result.
RESULTS = ("encoder.h5", "scorer.h5", "tagger.h5", PREDICTIONS, METRICS, REPORT)

# What each command that trains may write, beside its settings, history and report.
_OWN_FILES = {
    "pretrain": ("encoder.h5", "encoder-stage1.h5", METRICS),
    "train-scorer": ("scorer.h5", METRICS, PREDICTIONS),
    "train-tagger": ("tagger.h5", METRICS),
    "crossval": (METRICS, PREDICTIONS, "curve-predictions.csv", "scorer.h5"),
    "train-nea": (
        "scorer.h5",
        METRICS,
        PREDICTIONS,
        "best_model_weights.h5",
        "model_arch.json",
        "vocab.txt",
        "log.txt",
    ),
    "reproduce": (PREDICTIONS,),
}
_SUBFOLDERS = ("report-tables", "preds")
# In a record, a file with this in place of its digest may be replaced, and is never removed.
KEPT = ""


def command_in(settings: Path) -> str | None:
    """The command that wrote this file of settings, if one did."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        command = json.loads(settings.read_bytes())["command"]
        if command in _OWN_FILES:
            return str(command)
    return None


def recorded_command(folder: Path) -> str | None:
    """The command that trained into this folder, if one did."""
    return command_in(folder / SETTINGS)


def runs_below(folder: Path) -> list[Path]:
    """The folders of the runs in this one, at any depth."""
    found = sorted(folder.rglob(SETTINGS))
    return [path.parent for path in found if RECORDS not in path.relative_to(folder).parts and command_in(path)]


def files_of_run(folder: Path) -> Record:
    """The files of the run that the folder holds.

    A run may have been passed on without its hidden record. Its files are then known by their usual names, which is too
    little to remove a model or a table on.
    """
    command = recorded_command(folder)
    if command is None:
        return {}
    record = OutputFolder(folder, command).record()
    if record:
        return record
    names = {SETTINGS, HISTORY, LEFT_OUT, LAST_GOOD, REPORT, *_OWN_FILES[command]}
    if command == "train-scorer" and not (folder / METRICS).exists():
        names.remove(PREDICTIONS)
    record = {name: KEPT if name.endswith(".h5") else digest for name in names if (digest := digest_of(folder / name))}
    return record | {f"{name}/{path.name}": KEPT for name in _SUBFOLDERS for path in folder.glob(f"{name}/*")}
