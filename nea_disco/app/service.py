"""The routes for programs. They store nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Generic, Literal, TypeVar

import numpy as np
from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, StrictInt

from nea_disco import __version__
from nea_disco.app.workspace import Workspace
from nea_disco.errors import InputError
from nea_disco.feedback.adviser import Adviser
from nea_disco.feedback.essay import Feedback, Part, Remark, Score
from nea_disco.feedback.settings import Settings, Task
from nea_disco.io.cells import document_of
from nea_disco.io.labels.scales import Scale
from nea_disco.proofreading.mistake import Mistake
from nea_disco.scoring.batch import finished
from nea_disco.scoring.predictor import Context, Prediction, ScorerPredictor
from nea_disco.text.elements import EFFECTIVENESS
from nea_disco.text.reading_notes import reading_notes

T = TypeVar("T")
# The fields of a `Result`.
Head = tuple[str | int, list[str], list[str], list[str]]

MOST_ESSAYS = 1000
MOST_CHARACTERS = 100_000
LONGEST_ID = 200
# Work on less text than this is quicker than handing it to a thread.
_LITTLE = 10_000

router = APIRouter()
Id = Annotated[str, Field(max_length=LONGEST_ID)] | StrictInt


class Essay(BaseModel):
    model_config = ConfigDict(extra="forbid")
    id: Id | None = Field(None, description="Given back as it is. By default, the essay's place from 1.")
    text: str = Field(max_length=MOST_CHARACTERS)
    prompt: str | None = Field(None, max_length=MOST_CHARACTERS, description="The task that the writer was set.")
    prompt_id: Id | None = Field(None, description="The prompt's id. A model with a scale for each prompt needs it.")


class Essays(BaseModel):
    model_config = ConfigDict(extra="forbid")
    essays: list[Essay] = Field(max_length=MOST_ESSAYS, fail_fast=True)
    model: str | None = Field(None, max_length=LONGEST_ID, description="A name from /v1/models.")


class EssaysToScore(Essays):
    score_type: Literal["raw", "scaled", "rounded", "scaled-rounded"] = "raw"


class EssaysForFeedback(Essays):
    task: Task | None = Field(None, description="By default, it is guessed from each essay's prompt.")


@dataclass
class Result:
    """`reasons` has a sentence for each of the `flags`, and `reading_notes` one for each part that was set aside."""

    id: str | int
    flags: list[str]
    reasons: list[str]
    reading_notes: list[str]


@dataclass
class Scored(Result):
    """A score is null if the essay has no text. A range holds the raters' score for four essays in five."""

    scores: dict[str, float | None]
    ranges: dict[str, list[float] | None]
    levels: dict[str, str]
    new_prompt: bool


@dataclass
class Span:
    """The offsets count Unicode code points of the text, from 0."""

    discourse_type: str
    start: int
    end: int
    text: str
    effectiveness: str
    probabilities: dict[str, float]


@dataclass
class Tagged(Result):
    spans: list[Span]


@dataclass
class Advised(Result):
    """A text that cannot be judged has empty lists. One that is `held` goes to a teacher before its writer.

    The flag `safeguarding` and its reason are for the teacher alone.
    """

    scores: list[Score]
    outline: list[Part]
    strength: Remark | None
    steps: list[Remark]
    held: bool
    task: Task
    mistakes: list[Mistake]


class Results(BaseModel, Generic[T]):
    results: list[T] = Field(description="In the order of the essays.")
    model: str
    fingerprint: str


@dataclass
class Model:
    """`scales` are by trait, and then by `prompt_id` or ""."""

    name: str
    title: str
    fingerprint: str
    scales: dict[str, dict[str, Scale]]
    needs_prompts: bool
    can_tag: bool
    licence: str


@router.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok", "version": __version__}


@router.get("/v1/models")
def models(request: Request) -> dict[str, list[Model]]:
    """The models that a request may name."""
    workspace: Workspace = request.app.state.workspace
    found = []
    for name, title in workspace.models.titles().items():
        if workspace.models.fault_of(name):
            continue
        scorer = workspace.models.adviser(name).scorer
        facts = scorer.spec.scales.by_trait, scorer.spec.uses_prompts, scorer.tagger is not None, scorer.model.licence
        found.append(Model(name, title, scorer.model.fingerprint, *facts))
    return {"models": found}


@router.post("/v1/score")
async def score(request: Request, given: EssaysToScore) -> Results[Scored]:
    """The figures of `nea-disco score`. By default the model is the server's --model, or else `language`."""

    def results(adviser: Adviser, predictions: Sequence[Prediction], heads: Sequence[Head]) -> list[Scored]:
        found = []
        labelled = adviser.scorer.spec.scales.labelled
        for one, head in zip(predictions, heads, strict=True):
            scores = {trait: None if np.isnan(value) else value for trait, value in one.scores.items()}
            ranges = {trait: None if np.isnan(ends[0]) else ends for trait, ends in one.ranges.items()}
            levels = {trait: scale.level(one.scaled[trait]) for trait, scale in labelled.items()}
            found.append(Scored(*head, scores=scores, ranges=ranges, levels=levels, new_prompt=one.is_new_prompt))
        return found

    return await _answer(
        request, given, request.app.state.workspace.models.chosen or "language", results, given.score_type
    )


@router.post("/v1/tag")
async def tag(request: Request, given: Essays) -> Results[Tagged]:
    """The spans of `nea-disco tag`. By default the model is `argument`."""

    def results(adviser: Adviser, predictions: Sequence[Prediction], heads: Sequence[Head]) -> list[Tagged]:
        if adviser.scorer.tagger is None:
            raise InputError("model: it carries no tagger. Leave it out, or name one that can_tag.")
        return [Tagged(*head, list(_spans(one))) for one, head in zip(predictions, heads, strict=True)]

    return await _answer(request, given, "argument", results)


def _spans(prediction: Prediction) -> Iterator[Span]:
    for element in prediction.elements:
        chances = dict(zip(map(str.lower, EFFECTIVENESS), element.probabilities, strict=False))
        yield Span(*element[:3], prediction.document.raw[element.start : element.end], element.effectiveness, chances)


@router.post("/v1/feedback")
async def feedback(request: Request, given: EssaysForFeedback) -> Results[Advised]:
    """What a student's page says. By default the model is the server's --model, or else `argument`."""

    def results(adviser: Adviser, predictions: Sequence[Prediction], heads: Sequence[Head]) -> list[Advised]:
        pairs = zip(adviser.feedback(predictions, Settings(given.task)), heads, strict=True)
        return [_advised(essay_id, feedback) for feedback, (essay_id, *_) in pairs]

    return await _answer(
        request, given, request.app.state.workspace.models.chosen or "argument", results, is_quick=False
    )


def _advised(essay_id: str | int, feedback: Feedback) -> Advised:
    return Advised(
        id=essay_id,
        flags=list(feedback.flags),
        reasons=list(feedback.flags.values()),
        reading_notes=feedback.reading_notes,
        scores=feedback.scores,
        outline=feedback.outline,
        strength=feedback.strength,
        steps=feedback.steps,
        held=feedback.needs_release,
        task=feedback.task,
        mistakes=[Mistake(mark.start, mark.end, mark.text, mark.kind, mark.suggestion) for mark in feedback.mistakes],
    )


async def _answer(
    request: Request,
    given: Essays,
    default: str,
    results: Callable[[Adviser, Sequence[Prediction], Sequence[Head]], list[T]],
    score_type: str = "raw",
    is_quick: bool = True,
) -> Results[T]:
    name = default if given.model is None else given.model
    workspace = request.app.state.workspace
    size = sum(len(essay.text) + len(essay.prompt or "") + 500 for essay in given.essays)

    async def done(work: Callable[[], Any], is_quick: bool = True) -> Any:
        return work() if is_quick and size < _LITTLE else await run_in_threadpool(work)

    def answers() -> list[T]:
        ids = [str(at) if essay.id is None else essay.id for at, essay in enumerate(given.essays, 1)]
        flagged = finished(predictions, ids, adviser.scorer.model)
        heads = [
            (name, [flag.name for flag in one.flags], [flag.reason for flag in one.flags], reading_notes(one.document))
            for name, one in zip(ids, flagged, strict=True)
        ]
        return results(adviser, flagged, heads)

    adviser = workspace.models.loaded(name) or await run_in_threadpool(workspace.models.adviser, name)
    read = await done(
        lambda: ([document_of(essay.text) for essay in given.essays], _contexts(adviser.scorer, given.essays))
    )
    predictions = await request.app.state.batcher.predict(adviser.scorer, *read, score_type)
    return Results(results=await done(answers, is_quick), model=name, fingerprint=adviser.scorer.model.fingerprint)


def _contexts(scorer: ScorerPredictor, essays: Sequence[Essay]) -> list[Context]:
    """Checked here, so that one request's fault cannot fail the others of its batch."""
    scales = scorer.spec.scales
    cleaned = cache(lambda prompt: document_of(prompt).text)
    contexts = []
    for at, essay in enumerate(essays):
        prompt_id = "" if essay.prompt_id is None else str(essay.prompt_id).strip()
        contexts.append(Context(cleaned(essay.prompt or ""), prompt_id, prompt_id=prompt_id))
        if scorer.spec.uses_prompts and not contexts[-1].prompt:
            raise InputError(f"essays[{at}].prompt: this model was trained with prompts, and needs one.")
        if scales.column and not prompt_id:
            raise InputError(f"essays[{at}].prompt_id: this model has a scale for each of: {', '.join(scales.groups)}.")
    return contexts
