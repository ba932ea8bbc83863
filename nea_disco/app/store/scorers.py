"""The records of a teacher's own scorers."""

import json
import sqlite3
from dataclasses import dataclass

from pydantic import TypeAdapter

from nea_disco.app.store.database import Database, parsed
from nea_disco.app.training.job import TrainingJob
from nea_disco.app.training.outcome import Outcome

_JOB = TypeAdapter(TrainingJob)
_OUTCOME = TypeAdapter(Outcome)
_DAMAGED: Outcome = {"error": "What was stored of this scorer is damaged. Delete it, and train it again."}


@dataclass(frozen=True)
class OwnScorer:
    """Its `state` is "training", "ready" or "failed". It has a `job` while it is in training.

    `left_out` says why any criteria are not among those that it learns.
    """

    id: int
    name: str
    job: TrainingJob | None
    state: str
    outcome: Outcome
    left_out: tuple[str, ...] = ()

    @property
    def model(self) -> str:
        """Its name in a request."""
        return f"scorer-{self.id}"

    @property
    def link(self) -> str:
        return f"/scorers/{self.id}"

    @property
    def caution(self) -> str:
        """What must be said wherever it is offered or used, unless it agrees with the teacher on every criterion."""
        verdicts = {one["trait"]: one["verdict"] for one in self.outcome.get("traits", [])}
        poor = [trait for trait, verdict in verdicts.items() if verdict == "poor"]
        if poor:
            return f"it does not agree with you well enough on {', '.join(poor)}"
        return "there were too few essays to tell whether it agrees with you" if "unsure" in verdicts.values() else ""


class Scorers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[OwnScorer]:
        return list(map(_own_scorer, self._database.rows("SELECT * FROM scorers ORDER BY id DESC")))

    def get(self, number: int) -> OwnScorer:
        return _own_scorer(self._database.one("scorer", "SELECT * FROM scorers WHERE id = ?", number))

    def named(self, model: str) -> OwnScorer | None:
        """By its name in a request."""
        return next((one for one in self.all() if one.model == model), None)

    def add(self, name: str, job: TrainingJob) -> int:
        query = "INSERT INTO scorers (name, job) VALUES (?, ?)"
        return self._database.insert(query, name, _JOB.dump_json(job).decode())

    def rename(self, number: int, name: str) -> None:
        self._database.update_one("scorer", "UPDATE scorers SET name = ? WHERE id = ?", name, number)

    def end_training(self, number: int, state: str, outcome: Outcome) -> None:
        query = "UPDATE scorers SET state = ?, outcome = ? WHERE id = ?"
        self._database.rows(query, state, json.dumps(outcome), number)

    def delete(self, number: int) -> None:
        self._database.rows("DELETE FROM scorers WHERE id = ?", number)


def _own_scorer(row: sqlite3.Row) -> OwnScorer:
    number, name, state = row["id"], row["name"], row["state"]
    job = parsed(_JOB, row["job"])
    outcome = parsed(_OUTCOME, row["outcome"])
    if state == "ready":
        # Its file scores as well as ever, even if its verdict is lost.
        return OwnScorer(number, name, None, state, outcome or {}, job.left_out if job else ())
    if state == "training" and job is not None:
        return OwnScorer(number, name, job, state, {}, job.left_out)
    return OwnScorer(number, name, None, "failed", outcome if outcome and "error" in outcome else _DAMAGED)
