"""Adding essays to an assignment: the upload, the preview of whose each one is, and the teacher's confirmation."""

from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from nea_disco.app.intake.decisions import decided, rows_of
from nea_disco.app.intake.reading import MOST_ESSAYS, Understood
from nea_disco.app.routes.web import Choices, Form, Own, go_to, page, text_in, uploaded
from nea_disco.app.scorings import context_of
from nea_disco.app.store.assignments import LeftOut

router = APIRouter()


def owner_of(assignment: int) -> str:
    return f"assignment-{assignment}"


@router.post("/assignments/{number}/uploads")
def upload(workspace: Own, number: int, form: Form) -> Response:
    assignment = workspace.assignments.get(number)
    return go_to(f"{assignment.link}/uploads/{uploaded(workspace, owner_of(number), form)}")


def _understood(workspace: Own, number: int, token: str, choices: Choices) -> Understood:
    found = workspace.uploads.understood(owner_of(number), token, choices)
    if len(found.hand_ins) > MOST_ESSAYS:
        reason = f"These are {len(found.hand_ins):,} essays. Add {MOST_ESSAYS:,} at most at a time."
        return Understood(left_out=[LeftOut("", reason)])
    return found


@router.get("/assignments/{number}/uploads/{token}")
def preview(workspace: Own, request: Request, number: int, token: str, choices: Choices) -> Response:
    assignment = workspace.assignments.get(number)
    found = _understood(workspace, number, token, choices)
    if found.has_failed:
        workspace.uploads.discard(owner_of(number), token)
    students = workspace.students.of(number)
    return page(
        "preview.html",
        assignment=assignment,
        found=found,
        rows=rows_of(found.hand_ins, students),
        choices=choices,
        action=f"{request.url.path}?{request.url.query}",
    )


@router.post("/assignments/{number}/uploads/{token}")
def confirm(workspace: Own, number: int, token: str, choices: Choices, form: Form) -> Response:
    assignment = workspace.assignments.get(number)
    if "cancel" in form:
        workspace.uploads.discard(owner_of(number), token)
        return go_to(assignment.link)

    def add() -> str:
        found = _understood(workspace, number, token, choices)
        context_of(workspace.models.adviser(assignment.model).scorer, assignment.prompt)
        with workspace.changing:
            students = workspace.students.of(number)
            rows = rows_of(found.hand_ins, students)
            chosen = decided(rows, students, {name: text_in(form, name) for name in form})
            left_out = [*found.left_out, *chosen.skipped]
            workspace.students.add_drafts(number, chosen.drafts, left_out)
        workspace.uploads.discard(owner_of(number), token)
        workspace.score_waiting(number)
        counts = {"added": len(chosen.drafts), "here": chosen.here_already, "skipped": len(left_out)}
        return f"{assignment.link}?{urlencode(counts)}"

    return go_to(workspace.once.do((number, token), add))
