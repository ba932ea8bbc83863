"""What an assignment's students read: its kind of task, the steps that are given, and the words for each level."""

from fastapi import APIRouter, Response

from nea_disco.app.routes.web import Form, Own, go_to, page, task_in, text_in
from nea_disco.feedback.essay import WORDING
from nea_disco.feedback.settings import Settings, guess_task

router = APIRouter()


@router.get("/assignments/{number}/settings")
def show(workspace: Own, number: int) -> Response:
    roster = workspace.roster(number)
    assignment = roster.assignment
    return page("settings.html", assignment=assignment, traits=roster.group.traits, guess=guess_task(assignment.prompt))


@router.post("/assignments/{number}/settings")
def save(workspace: Own, number: int, form: Form) -> Response:
    roster = workspace.roster(number)
    level_words = {
        trait.trait: tuple(text_in(form, f"words-{at}-{level}") for level in range(len(trait.levels)))
        for at, trait in enumerate(roster.group.traits)
    }
    switched_off = tuple(kind for kind in WORDING["steps"] if kind in form.getlist("off"))
    workspace.assignments.set_settings(number, Settings(task_in(form), switched_off, level_words))
    return go_to(roster.assignment.link)
