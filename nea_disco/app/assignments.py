"""An assignment's pages: its essays in, the teacher's corrections, and the gradebook and the students' pages out."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Literal

import numpy as np
from fastapi import APIRouter, Response

from nea_disco.app import uploads
from nea_disco.app.database import Assignment
from nea_disco.app.web import Choices, Form, Own, context_of, download, go_to, page, text_in, uploaded
from nea_disco.app.workspace import Unavailable, Workspace
from nea_disco.errors import InputError
from nea_disco.feedback.essay import Trait
from nea_disco.feedback.overview import Class, Student
from nea_disco.feedback.pages import pages_to_hand_back, student_page
from nea_disco.io.essays import read_essays
from nea_disco.io.labels.scales import ONE_GROUP
from nea_disco.io.labels.scales import number as as_number
from nea_disco.io.output.writing import table_bytes
from nea_disco.text.document import Document

router = APIRouter()
_SAMPLE = Path(__file__).parents[1] / "sample/class.csv"
# So that a button pressed twice adds its essays once.
_adding = Lock()


def _latest(workspace: Workspace, assignment: Assignment) -> dict[str, Student]:
    """Each student's latest draft, by their name."""
    return {one.name: one for one in workspace.database.drafts(assignment.id).values()}


def class_of(workspace: Workspace, assignment: Assignment, students: Mapping[str, Student] | None = None) -> Class:
    """By default, of the latest drafts."""
    students = students or _latest(workspace, assignment)
    # Without its scorer, a class still has the scores that were stored with its essays.
    is_usable = workspace.fault_of(assignment.model) is None
    traits = list(workspace.adviser(assignment.model).traits[ONE_GROUP].values()) if is_usable else []
    return Class.of(assignment.name, assignment.prompt, list(students.values()), traits)


def _add(workspace: Workspace, assignment: Assignment, students: Sequence[tuple[str, Document]]) -> int:
    """Gives how many were new."""
    adviser = workspace.adviser(assignment.model)
    with _adding:
        known = {(one.name, one.feedback.text) for one in _latest(workspace, assignment).values()}
        new = [(name, document) for name, document in students if (name, document.text) not in known]
        found = adviser.advise(
            [document for _, document in new], [context_of(adviser.scorer, assignment.prompt)] * len(new)
        )
        workspace.database.add_essays(assignment.id, [(name, *one) for (name, _), one in zip(new, found, strict=True)])
    return len(new)


@router.post("/assignments")
def create(workspace: Own, form: Form) -> Response:
    name, prompt, model = (text_in(form, field) for field in ("name", "prompt", "model"))
    if not workspace.awaits_download(model):
        context_of(workspace.adviser(model).scorer, prompt)
    return go_to(f"/assignments/{workspace.database.add_assignment(uploads.tidy(name) or 'Untitled', prompt, model)}")


@router.post("/sample")
def sample(workspace: Own) -> Response:
    essays = read_essays(_SAMPLE)
    number = workspace.database.add_assignment("Sample class (model-written essays)", essays.prompts()[0], "argument")
    _add(workspace, workspace.database.assignment(number), list(zip(essays.ids, essays.documents, strict=True)))
    return go_to(f"/assignments/{number}")


@router.get("/assignments/{number}")
def show(workspace: Own, number: int, added: int | None = None) -> Response:
    assignment = workspace.database.assignment(number)
    # It is read before the class, so that a scoring that ends in between still makes the page load again.
    scoring = workspace.scorings.progress(number)
    return page(
        "assignment.html",
        assignment=assignment,
        group=class_of(workspace, assignment),
        scorer=workspace.models().get(assignment.model, assignment.model),
        scorer_fault=workspace.fault_of(assignment.model),
        awaits_download=workspace.awaits_download(assignment.model),
        scoring=scoring,
        not_added=list(workspace.scorings.not_added(number)),
        added=added,
    )


@router.get("/assignments/{number}/progress")
def progress(workspace: Own, number: int) -> dict[str, object]:
    return workspace.scorings.progress(number)


@router.post("/assignments/{number}/cancel")
def cancel_scoring(workspace: Own, number: int) -> Response:
    workspace.scorings.cancel(number)
    return go_to(f"/assignments/{number}")


@router.post("/assignments/{number}/dismiss")
def dismiss_not_added(workspace: Own, number: int) -> Response:
    workspace.scorings.dismiss(number)
    return go_to(f"/assignments/{number}")


@router.post("/assignments/{number}/delete")
def delete(workspace: Own, number: int) -> Response:
    workspace.scorings.cancel(number)
    workspace.database.delete_assignment(number)
    workspace.discard_all(f"assignment-{number}")
    return go_to("/")


@router.post("/assignments/{number}/uploads")
def upload(workspace: Own, number: int, form: Form) -> Response:
    workspace.database.assignment(number)
    return go_to(f"/assignments/{number}/uploads/{uploaded(workspace, f'assignment-{number}', form)}")


def _understood(workspace: Workspace, number: int, token: str, choices: uploads.Choices) -> uploads.Understood:
    found = uploads.understood(workspace.upload(f"assignment-{number}", token), choices)
    if len(found.students) > uploads.MOST_ESSAYS:
        found.errors.append(f"These are {len(found.students):,} essays. Add {uploads.MOST_ESSAYS:,} at most at a time.")
        found.students = []
    return found


@router.get("/assignments/{number}/uploads/{token}")
def preview(workspace: Own, number: int, token: str, choices: Choices) -> Response:
    assignment = workspace.database.assignment(number)
    known = _latest(workspace, assignment)
    found = _understood(workspace, number, token, choices)
    if found.has_failed:
        workspace.discard(f"assignment-{number}", token)
    return page("preview.html", assignment=assignment, found=found, known=known, choices=choices, token=token)


@router.post("/assignments/{number}/uploads/{token}")
def confirm(workspace: Own, number: int, token: str, choices: Choices, form: Form) -> Response:
    assignment = workspace.database.assignment(number)
    added = ""
    if "cancel" not in form:
        found = _understood(workspace, number, token, choices).students
        students = [(uploads.tidy(text_in(form, f"name-{at}")) or name, one) for at, (name, one) in enumerate(found)]
        model = workspace.adviser(assignment.model).scorer.model
        add = partial(_add, workspace, assignment, students)
        if model.language_models:
            workspace.scorings.start(number, model, students, add)
        else:
            added = f"?added={add()}"
    workspace.discard(f"assignment-{number}", token)
    return go_to(f"/assignments/{number}{added}")


@router.get("/assignments/{number}/gradebook.{suffix}")
def gradebook(workspace: Own, number: int, suffix: Literal["xlsx", "csv"]) -> Response:
    group = class_of(workspace, workspace.database.assignment(number))
    return download(table_bytes(f".{suffix}", *group.gradebook()), f"{group.title} gradebook", f".{suffix}")


@router.get("/assignments/{number}/pages.zip")
def all_pages(workspace: Own, number: int) -> Response:
    group = class_of(workspace, workspace.database.assignment(number))
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, one in pages_to_hand_back(group):
            archive.writestr(name, one)
    return download(content.getvalue(), f"{group.title} pages", ".zip")


def _essay(workspace: Workspace, number: int) -> tuple[Assignment, Class, Student, list[Student]]:
    """Also all that student's drafts."""
    assignment = workspace.database.assignment_of(number)
    drafts = workspace.database.drafts(assignment.id)
    name = drafts[number].name
    group = class_of(workspace, assignment, {one.name: one for one in drafts.values()} | {name: drafts[number]})
    (student,) = (one for one in group.students if one.name == name)
    return assignment, group, student, [one for one in drafts.values() if one.name == name]


@router.get("/essays/{number}")
def essay(workspace: Own, number: int, saved: bool = False) -> Response:
    assignment, group, student, drafts = _essay(workspace, number)
    following = group.students[(group.students.index(student) + 1) % len(group.students)]
    values = {"assignment": assignment, "drafts": drafts, "following": following, "saved": saved}
    return page("essay.html", group=group, student=student, **values)


@router.get("/essays/{number}/page.html")
def essay_page(workspace: Own, number: int) -> Response:
    _, group, student, _ = _essay(workspace, number)
    if student.is_held:
        raise Unavailable("This page is held. Read the essay, and release it there, before you download it.")
    return download(student_page(group, student), student.name, ".html")


@router.post("/essays/{number}/release")
def release(workspace: Own, number: int) -> Response:
    workspace.database.set_released(number, True)
    return go_to(f"/essays/{number}")


@router.post("/essays/{number}/hold")
def hold(workspace: Own, number: int) -> Response:
    workspace.database.set_released(number, False)
    return go_to(f"/essays/{number}")


@router.post("/essays/{number}")
def correct(workspace: Own, number: int, form: Form) -> Response:
    _, group, student, _ = _essay(workspace, number)
    typed = ((trait, text_in(form, f"score-{at}")) for at, trait in enumerate(group.traits))
    overrides = {trait.trait: _score(trait, text) for trait, text in typed if text}
    hidden = [remark.kind for remark in student.remarks if remark.kind in form.getlist("hide")]
    workspace.database.correct(number, overrides, text_in(form, "comment"), hidden)
    return go_to(f"/essays/{number}?saved=1")


def _score(trait: Trait, text: str) -> float:
    score = as_number(text)
    if score is None or not trait.scale.holds(np.array(score)):
        raise InputError(
            f"{trait.title}: give a score from {trait.scale.low:g} to {trait.scale.high:g}, on the scale's steps."
        )
    return score


@router.post("/essays/{number}/delete")
def delete_essay(workspace: Own, number: int) -> Response:
    assignment = workspace.database.assignment_of(number)
    workspace.database.delete_essay(number)
    return go_to(f"/assignments/{assignment.id}")
