"""An assignment's own pages: making and editing it, its scoring, and its downloads."""

import io
import zipfile
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Response

from nea_disco.app.intake.hand_ins import HandIn, Writer, tidy
from nea_disco.app.models import NotDownloaded
from nea_disco.app.roster import Roster
from nea_disco.app.routes.uploads import owner_of
from nea_disco.app.routes.web import Form, Own, done_once, download, go_to, page, text_in
from nea_disco.app.scorings import context_of
from nea_disco.app.store.assignments import LeftOut
from nea_disco.app.store.students import NewStudent
from nea_disco.app.workspace import Workspace
from nea_disco.errors import InputError
from nea_disco.feedback.pages import lone_overview, pages_to_hand_back
from nea_disco.io.essays import read_essays
from nea_disco.io.output.writing import table_bytes

router = APIRouter()
_SAMPLE = Path(__file__).parents[2] / "sample/class.csv"


@router.post("/assignments")
def create(workspace: Own, form: Form) -> Response:
    name, prompt, model = (text_in(form, field) for field in ("name", "prompt", "model"))
    if not workspace.models.awaits_download(model):
        context_of(workspace.models.adviser(model).scorer, prompt)
    return done_once(workspace, form, lambda: workspace.assignments.add(tidy(name) or "Untitled", prompt, model).link)


@router.post("/sample")
def sample(workspace: Own, form: Form) -> Response:
    def add() -> str:
        essays = read_essays(_SAMPLE)
        assignment = workspace.assignments.add("Sample class (model-written essays)", essays.prompts()[0], "argument")
        named = zip(essays.ids, essays.documents, strict=True)
        drafts = [(NewStudent(name), HandIn(name, Writer(name), document)) for name, document in named]
        workspace.students.add_drafts(assignment.id, drafts)
        workspace.score_waiting(assignment.id)
        return assignment.link

    return done_once(workspace, form, add)


@router.get("/assignments/{number}")
def show(workspace: Own, number: int, added: int | None = None, here: int = 0, skipped: int = 0) -> Response:
    # It is read before the class, so that a scoring that ends in between still makes the page load again.
    scoring = workspace.scorings.progress(number)
    roster = workspace.roster(number)
    assignment = roster.assignment
    fault = workspace.models.fault_of(assignment.model)
    drafts = [draft for record in roster.records for draft in record.drafts]
    is_outdated = False
    if fault is None:
        fingerprint = workspace.models.adviser(assignment.model).scorer.model.fingerprint
        is_outdated = any(draft.feedback and draft.fingerprint != fingerprint for draft in drafts)
    return page(
        "assignment.html",
        assignment=assignment,
        group=roster.group,
        models=workspace.models.titles(),
        scorer=workspace.scorers.named(assignment.model),
        scorer_fault=fault and fault.notice.cause,
        awaits_download=isinstance(fault, NotDownloaded),
        scoring=scoring,
        waiting=sum(draft.revision != assignment.revision for draft in drafts),
        is_outdated=is_outdated,
        left_out=workspace.assignments.left_out(number),
        added=added,
        here_already=here,
        skipped=skipped,
    )


@router.post("/assignments/{number}/edit")
def edit(workspace: Own, number: int, form: Form) -> Response:
    roster = workspace.roster(number)
    assignment = roster.assignment
    prompt = text_in(form, "prompt") if "prompt" in form else assignment.prompt
    model = text_in(form, "model") or assignment.model
    if model != assignment.model or not workspace.models.fault_of(model):
        context_of(workspace.models.adviser(model).scorer, prompt)
    if model != assignment.model:
        _check_scores_survive(workspace, roster, model)
    workspace.assignments.edit(number, name=tidy(text_in(form, "name")) or assignment.name, prompt=prompt, model=model)
    workspace.score_waiting(number)
    return go_to(assignment.link)


def _check_scores_survive(workspace: Workspace, roster: Roster, model: str) -> None:
    given = {trait for record in roster.records for draft in record.drafts for trait in draft.corrections.overrides}
    scales = {trait.trait: trait.scale for trait in workspace.models.traits(model)}
    lost = [one.title for one in roster.group.traits if one.trait in given and scales.get(one.trait) != one.scale]
    if lost:
        fault = f"That scorer has no place for the scores that you gave for {', '.join(lost)}"
        raise InputError(f"{fault}. Make a new assignment with it.")


@router.post("/assignments/{number}/score")
def score_again(workspace: Own, number: int, form: Form) -> Response:
    if "all" in form:
        workspace.assignments.revise(number)
    workspace.score_waiting(number)
    return go_to(f"/assignments/{number}")


@router.get("/assignments/{number}/progress")
def progress(workspace: Own, number: int) -> dict[str, object]:
    return workspace.scorings.progress(number)


@router.post("/assignments/{number}/cancel")
def cancel_scoring(workspace: Own, number: int) -> Response:
    """The drafts that were never scored are taken out again."""
    workspace.scorings.cancel(number)
    unscored = [draft for draft in workspace.scorings.waiting(workspace.assignments.get(number)) if not draft.feedback]
    sources = [draft.hand_in.source for draft in unscored]
    left_out = [LeftOut(source, f"{source}: you cancelled its scoring.") for source in sources]
    workspace.students.delete_drafts(number, [draft.id for draft in unscored], left_out)
    return go_to(f"/assignments/{number}")


@router.post("/assignments/{number}/dismiss")
def dismiss_left_out(workspace: Own, number: int) -> Response:
    workspace.assignments.clear_left_out(workspace.assignments.get(number).id)
    return go_to(f"/assignments/{number}")


@router.post("/assignments/{number}/delete")
def delete(workspace: Own, number: int) -> Response:
    workspace.scorings.cancel(number)
    workspace.assignments.delete(number)
    workspace.uploads.discard_all(owner_of(number))
    return go_to("/")


@router.get("/assignments/{number}/gradebook.{suffix}")
def gradebook(workspace: Own, number: int, suffix: Literal["xlsx", "csv"]) -> Response:
    group = workspace.roster(number).group
    return download(table_bytes(f".{suffix}", *group.gradebook()), f"{group.title} gradebook", f".{suffix}")


@router.get("/assignments/{number}/overview.html")
def overview(workspace: Own, number: int) -> Response:
    group = workspace.roster(number).group
    return download(lone_overview(group), f"{group.title} overview", ".html")


@router.get("/assignments/{number}/pages.zip")
def all_pages(workspace: Own, number: int) -> Response:
    group = workspace.roster(number).group
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, one in pages_to_hand_back(group):
            archive.writestr(name, one)
    return download(content.getvalue(), f"{group.title} pages", ".zip")
