"""Essays that are a file each: plain text or Word."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from nea_disco.errors import InputError, NeaDiscoError
from nea_disco.io import limits
from nea_disco.io.grid import Grid, Row, Unusable
from nea_disco.io.sources import Source, is_clutter, is_zip, members
from nea_disco.progress import log

_READ = (".txt", ".text", ".md", ".docx")
# Essays, most likely, and so not to be passed over.
_NOT_READ = (".doc", ".odt", ".pages", ".pdf", ".rtf", ".gdoc")
_WORD_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Struck-out text, the second copy of a text box, and settings.
_WORD_UNSEEN = ("del", "moveFrom", "Fallback", "pPr")


def is_document(name: str) -> bool:
    return name.lower().endswith(_READ + _NOT_READ) and not is_clutter(name)


def word_part(names: Iterable[str]) -> str | None:
    """The part of a zip that holds a Word document's text, if it is one."""
    return next((name for name in names if re.fullmatch(r"word/document\d*\.xml", name)), None)


def folder_files(folder: Path) -> dict[str, Source]:
    """Every file in the folder and below it."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}.")

    files = {}
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not is_clutter(name)]
        for path in (Path(parent, name) for name in names if not is_clutter(name)):
            name, size = path.relative_to(folder).as_posix(), path.stat().st_size if path.exists() else 0
            if path.is_file() or not path.exists():
                files[name] = Source(str(path), name, partial(path.open, "rb"), size)
        _check_count(len(files), str(folder))
    return files


def _check_count(count: int, name: str) -> None:
    if count > limits.DOCUMENTS:
        raise InputError(f"{name}: more than the limit of {limits.DOCUMENTS:,} files. Split them.")


def document_rows(files: Mapping[str, Source], holder: str) -> Iterator[Row]:
    """The documents in natural order. The id is the file's name, with its folders or suffix if another shares it."""
    _check_count(len(files), holder)
    names = sorted(filter(is_document, files), key=_natural)
    if others := sorted(name for name in files if not is_document(name) and not is_clutter(name)):
        if not names:
            raise InputError(f"{holder}: no .txt or .docx files here. Name one of its files: {', '.join(others[:10])}.")
        log.warning(f"{holder}: passing over {len(others):,} files that are not documents: {', '.join(others[:5])}.")
    paths = [PurePosixPath(unicodedata.normalize("NFC", name.encode(errors="replace").decode())) for name in names]
    stems, places = Counter(path.stem for path in paths), Counter(path.with_suffix("") for path in paths)
    for number, (name, path) in enumerate(zip(names, paths, strict=True), 1):
        place = path.with_suffix("")
        label = path.stem if stems[path.stem] == 1 else place if places[place] == 1 else path
        yield number, [str(label), _text_or_fault(files[name]), str(path)]


def documents_grid(form: str, rows: Iterator[Row]) -> Grid:
    return Grid(form, ["essay_id", "text", "file"], rows, unit="file")


def one_document(source: Source) -> Grid:
    name = PurePosixPath(source.file_name)
    row = 1, ["1" if name.name == "-" else name.stem, _text(source), ""]
    return documents_grid("one Word document" if is_zip(source) else f"one {source.encoding()} document", iter([row]))


def _natural(name: str) -> tuple[list[str | int], str]:
    parts = re.split("([0-9]{1,30})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


def _text_or_fault(source: Source) -> str:
    try:
        return _text(source)
    except NeaDiscoError as error:
        return Unusable(str(error).removeprefix(source.name).lstrip(":, "))


def _text(source: Source) -> str:
    if source.suffix in _NOT_READ or source.head(5) in (b"%PDF-", b"{\\rtf"):
        raise InputError(f"{source.name}: this kind of document is not read. Save it as .docx or .txt.")
    if is_zip(source) or source.suffix == ".docx":
        return _word_text(source)
    # No encoding takes more than four bytes a character.
    if len(source.head(4 * limits.ESSAY_CHARACTERS + 5)) > 4 * limits.ESSAY_CHARACTERS + 4:
        raise InputError(f"{source.name}: longer than the limit of {limits.ESSAY_CHARACTERS:,} characters an essay.")
    return "".join(source.lines(source.encoding()))


def _word_text(source: Source) -> str:
    """The body's paragraphs, with tracked changes accepted. Headers, footnotes and comments are other parts."""
    with members(source) as parts:
        if (part := word_part(parts)) is None:
            raise InputError(f"{source.name}: this is not a Word document.")
        markup = parts[part].head(limits.DOCUMENT_BYTES + 1)
    if len(markup) > limits.DOCUMENT_BYTES:
        raise InputError(f"{source.name}: its text is larger than the limit of {limits.DOCUMENT_BYTES // 10**6} MB.")
    try:
        return "".join(_word_pieces(fromstring(markup)))
    except (ParseError, DefusedXmlException, RecursionError, LookupError, ValueError) as error:
        raise InputError(f"{source.name}: the document is damaged ({error!s:.100}). Save it again.") from None


def _word_pieces(element: Element) -> Iterator[str]:
    tag = element.tag.rpartition("}")[2]
    if tag not in _WORD_UNSEEN:
        yield (element.text or "") if tag == "t" else _WORD_MARKS.get(tag, "")
        for child in element:
            yield from _word_pieces(child)
        if tag == "p":
            yield "\n\n"
