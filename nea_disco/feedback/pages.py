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
from nea_disco.feedback.overview import Class, Student
from nea_disco.proofreading.teaching import lessons
from nea_disco.report.page import rendered, templates

OVERVIEW = "index.html"
STUDENTS = "students"
HELD = "held"
_SCRIPT = Path(__file__).with_name("templates").joinpath("page.js").read_text("utf-8")
POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'self'; "
    f"connect-src 'self'; script-src 'sha256-{base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()}'"
)
# Windows keeps these for its devices.
_RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)
_LONGEST_NAME = 50


@cache
def environment(*packages: str) -> jinja2.Environment:
    """With the templates of these `packages` too."""
    found = templates(*packages, __package__, folder="templates")
    found.globals |= {"wording": WORDING, "lessons": lessons(), "policy": POLICY, "script": Markup(_SCRIPT)}
    return found


def file_names(names: Iterable[str]) -> Iterator[str]:
    """Without a suffix. They differ in any system's eyes, and are safe in all."""
    taken = set[str]()
    for name in names:
        plain = stem = re.sub(r"[^\w-]+", "-", name).strip("-")[:_LONGEST_NAME] or "essay"
        number = 1
        while stem.casefold() in taken or _RESERVED.fullmatch(stem):
            number = number + 1
            stem = f"{plain}-{number}"
        taken.add(stem.casefold())
        yield stem


def student_page(group: Class, student: Student) -> bytes:
    return rendered(environment(), "student.html", student=student, group=group)


def pages(group: Class) -> Iterator[tuple[str, bytes]]:
    """Each file's path and content, for the teacher. Held pages have a folder of their own."""
    paths = list(_paths(group))
    for path, student in zip(paths, group.students, strict=True):
        yield path, student_page(group, student)
    linked = [replace(student, link=quote(path)) for path, student in zip(paths, group.students, strict=True)]
    yield OVERVIEW, rendered(environment(), "overview.html", group=replace(group, students=linked), is_whole=True)


def pages_to_hand_back(group: Class) -> Iterator[tuple[str, bytes]]:
    """Only the students' own, and none that is held."""
    for path, student in zip(_paths(group), group.students, strict=True):
        if not student.is_held:
            yield path, student_page(group, student)


def lone_overview(group: Class) -> bytes:
    """It links to no page. Since a file is easily passed on, it tells of no disclosure."""
    unlinked = list(map(_unlinked, group.without_disclosures().students))
    return rendered(environment(), "overview.html", group=replace(group, students=unlinked), is_whole=False)


def _unlinked(student: Student) -> Student:
    return replace(student, link="", passed_over=student.passed_over and _unlinked(student.passed_over))


def paths_if_released(group: Class) -> list[str]:
    """Where each student's page would stand if none were held."""
    return [f"{STUDENTS}/{name}.html" for name in file_names(student.name for student in group.students)]


def _paths(group: Class) -> Iterator[str]:
    names = file_names(student.name for student in group.students)
    for name, student in zip(names, group.students, strict=True):
        yield f"{HELD if student.is_held else STUDENTS}/{name}.html"
