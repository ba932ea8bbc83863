"""Files that a teacher has dropped in, which wait on the disk until they are confirmed."""

import re
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from threading import Lock
from typing import IO

from cachetools import LRUCache

from nea_disco.app.intake.reading import Choices, Understood, understood
from nea_disco.app.store.database import NotFound
from nea_disco.errors import InputError
from nea_disco.io.sources import is_clutter

_TOKEN = re.compile(r"[0-9a-f]{32}")
_UNSAFE = re.compile(r'[\x00-\x1f<>:"|?*\ud800-\udfff]')
# Most file systems take 255 bytes for a name.
_STEM_BYTES = 225
_SUFFIX_LETTERS = 10
_READINGS_KEPT = 4


class Uploads:
    """Each has an `owner`, which is the assignment that it is for, or the scorers."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = Lock()
        self._readings = LRUCache[str, tuple[Choices, Understood]](_READINGS_KEPT)

    def add(self, owner: str, files: Iterable[tuple[str, IO[bytes]]]) -> str:
        """Gives the upload's token. Each file has a folder of its own, since names may clash."""
        named = [(PureWindowsPath(name).name, file) for name, file in files]
        named = [(name, file) for name, file in named if name.strip(". ") and not is_clutter(name)]
        if not named:
            raise InputError("No file was chosen. Choose one or more, or drop them on the box.")
        token = secrets.token_hex(16)
        try:
            for number, (name, file) in enumerate(named):
                folder = self._folder / owner / token / f"{number:05}"
                folder.mkdir(parents=True)
                with (folder / _safe_name(name)).open("wb") as stream:
                    shutil.copyfileobj(file, stream)
        except BaseException:
            self.discard(owner, token)
            raise
        return token

    def files(self, owner: str, token: str) -> list[Path]:
        if not (_TOKEN.fullmatch(token) and (self._folder / owner / token).is_dir()):
            raise NotFound("These files are no longer waiting: they were added or cancelled, or the app was restarted.")
        return sorted((self._folder / owner / token).glob("*/*"))

    def understood(self, owner: str, token: str, choices: Choices) -> Understood:
        """The files are not read again when the teacher confirms what they were shown."""
        files = self.files(owner, token)
        with self._lock:
            reading = self._readings.get(token)
        if reading is None or reading[0] != choices:
            reading = choices, understood(files, choices)
            with self._lock:
                self._readings[token] = reading
        return reading[1]

    def discard(self, owner: str, token: str) -> None:
        with self._lock:
            self._readings.pop(token, None)
        if _TOKEN.fullmatch(token):
            shutil.rmtree(self._folder / owner / token, ignore_errors=True)

    def discard_all(self, owner: str = "*") -> None:
        for upload in self._folder.glob(f"{owner}/*"):
            self.discard(upload.parent.name, upload.name)


def _safe_name(name: str) -> str:
    plain = Path(_UNSAFE.sub("_", name))
    return plain.stem.encode()[:_STEM_BYTES].decode(errors="ignore") + plain.suffix[:_SUFFIX_LETTERS]
