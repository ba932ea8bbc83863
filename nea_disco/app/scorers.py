"""The pages on which a teacher trains a scorer of their own."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from nea_disco.app import uploads
from nea_disco.app.assignments import class_of
from nea_disco.app.training import Examples
from nea_disco.app.web import Choices, Form, Own, go_to, page, text_in, uploaded
from nea_disco.app.workspace import Workspace
from nea_disco.errors import InputError
from nea_disco.evaluation.verdict import FEWEST_ESSAYS

router = APIRouter()
_OWNER = "scorers"
Columns = Annotated[list[str], Query(default_factory=list)]


@router.get("/scorers")
def scorers(workspace: Own) -> Response:
    database = workspace.database
    corrected = [
        (one, sum(bool(essay.overrides) for essay in database.drafts(one.id).values()))
        for one in database.assignments()
    ]
    return page(
        "scorers.html",
        scorers=database.scorers().values(),
        corrected=[pair for pair in corrected if pair[1]],
        fewest=FEWEST_ESSAYS,
    )


@router.post("/scorers")
def from_corrections(workspace: Own, form: Form) -> Response:
    """A trait with too few of the teacher's scores is left out, unless all have too few."""
    chosen = [one for one in workspace.database.assignments() if str(one.id) in form.getlist("assignment")]
    corrected = [
        (assignment, essay)
        for assignment in chosen
        for essay in workspace.database.drafts(assignment.id).values()
        if essay.overrides and essay.feedback.text
    ]
    essays = [essay for _, essay in corrected]
    if not essays or len({one.model for one in chosen}) > 1:
        raise InputError("Choose one or more assignments in which you have given scores, and that use the same scorer.")
    traits = class_of(workspace, corrected[0][0]).traits
    if not traits:
        raise InputError(workspace.fault_of(chosen[0].model) or "These essays have no scores to learn from.")
    counts = {trait: sum(trait.trait in essay.overrides for essay in essays) for trait in traits}
    kept = [trait for trait, count in counts.items() if count >= min(FEWEST_ESSAYS, max(counts.values()))]
    corrected = [(one, essay) for one, essay in corrected if any(trait.trait in essay.overrides for trait in kept)]
    essays = [essay for _, essay in corrected]
    levels = kept[0].scale.levels
    scores = {
        trait.title: [
            trait.shown(one.overrides[trait.trait]) if trait.trait in one.overrides else None for one in essays
        ]
        for trait in kept
    }
    examples = Examples(
        texts=[essay.feedback.text for essay in essays],
        scores=scores,
        scales=[] if levels else [trait.scale for trait in kept],
        levels=levels,
        writers=[essay.name for essay in essays],
        prompts=[assignment.prompt or assignment.name for assignment, _ in corrected],
    )
    return _train(workspace, form, examples)


def _train(workspace: Workspace, form: Form, examples: Examples) -> Response:
    return go_to(f"/scorers/{workspace.trainings.add(uploads.tidy(text_in(form, 'name')) or 'My scorer', examples)}")


@router.post("/scorers/uploads")
def upload(workspace: Own, form: Form) -> Response:
    if len(form.getlist("files")) > 1:
        raise InputError("Give one spreadsheet, with a row for each essay and a column for each of your scores.")
    return go_to(f"/scorers/uploads/{uploaded(workspace, _OWNER, form)}")


@router.get("/scorers/uploads/{token}")
def preview(workspace: Own, token: str, choices: Choices, score: Columns, levels: str = "") -> Response:
    upload = workspace.upload(_OWNER, token)
    found = uploads.understood(upload, choices)
    examples = None
    left_out = list[str]()
    if found.table is None and not found.errors:
        found.errors.append("This is not a spreadsheet. It needs a row for each essay, and a column for each score.")
    if found.table is None and not found.has_sheets:
        workspace.discard(_OWNER, token)
    if found.essays and score:
        try:
            ready, left_out = uploads.examples_of(found.essays, score, levels, upload)
            ready.check()
            examples = ready
        except InputError as error:
            found.errors.append(str(error))
    values = {"found": found, "choices": choices, "token": token, "columns": score, "levels": levels}
    return page("scorer_preview.html", examples=examples, left_out=left_out, **values)


@router.post("/scorers/uploads/{token}")
def from_spreadsheet(
    workspace: Own, token: str, choices: Choices, score: Columns, form: Form, levels: str = ""
) -> Response:
    response: Response = go_to("/scorers")
    if "cancel" not in form:
        upload = workspace.upload(_OWNER, token)
        essays = uploads.understood(upload, choices).essays
        if not (essays and score):
            raise InputError("Choose the column of the essays, and one or more of your scores.")
        response = _train(workspace, form, uploads.examples_of(essays, score, levels, upload)[0])
    workspace.discard(_OWNER, token)
    return response


@router.get("/scorers/{number}")
def scorer(workspace: Own, number: int) -> Response:
    found = workspace.database.scorer(number)
    fault = workspace.fault_of(found.model) if found.state == "ready" else None
    return page("scorer.html", scorer=found, fault=fault, progress=workspace.trainings.progress(number))


@router.get("/scorers/{number}/progress")
def progress(workspace: Own, number: int) -> dict[str, object]:
    return workspace.trainings.progress(number)


@router.post("/scorers/{number}/delete")
def delete(workspace: Own, number: int) -> Response:
    workspace.delete_scorer(number)
    return go_to("/scorers")
