"""The pages on which a teacher trains a scorer of their own."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from nea_disco.app.intake.hand_ins import tidy
from nea_disco.app.intake.reading import worded
from nea_disco.app.routes.web import Choices, Form, Own, done_once, go_to, page, text_in, uploaded
from nea_disco.app.training import corrections, sheet
from nea_disco.app.training.examples import Examples
from nea_disco.errors import InputError, NeaDiscoError, Notice
from nea_disco.evaluation.verdict import FEWEST_ESSAYS

router = APIRouter()
_OWNER = "scorers"
Chosen = Annotated[list[str], Query(default_factory=list)]


@router.get("/scorers")
def scorers(workspace: Own) -> Response:
    counts = [(one, len(corrections.corrected(workspace.roster(one.id)))) for one in workspace.assignments.all()]
    corrected = [(assignment, count) for assignment, count in counts if count]
    return page("scorers.html", scorers=workspace.scorers.all(), corrected=corrected, fewest=FEWEST_ESSAYS)


def _corrections(workspace: Own, chosen: Sequence[object]) -> Examples:
    rosters = [workspace.roster(one.id) for one in reversed(workspace.assignments.all()) if str(one.id) in chosen]
    examples = corrections.examples_of(rosters)
    if not examples.criteria:
        raise InputError("Choose one or more assignments in which you have given scores.")
    return examples


def _fault_of(examples: Examples) -> list[str]:
    try:
        examples.check()
    except InputError as error:
        return [error.notice.cause]
    return []


def _train(workspace: Own, form: Form, examples: Examples) -> str:
    return f"/scorers/{workspace.trainings.add(tidy(text_in(form, 'name')) or 'My scorer', examples)}"


@router.get("/scorers/corrections")
def corrections_preview(workspace: Own, assignment: Chosen) -> Response:
    examples = _corrections(workspace, assignment)
    return page("corrections_preview.html", examples=examples, errors=_fault_of(examples), assignments=assignment)


@router.post("/scorers")
def from_corrections(workspace: Own, form: Form) -> Response:
    examples = _corrections(workspace, form.getlist("assignment"))
    return done_once(workspace, form, lambda: _train(workspace, form, examples))


@router.post("/scorers/uploads")
def upload(workspace: Own, form: Form) -> Response:
    if len(form.getlist("files")) > 1:
        raise InputError("Give one spreadsheet, with a row for each essay and a column for each of your scores.")
    return go_to(f"/scorers/uploads/{uploaded(workspace, _OWNER, form)}")


@router.get("/scorers/uploads/{token}")
def sheet_preview(workspace: Own, request: Request, token: str, choices: Choices, score: Chosen) -> Response:
    (path,) = workspace.uploads.files(_OWNER, token)
    found = workspace.uploads.understood(_OWNER, token, choices)
    errors = [one.reason for one in found.left_out]
    examples = None
    rows_left_out = list[str]()
    if found.table is None and not found.has_sheets:
        workspace.uploads.discard(_OWNER, token)
        errors.append("This is not a spreadsheet. It needs a row for each essay, and a column for each score.")
    if found.essays and score:
        try:
            examples, rows_left_out = sheet.examples_of(found.essays, score, request.query_params)
            errors += _fault_of(examples)
        except NeaDiscoError as error:
            errors.append(worded(error.notice, path))
    return page(
        "sheet_preview.html",
        found=found,
        choices=choices,
        columns=score,
        examples=examples,
        errors=errors,
        rows_left_out=[worded(Notice(reason), path) for reason in rows_left_out],
        action=f"{request.url.path}?{request.url.query}",
    )


@router.post("/scorers/uploads/{token}")
def from_sheet(workspace: Own, request: Request, token: str, choices: Choices, score: Chosen, form: Form) -> Response:
    if "cancel" in form:
        workspace.uploads.discard(_OWNER, token)
        return go_to("/scorers")

    def train() -> str:
        (path,) = workspace.uploads.files(_OWNER, token)
        essays = workspace.uploads.understood(_OWNER, token, choices).essays
        if not (essays and score):
            raise InputError("Choose the column of the essays, and one or more of your scores.")
        try:
            examples, _ = sheet.examples_of(essays, score, request.query_params)
        except NeaDiscoError as error:
            raise InputError(worded(error.notice, path)) from None
        address = _train(workspace, form, examples)
        workspace.uploads.discard(_OWNER, token)
        return address

    return go_to(workspace.once.do((_OWNER, token), train))


@router.get("/scorers/{number}")
def scorer(workspace: Own, number: int) -> Response:
    found = workspace.scorers.get(number)
    is_ready = found.state == "ready"
    fault = workspace.models.fault_of(found.model) if is_ready else None
    return page(
        "scorer.html",
        scorer=found,
        fault=fault and fault.notice.cause,
        traits=workspace.models.traits(found.model) if is_ready else [],
        users=[one.name for one in workspace.assignments.all() if one.model == found.model],
        progress=workspace.trainings.progress(number),
    )


@router.get("/scorers/{number}/progress")
def progress(workspace: Own, number: int) -> dict[str, object]:
    return workspace.trainings.progress(number)


@router.post("/scorers/{number}/rename")
def rename(workspace: Own, number: int, form: Form) -> Response:
    found = workspace.scorers.get(number)
    workspace.scorers.rename(number, tidy(text_in(form, "name")) or found.name)
    return go_to(found.link)


@router.post("/scorers/{number}/delete")
def delete(workspace: Own, number: int) -> Response:
    workspace.delete_scorer(number)
    return go_to("/scorers")
