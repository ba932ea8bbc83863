"""The work of training a teacher's scorer, which a process of its own does in the training's folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from nea_disco.config import OUR_SYSTEM, ReportConfig
from nea_disco.experiments.settings import ScorerSettings
from nea_disco.io.essays import Layout
from nea_disco.io.labels.ratings import Trait
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.labels.scales import Scale

FOLDS = 5
ESSAYS = "essays.jsonl"
RUN = "run"
WRITER = "writer_id"
PROMPT = "prompt_id"


@dataclass(frozen=True)
class TrainingJob:
    """What is known of the examples in `ESSAYS`. The workspace stores these fields, so none may be renamed.

    `scales` has one for each trait or for all, or none if they are to be inferred. `left_out` says why any
    criteria are not among the `traits`.
    """

    traits: tuple[str, ...]
    scales: tuple[Scale, ...] = ()
    has_writers: bool = False
    has_prompts: bool = False
    left_out: tuple[str, ...] = ()


@dataclass(frozen=True)
class Message:
    """From the process to the app: the round that has begun, from 1, or why the training has failed."""

    round: int = 0
    error: str = ""


def train(job: TrainingJob, on_round: Callable[[int], None]) -> None:
    """Cross-validate, and then learn from all the essays, which is the last round. The results go into `RUN`."""
    from nea_disco.experiments.crossval import CrossvalJob, crossval
    from nea_disco.experiments.run import Run

    layout = Layout(
        text_column="text",
        id_column="none",
        prompt_column=PROMPT if job.has_prompts else "none",
        writer_column=WRITER if job.has_writers else "none",
        wanted=job.traits,
    )
    rubric = Rubric([Trait(name) for name in job.traits], job.scales, scale_by="none")
    system = ScorerSettings().system()
    # The verdict is on the scores that a teacher will see as grades.
    report = ReportConfig(score_type="scaled")
    with Run(Path(RUN)) as run:
        crossval_job = CrossvalJob(ESSAYS, rubric, layout, folds=FOLDS, fit_all=True, report=report)
        crossval(crossval_job, {OUR_SYSTEM: {"": system}}, run, on_round=on_round)
