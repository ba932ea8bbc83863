"""One visit to every route of the app, which runs in this process. It prints the cost of each as JSON."""

import argparse
import csv
import json
import resource
import secrets
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fastapi.testclient import TestClient

from benchmarks.commands import Cost, peak_megabytes
from nea_disco.app.server import application
from nea_disco.app.store.records import Corrections
from nea_disco.app.workspace import Workspace
from nea_disco.cli.process import tune_process

NOT_VISITED = {"POST /large-scorers": "It starts a download."}
_PROMPT = "Should students be able to learn from home?"
_POLL_SECONDS = 0.05


class Visitor:
    """Keeps the cost of each route's last request. The memory is the server's peak until then."""

    def __init__(self, client: TestClient, clock: Callable[[], float]) -> None:
        self.costs: dict[str, Cost] = {}
        self._client = client
        self._clock = clock

    def __call__(self, route: str, address: str = "", *, awaits: str = "", **request: Any) -> str:
        """The `address` is the route's own, unless it has a parameter. Gives the one that the answer leads to.

        Work that goes on after the answer counts too, if it `awaits` the address that tells of its progress.
        """
        method, path = route.split()
        start = self._clock()
        answer = self._client.request(method, address or path, **request)
        if answer.is_error:
            raise RuntimeError(f"{route} gave {answer.status_code}: {answer.text[-500:]}")
        while awaits and self._client.get(awaits).json()["is_running"]:
            time.sleep(_POLL_SECONDS)
        self.costs[route] = Cost(self._clock() - start, peak_megabytes(resource.getrusage(resource.RUSAGE_SELF)))
        return str(answer.headers.get("location", ""))


def visit_service(visit: Visitor, texts: list[str]) -> None:
    visit("GET /health")
    visit("GET /v1/models")
    for route in ("POST /v1/score", "POST /v1/tag", "POST /v1/feedback"):
        # The first request loads the models.
        for some in (texts[:1], texts):
            visit(route, json={"essays": [{"text": text, "prompt": _PROMPT} for text in some]})


def visit_small_pages(visit: Visitor, text: str, token: str) -> None:
    for path in ("/", "/large-scorers", "/large-scorers/progress", "/try", "/sign-in"):
        visit(f"GET {path}")
    visit("POST /sign-in", data={"token": token})
    visit("POST /sign-out")
    visit("GET /try/{key}", visit("POST /try", data={"essay": text, "prompt": _PROMPT, "model": "argument"}))
    visit("POST /sample", awaits="/assignments/2/progress")


def add_class(visit: Visitor, texts: list[str]) -> None:
    """As the first assignment."""
    visit("POST /assignments", data={"name": "Class", "prompt": _PROMPT, "model": "argument"})
    files = [("files", (f"{_name(number)}.txt", text)) for number, text in enumerate(texts)]
    preview = visit("POST /assignments/{number}/uploads", "/assignments/1/uploads", files=files)
    visit("GET /assignments/{number}/uploads/{token}", preview)
    visit("POST /assignments/{number}/uploads/{token}", preview, awaits="/assignments/1/progress")


def _name(number: int) -> str:
    """Made up, and unlike every other."""
    letters = "".join("bcdfgklmnp"[int(digit)] + "aeiou"[int(digit) % 5] for digit in f"{number:04}")
    return f"{letters.title()} {letters[::-1].title()}"


def visit_class(visit: Visitor, students: int) -> None:
    def on_assignment(method: str, path: str, **request: Any) -> None:
        visit(f"{method} /assignments/{{number}}{path}", f"/assignments/1{path}", **request)

    def on_essay(method: str, path: str, number: int = 1, **request: Any) -> None:
        visit(f"{method} /essays/{{number}}{path}", f"/essays/{number}{path}", **request)

    for path in ("", "/progress", "/settings", "/overview.html", "/pages.zip"):
        on_assignment("GET", path)
    visit("GET /assignments/{number}/gradebook.{suffix}", "/assignments/1/gradebook.xlsx")
    on_assignment("POST", "/settings")
    on_assignment("POST", "/edit", data={"name": "Renamed"}, awaits="/assignments/1/progress")
    on_assignment("POST", "/score", data={"all": "1"}, awaits="/assignments/1/progress")
    for path in ("/cancel", "/dismiss"):
        on_assignment("POST", path)
    on_essay("GET", "")
    for path in ("/hold", "/release", "/latest"):
        on_essay("POST", path)
    on_essay("GET", "/page.html")
    on_essay("POST", "", data={"score-0": "3"})
    on_essay("POST", "/rename", data={"name": "Renamed"})
    on_essay("POST", "/move", students, data={"name": "Moved"})
    on_essay("POST", "/merge", students, data={"student": "1"})
    on_essay("POST", "/delete", students)


def visit_training(visit: Visitor, workspace: Workspace, sheet: Path, students: int) -> None:
    """The training itself runs in another process, and is that of `train-scorer`. It is not waited for."""
    for number in range(1, students + 1):
        workspace.students.correct(number, Corrections({"holistic": 1 + number % 6}, "", []))
    visit("GET /scorers")
    visit("GET /scorers/corrections", params={"assignment": 1})
    uploaded = visit("POST /scorers/uploads", files={"files": (sheet.name, sheet.read_bytes())})
    visit("GET /scorers/uploads/{token}", uploaded, params={"score": 3})
    from_sheet = visit("POST /scorers/uploads/{token}", uploaded, params={"score": 3})
    from_corrections = visit("POST /scorers", data={"assignment": "1"})
    for scorer in (from_corrections, from_sheet):
        visit("GET /scorers/{number}", scorer)
        visit("GET /scorers/{number}/progress", f"{scorer}/progress")
        visit("POST /scorers/{number}/rename", f"{scorer}/rename", data={"name": "Renamed"})
        visit("POST /scorers/{number}/delete", f"{scorer}/delete")


def visit_all(essays: Path, folder: Path, clock: Callable[[], float]) -> dict[str, Cost]:
    """`essays` is a CSV file whose columns are an id, `text` and a score. It is one class, and one request's batch."""
    with essays.open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    token = secrets.token_hex()
    settings: dict[str, Any] = {"headers": {"Authorization": f"Bearer {token}"}, "follow_redirects": False}
    with closing(Workspace(folder)) as workspace, TestClient(application(workspace, token), **settings) as client:
        visit = Visitor(client, clock)
        visit_service(visit, texts)
        add_class(visit, texts)
        visit_small_pages(visit, texts[0], token)
        visit_training(visit, workspace, essays, len(texts))
        visit_class(visit, len(texts))
        visit("POST /assignments/{number}/delete", "/assignments/1/delete")
    return visit.costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("essays", type=Path)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--cpu", action="store_true")
    args = parser.parse_args()
    tune_process(only_predicts=True)
    costs = visit_all(args.essays, args.workspace, time.process_time if args.cpu else time.perf_counter)
    print(json.dumps({route: asdict(own) for route, own in costs.items()}))


if __name__ == "__main__":
    main()
