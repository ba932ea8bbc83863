"""The web app's routes, its workspace, and what a crash leaves of it."""

import csv
import io
import json
import logging
import shutil
import socket
import sqlite3
import zipfile
from contextlib import closing

import lxml.html
import numpy as np
import openpyxl
import pandas as pd
import pytest
from conftest import ROOT, TRAIN, read_rows, succeed
from pages import MARKUP
from servers import CLASS, ESSAYS, PROMPT, added, assignment, client_of, gradebook, said, served, until, upload

from nea_disco import OutputError, Scorer
from nea_disco.app.store.migrations import MIGRATIONS
from nea_disco.app.training.outcome import outcome_of

CASES = ROOT / "tests/cases"


@pytest.fixture
def client(tmp_path):
    with client_of(tmp_path / "workspace") as started:
        yield started


def holds(folder, text):
    return any(text.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_files_are_shown_before_they_are_scored_and_none_is_lost(client, caplog):
    files = {
        "../Ann.txt": ESSAYS["A"],
        "b/Ann.txt": ESSAYS["B"],
        "Scan.pdf": b"%PDF-1.4 cut",
        "notes.png": b"\x89PNG\0\0\0\0\0\0",
        ".DS_Store": b"\0",
    }
    files |= {
        "all.zip": (CASES / "moodle_submissions.zip").read_bytes(),
        "Top.txt": (CASES / "heading.txt").read_bytes(),
    }
    with caplog.at_level(logging.DEBUG, "nea_disco"):
        shown = upload(client, path := assignment(client), files)
        assert gradebook(client, path) == {}
        assert all(
            text in said(shown) for text in ("notes.png: this is not text", "Scan.pdf", "the heading", "these 8 essays")
        )
        assert ("uploads/" in said(shown), "--" in said(shown)) == (False, False)
        assert "8 new essays were added" in said(client.post(str(shown.url)))
    rows = gradebook(client, path)
    assert (list(rows)[:3], rows["Scan"]["Flags"], rows["Scan"]["Overall"]) == (
        ["Ann", "Ann (2)", "Scan"],
        "unreadable",
        "",
    )
    assert (
        float(rows["Ann"]["Overall"])
        == Scorer.load("argument").score([ESSAYS["A"]], score_type="scaled-rounded")["holistic"][0]
    )
    assert "notes.png: this is not text" in said(client.get(path))
    assert [record for record in caplog.records if record.name == "nea_disco"] == []


def test_a_spreadsheets_columns_can_be_chosen(client):
    table = io.StringIO()
    csv.writer(table).writerows(
        [["Who", "Q1", "Q2"], ["Ann", ESSAYS["A"], ESSAYS["B"]], ["Bo", ESSAYS["C"], ESSAYS["D"]]]
    )
    shown = upload(client, path := assignment(client), {"form.csv": table.getvalue()})
    assert ("which column holds the essays" in said(shown), "Score these" in said(shown)) == (True, False)
    assert "I think students should be allowed" in said(client.get(shown.url, params={"text": 3, "student": 1}))
    client.post(shown.url, params={"text": 3, "student": 1}, data={"name-1": " Bo  B "})
    assert list(gradebook(client, path)) == ["Ann", "Bo B"]


def test_late_essays_second_drafts_and_repeats(client):
    added(client, path := assignment(client), {"Ann.txt": ESSAYS["B"], "Bo.txt": ESSAYS["C"]})
    client.post("/essays/1", data={"score-0": "1", "comment": "On the first."})
    later = {
        "Ann.txt": f"{ESSAYS['B']}\n\nIn conclusion, we should keep them.",
        "Bo.txt": ESSAYS["C"],
        "Cy.txt": ESSAYS["C"],
    }
    assert "2 new essays" in said(added(client, path, later))
    found = [(name, row["Draft"], row["Flags"], row["Comment"]) for name, row in gradebook(client, path).items()]
    assert found == [("Ann", "2", "", ""), ("Bo", "1", "duplicate", ""), ("Cy", "1", "duplicate", "")]
    assert ("Words added: 6" in said(client.get("/essays/3")), "On the first." in said(client.get("/essays/1"))) == (
        True,
        True,
    )
    client.post("/essays/3/delete")
    assert gradebook(client, path)["Ann"]["Overall"] == "1.0"


def test_corrections_reach_the_downloads_as_text(client):
    table = io.StringIO()
    csv.writer(table).writerows([["name", "text"], ["=1+1", ESSAYS["D"]], [MARKUP, f"{ESSAYS['C']} {MARKUP} Yes."]])
    added(client, path := assignment(client, name='a"\r\nb/\u00e9'), {"class.csv": table.getvalue()})
    client.post(
        "/essays/1", data={"score-0": "5", "comment": f"@Good\r\n{MARKUP}", "hide": ["stray-paragraph", "other"]}
    )
    for bad in ("7", "2.5", "nan", "good"):
        assert "from 1 to 6" in said(client.post("/essays/1", data={"score-0": bad}))
    answer = client.get(f"{path}/gradebook.xlsx")
    assert answer.headers["content-disposition"] == "attachment; filename*=UTF-8''a-b-%C3%A9-gradebook.xlsx"
    row = list(openpyxl.load_workbook(io.BytesIO(answer.content)).active.rows)[1]
    assert ([cell.value for cell in row[:3]], row[0].data_type, row[-1].value) == (
        ["=1+1", 1, 5],
        "s",
        f"@Good\n{MARKUP}",
    )
    assert "'=1+1" in gradebook(client, path)
    with zipfile.ZipFile(io.BytesIO(client.get(f"{path}/pages.zip").content)) as archive:
        page = lxml.html.fromstring(archive.read("students/1-1.html"))
        assert all(name.count("/") <= 1 for name in archive.namelist())
    text = page.xpath("//main")[0].text_content()
    assert ("Your teacher gave this score" in text, MARKUP in text, "paragraph belongs" in text) == (True, True, False)
    assert page.xpath("//script|//img") == []


def test_what_is_deleted_is_gone_from_the_disk(client):
    folder, path = client.app.state.workspace.folder, assignment(client)
    added(client, path, {"Ann.txt": ESSAYS["D"]})
    client.post("/essays/1", data={"comment": "A private remark"})
    upload(client, path, {"Bo.txt": ESSAYS["F"]})
    client.post(str(upload(client, path, {"Cy.txt": ESSAYS["G"]}).url), data={"cancel": ""})
    traces = "pancakes", "private remark", "camping", "stopwatch"
    assert [holds(folder, text) for text in traces] == [True, True, True, False]
    client.post(f"{path}/delete")
    assert not any(holds(folder, text) for text in traces)
    for gone in (
        path,
        "/essays/1",
        "/essays/1/page.html",
        "/scorers/1",
        f"/essays/{10**30}",
        f"{path}/uploads/x",
        "/other",
    ):
        assert (client.get(gone).status_code, "did not work" in said(client.get(gone))) == (404, True)


def test_trying_an_essay_stores_nothing(client):
    typed = {
        "essay": ESSAYS["D"],
        "before": ESSAYS["D"].replace("pancakes", "waffles"),
        "prompt": PROMPT,
        "model": "language",
    }
    assert all(
        text in said(client.post("/try", data=typed)) for text in ("Words added: 1", "Grammar", "paragraph belongs")
    )
    assert not holds(client.app.state.workspace.folder, "pancakes")


def test_too_few_essays_are_refused_in_plain_words(client):
    client.post("/sample")
    client.post("/essays/1", data={"score-0": "5"})
    assert "too few essays: 1 have your score for Overall" in said(client.post("/scorers", data={"assignment": "1"}))
    shown = upload(client, "/scorers", {"marks.csv": TRAIN.read_text().replace(",4,4\n", ",40,4\n")})
    assert "must hold numbers, or from 2 to 20 different grades" in said(client.get(shown.url, params={"score": 1}))
    no_column = said(client.get(shown.url, params={"score": 99}))
    assert "marks.csv" in no_column
    assert "uploads" not in no_column
    assert client.app.state.workspace.scorers.all() == []


@pytest.mark.parametrize(("essays", "noise", "verdict"), [(400, 0.3, "good"), (400, 3, "poor"), (35, 1, "unsure")])
def test_the_verdict_for_a_teacher_is_the_reports(tmp_path, essays, noise, verdict):
    rng = np.random.default_rng(0)
    human = rng.integers(1, 6, essays)
    pd.DataFrame({"h": human, "m": human + rng.normal(0, noise, essays)}).to_csv(
        table := tmp_path / "a.csv", index=False
    )
    succeed("evaluate", table, "--human", "h", "--machine", "m", "--scale", "1:5:1", "--out", tmp_path / "out")
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    metrics["traits"]["h"] = {"nea-disco": metrics["traits"]["h"]["the machine"], "mean": {"mse": 4}}
    (found,) = outcome_of(metrics)["traits"]
    assert (found["verdict"], found["essays"], found["miss_of_mean"]) == (verdict, essays, 2)


def test_a_training_can_be_cancelled(client):
    shown = upload(client, "/scorers", {"marks.csv": TRAIN.read_bytes()})
    assert "Cancel the training" in said(client.post(shown.url, params={"score": [4, 5]}, data={"name": "Mine"}))
    workspace = client.app.state.workspace
    process = workspace.trainings._running[1]
    client.post("/scorers/1/delete")
    assert (process.returncode, workspace.scorers.all(), holds(workspace.folder, "car park")) == (-9, [], False)


def test_a_kill_loses_nothing_that_was_confirmed_and_training_goes_on(tmp_path):
    folder, rows = tmp_path / "workspace", read_rows(TRAIN)
    with served(folder) as first:
        added(client := first.client, path := assignment(client, "language"), {"class.csv": TRAIN.read_bytes()})
        for number, row in enumerate(rows, 1):
            client.post(f"/essays/{number}", data={"score-0": row["cohesion"]})
        before = gradebook(client, path)
        client.post("/scorers", data={"assignment": "1", "name": "Mine"})
        until(lambda: "round 2" in client.get("/scorers/1/progress").text)
        upload(client, path, {"class.csv": CLASS.read_bytes()})
        with socket.create_connection((client.base_url.host, client.base_url.port)) as half_sent:
            headers = "Host: localhost\r\nContent-Type: multipart/form-data; boundary=b\r\nContent-Length: 999"
            half_sent.sendall(f"POST {path}/uploads HTTP/1.1\r\n{headers}\r\n\r\n--b\r\n".encode())
            first.process.kill()
    with served(folder) as second:
        client = second.client
        assert (gradebook(client, path), holds(folder, "pancakes")) == (before, False)
        until(lambda: client.get("/scorers/1/progress").json()["state"] != "training")
        assert "Of 32 essays, it gave exactly your score" in said(client.get("/scorers/1"))
        added(client, own := assignment(client, "scorer-1", "With mine"), {"Ann.txt": ESSAYS["A"]})
        (result,) = client.post(
            "/v1/score", json={"essays": [{"text": ESSAYS["A"]}], "model": "scorer-1", "score_type": "rounded"}
        ).json()["results"]
        assert float(gradebook(client, own)["Ann"]["Linking ideas"]) == result["scores"]["Linking ideas"]
    assert [path.name for path in (folder / "scorers").iterdir()] == ["scorer-1.h5"]
    assert second.log.read_text() == ""


def test_a_workspace_serves_one_server_and_no_earlier_release(tmp_path):
    with client_of(tmp_path), pytest.raises(OutputError, match="already"), client_of(tmp_path):
        pass
    with closing(sqlite3.connect(tmp_path / "workspace.sqlite")) as connection:
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    with pytest.raises(OutputError, match="newer release"), client_of(tmp_path):
        pass


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_workspace_of_each_schema_opens_whole(tmp_path, version):
    shutil.copy(ROOT / f"tests/released/workspace-{version}.sqlite", tmp_path / "workspace.sqlite")
    with client_of(tmp_path) as client:
        row = gradebook(client, "/assignments/1")["Ann"]
        assert (row["Draft"], row["Overall"], row["Comment"]) == ("2", "5.0", "Well done.")
        assert all(
            text in said(client.get("/essays/2")) for text in (PROMPT, "Words added", "pancakes", "Show the other side")
        )
        assert "paragraph belongs" not in client.get("/essays/2/page.html").text
