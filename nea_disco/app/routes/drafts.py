"""One draft's page: the teacher's corrections, its release, and whose draft it is."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from fastapi import APIRouter, Response
from starlette.datastructures import FormData

from nea_disco.app.intake.hand_ins import tidy
from nea_disco.app.models import Unavailable
from nea_disco.app.roster import Roster
from nea_disco.app.routes.web import Form, Own, download, go_to, page, text_in
from nea_disco.app.store.database import NotFound
from nea_disco.app.store.records import Corrections
from nea_disco.app.store.students import NewStudent
from nea_disco.errors import InputError
from nea_disco.feedback.essay import Trait
from nea_disco.feedback.overview import Student
from nea_disco.feedback.pages import student_page
from nea_disco.io.labels.scales import number as as_number

router = APIRouter()


@dataclass(frozen=True)
class _Typed:
    """What the form of corrections holds. Its `scores` are by trait."""

    scores: Mapping[str, str]
    comment: str
    hidden: list[str]


def _roster(workspace: Own, draft: int) -> Roster:
    return workspace.roster(workspace.students.assignment_of(draft))


def _stored(roster: Roster, number: int) -> Corrections:
    return next(draft.corrections for draft in roster.history_of(number).record.drafts if draft.id == number)


def _page(workspace: Own, number: int, status: int = 200, typed: _Typed | None = None, **values: object) -> Response:
    roster = _roster(workspace, number)
    group, student = roster.showing(number)
    in_order = roster.group.by_urgency
    place = next(at for at, one in enumerate(in_order) if one.name == student.name)
    scores = {trait: f"{score:.10g}" for trait, score in student.overrides.items()}
    usual = {"saved": False, "fault": "", "has_conflict": False}
    return page(
        "essay.html",
        status,
        assignment=roster.assignment,
        scorer=workspace.scorers.named(roster.assignment.model),
        group=group,
        student=student,
        history=roster.history_of(number),
        classmates=[record for record in roster.records if record.name != student.name],
        following=in_order[(place + 1) % len(in_order)],
        typed=typed or _Typed(scores, student.comment, list(student.hidden)),
        seen=_stored(roster, number).version,
        **(usual | values),
    )


@router.get("/essays/{number}")
def essay(workspace: Own, number: int, saved: bool = False) -> Response:
    return _page(workspace, number, saved=saved)


@router.post("/essays/{number}")
def correct(workspace: Own, number: int, form: Form) -> Response:
    """What cannot be saved comes back in the form."""
    with workspace.changing:
        roster = _roster(workspace, number)
        group, student = roster.showing(number)
        scores = {trait.trait: text_in(form, f"score-{at}") for at, trait in enumerate(group.traits)}
        typed = _Typed(scores, text_in(form, "comment"), _hidden(student, form))
        overrides = {trait: score for trait, score in student.overrides.items() if trait not in scores}
        try:
            overrides |= {one.trait: _score(one, scores[one.trait]) for one in group.traits if scores[one.trait]}
        except InputError as error:
            return _page(workspace, number, 422, typed, fault=error.notice.cause)
        corrections = Corrections(overrides, typed.comment, typed.hidden)
        stored = _stored(roster, number).version
        has_changed_meanwhile = form.get("seen", stored) != stored
        if has_changed_meanwhile and corrections.version != stored:
            return _page(workspace, number, 409, typed, has_conflict=True)
        workspace.students.correct(number, corrections)
    return go_to(f"/essays/{number}?saved=1")


def _hidden(student: Student, form: FormData) -> list[str]:
    """What was hidden in an earlier draft, and is not in this one, stays hidden for the next."""
    offered = student.can_be_hidden
    ticked = form.getlist("hide")
    return [name for name in student.hidden if name not in offered] + [name for name in offered if name in ticked]


def _score(trait: Trait, text: str) -> float:
    score = as_number(text)
    scale = trait.scale
    if score is None or not scale.holds(np.array(score)):
        steps = f", in steps of {scale.step:g}" if scale.step else ""
        raise InputError(f"{trait.title}: give a score from {scale.low:g} to {scale.high:g}{steps}.")
    return score


@router.get("/essays/{number}/page.html")
def essay_page(workspace: Own, number: int) -> Response:
    group, student = _roster(workspace, number).showing(number)
    if student.is_held:
        raise Unavailable("This page is held. Read the essay, and release it there, before you download it.")
    return download(student_page(group, student), student.name, ".html")


@router.post("/essays/{number}/release")
def release(workspace: Own, number: int) -> Response:
    workspace.students.set_released(number, True)
    return go_to(f"/essays/{number}")


@router.post("/essays/{number}/hold")
def hold(workspace: Own, number: int) -> Response:
    workspace.students.set_released(number, False)
    return go_to(f"/essays/{number}")


@router.post("/essays/{number}/rename")
def rename(workspace: Own, number: int, form: Form) -> Response:
    name = tidy(text_in(form, "name"))
    if not name:
        raise InputError("Type the student's name.")
    with workspace.changing:
        roster = _roster(workspace, number)
        workspace.students.rename(roster.assignment.id, roster.history_of(number).record.id, name)
    return go_to(f"/essays/{number}")


@router.post("/essays/{number}/merge")
def merge(workspace: Own, number: int, form: Form) -> Response:
    with workspace.changing:
        roster = _roster(workspace, number)
        drafts = [draft.id for draft in roster.history_of(number).record.drafts]
        workspace.students.move(roster.assignment.id, drafts, _chosen_student(roster, form))
    return go_to(f"/essays/{number}")


@router.post("/essays/{number}/move")
def move(workspace: Own, number: int, form: Form) -> Response:
    name = tidy(text_in(form, "name"))
    with workspace.changing:
        roster = _roster(workspace, number)
        student = NewStudent(name) if name and not text_in(form, "student") else _chosen_student(roster, form)
        workspace.students.move(roster.assignment.id, [number], student)
    return go_to(f"/essays/{number}")


def _chosen_student(roster: Roster, form: FormData) -> int:
    chosen = text_in(form, "student")
    if not chosen:
        raise InputError("Choose a student, or type a new student's name.")
    if all(str(record.id) != chosen for record in roster.records):
        raise NotFound("That student is no longer in this assignment.")
    return int(chosen)


@router.post("/essays/{number}/latest")
def make_latest(workspace: Own, number: int) -> Response:
    workspace.students.make_latest(number)
    return go_to(f"/essays/{number}")


@router.post("/essays/{number}/delete")
def delete(workspace: Own, number: int) -> Response:
    with workspace.changing:
        assignment = workspace.students.assignment_of(number)
        workspace.students.delete_drafts(assignment, [number])
    return go_to(f"/assignments/{assignment}")
