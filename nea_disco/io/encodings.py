"""The encodings of a user's text files."""

import codecs
from dataclasses import dataclass, field

import chardet
from chardet import EncodingEra

from nea_disco.errors import ConfigError, InputError, Notice, argument
from nea_disco.progress import log, printable

# A file is judged by this much of its start.
JUDGED_BYTES = 64 * 10**6
_ERAS = EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO | EncodingEra.LEGACY_MAC


@dataclass(frozen=True)
class Encodings:
    """`given` is the encoding that the user named. `guessed` has each file that was found not to be Unicode."""

    given: str | None = None
    guessed: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            "a".encode(self.given or "utf-8")
        except (LookupError, ValueError):
            cause = f'"{printable(str(self.given))}" is not the name of an encoding.'
            raise ConfigError(cause, f"Give {argument('encoding')} one such as windows-1252 or utf-8.") from None

    def detected(self, name: str, start: bytes) -> str:
        """The encoding of the file with this name and these first bytes."""
        found = chardet.detect(start, encoding_era=_ERAS, max_bytes=JUDGED_BYTES)["encoding"]
        if found is None:
            raise InputError(f"{name}: this is not text, nor a kind of file that nea-disco reads.")
        if found == "ascii":
            return "UTF-8"
        if codecs.lookup(found).name.startswith("utf"):
            return found.upper()
        self.guessed[name] = found
        return found

    def warn(self) -> None:
        """No detector can tell one code page from another by a few foreign names, so the user hears of each guess."""
        for encoding in dict.fromkeys(self.guessed.values()):
            first, *others = (name for name, guess in self.guessed.items() if guess == encoding)
            files = f"{first} and {len(others):,} more" if others else first
            cause = f"{files}: read as {encoding}. If accents or quotation marks look wrong, save the text as UTF-8."
            log.warning(Notice(printable(cause), f"Or name its encoding with {argument('encoding')}."))
