"""What `settings.json` records of a run's inputs, so that a resumed run can be held to the same."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nea_disco.config import PathLike, System
from nea_disco.features.language_model.sources import release_of
from nea_disco.io.essays import Layout
from nea_disco.io.folders import files_to_read, folder_files
from nea_disco.io.labels.folds import read_folds
from nea_disco.io.pool import Paths, distinct_paths
from nea_disco.io.sources import Source, source_of
from nea_disco.io.tables.table import Readable, read_table


def fingerprint(path: "Readable | None") -> dict[str, str] | None:
    """An input's name, and the digest of what it holds once any gzip is undone."""
    if path is None:
        return None
    if not isinstance(path, str | os.PathLike):
        table = read_table(path)
        return {"name": table.path, "sha256": hashlib.sha256(ascii([table.header, table.rows]).encode()).hexdigest()}
    if not Path(path).is_dir():
        # A pipe's name changes from run to run.
        return {"name": Path(path).name if Path(path).is_file() else "-", "sha256": _digest(source_of(path))}
    sources = folder_files(Path(path))
    files = sorted((name, _digest(sources[name])) for name in files_to_read(sources))
    return {"name": Path(path).resolve().name, "sha256": hashlib.sha256(ascii(files).encode()).hexdigest()}


def pool_record(paths: Paths) -> object:
    """One file's fingerprint, or a list of several."""
    found = list(map(fingerprint, distinct_paths(paths)))
    return found if len(found) > 1 else found[0]


def _digest(source: Source) -> str:
    with source.stream() as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def folds_record(path: PathLike | None) -> dict[str, str] | None:
    if path is None or not Path(path).is_dir():
        return fingerprint(path)
    ids = {number: [sorted(part) for part in fold.parts] for number, fold in read_folds(path).items()}
    return {"name": Path(path).resolve().name, "sha256": hashlib.sha256(ascii(ids).encode()).hexdigest()}


def language_model_record(given: PathLike | None) -> dict[str, Any] | None:
    return release_of(given)[0].checksums if given else None


def system_record(system: System, digest: Callable[..., object] = fingerprint) -> dict[str, Any]:
    files = {name: digest(getattr(system, name)) for name in ("encoder", "embeddings", "pfe_tagger")}
    return asdict(system) | files | {"language_model": language_model_record(system.language_model)}


def layout_record(layout: Layout) -> dict[str, Any]:
    fields = asdict(layout)
    return fields | {"scores": fingerprint(layout.scores), "prompts": fingerprint(layout.prompts)}


def job_record(command: str, job: Any, *files: str) -> dict[str, Any]:
    """The job's fields, with fingerprints in place of the paths in those that are `files`."""
    fields = asdict(job)
    return {"command": command, **fields, **{name: fingerprint(getattr(job, name)) for name in files}}
