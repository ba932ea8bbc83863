"""A class's pages as files, each whole in itself. The web app shows the same templates."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from nea_disco.feedback.essay import WORDING
from nea_disco.feedback.overview import Class
from nea_disco.io.files import write_bytes
from nea_disco.report.page import rendered, templates

OVERVIEW, STUDENTS = "index.html", "students"
_SCRIPT = Path(__file__).with_name("templates").joinpath("page.js").read_text("utf-8")
POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'self'; "
    f"connect-src 'self'; script-src 'sha256-{base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()}'"
)
_MARK = b'<meta name="generator" content="nea-disco feedback">'
# Windows keeps these for its devices.
_RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)
_LONGEST_NAME = 50


@cache
def environment(*packages: str) -> jinja2.Environment:
    """With the templates of these `packages` too."""
    found = templates(*packages, __package__, folder="templates")
    found.globals |= {"wording": WORDING, "policy": POLICY, "script": Markup(_SCRIPT)}
    return found


def file_names(names: Iterable[str]) -> Iterator[str]:
    """Without a suffix. They differ in any system's eyes, and are safe in all."""
    taken = set[str]()
    for name in names:
        plain = stem = re.sub(r"[^\w-]+", "-", name).strip("-")[:_LONGEST_NAME] or "essay"
        number = 1
        while stem.casefold() in taken or _RESERVED.fullmatch(stem):
            stem = f"{plain}-{(number := number + 1)}"
        taken.add(stem.casefold())
        yield stem


def pages(group: Class) -> Iterator[tuple[str, bytes]]:
    """Each file's path and content. The overview comes last."""
    paths = [f"{STUDENTS}/{name}.html" for name in file_names(student.name for student in group.students)]
    for path, student in zip(paths, group.students, strict=True):
        yield path, rendered(environment(), "student.html", student=student, group=group)
    linked = [replace(student, link=quote(path)) for path, student in zip(paths, group.students, strict=True)]
    yield OVERVIEW, rendered(environment(), "overview.html", group=replace(group, students=linked))


def write_pages(folder: Path, group: Class) -> None:
    """An earlier run's pages for other students are removed, so that none is handed out by mistake."""
    earlier = {path for path in (folder / STUDENTS).glob("*.html") if path.is_file() and _MARK in path.read_bytes()}
    written = []
    for name, content in pages(group):
        write_bytes(folder / name, content)
        written.append((folder / name).stat().st_ino)
    for path in earlier:
        if path.stat().st_ino not in written:
            path.unlink()
