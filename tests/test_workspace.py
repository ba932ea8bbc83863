"""A workspace stays private, survives its migrations, and stays usable when a part of it is damaged."""

import json
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest
from conftest import ROOT, needs_posix, read_rows
from servers import ESSAYS, added, assignment, client_of, gradebook, said, until, upload

from nea_disco import OutputError
from nea_disco.app.store import migrations
from nea_disco.app.training.queue import Trainings
from nea_disco.model_file.reading import read_model

RELEASED = ROOT / "tests/released"
REBUILD = """
    PRAGMA foreign_keys = ON;
    CREATE TABLE rebuilt (id INTEGER PRIMARY KEY, name, prompt, model, created, revision, kept_traits, settings);
    INSERT INTO rebuilt SELECT * FROM assignments;
    DROP TABLE assignments;
    ALTER TABLE rebuilt RENAME TO assignments;
"""


def sql(folder, query, *values):
    with closing(sqlite3.connect(folder / "workspace.sqlite")) as connection, connection:
        return connection.execute(query, values).fetchall()


@pytest.fixture
def released(tmp_path):
    """Release 8735e8e wrote it, with advice on Dee's disclosure and a grade for Tim's three words."""
    shutil.copy(RELEASED / "workspace-1-flagged.sqlite", tmp_path / "workspace.sqlite")
    return tmp_path


def test_essays_of_an_earlier_release_are_screened_and_held(released):
    with client_of(released) as client:
        assert "killing myself" in said(client.get("/assignments/1"))
        assert [client.get(f"/essays/{at}/page.html").status_code for at in (1, 2, 4)] == [200, 409, 409]
        rows = gradebook(client, "/assignments/1")
        assert (rows["Dee"]["Needs"], rows["Tim"]["Overall (computer)"]) == ("", "")
        assert (rows["Tim"]["Overall"], rows["Tim"]["Comment"]) == ("1.0", "See me.")
    assert [path.name for path in released.glob("workspace*")] == ["workspace.sqlite"]


def test_rebuilding_a_table_deletes_no_essay(released, monkeypatch):
    monkeypatch.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, REBUILD))
    with client_of(released) as client:
        assert len(gradebook(client, "/assignments/1")) == 4
        client.post("/assignments/1/delete")
    assert sql(released, "SELECT count(*) FROM essays") == [(0,)]


@pytest.mark.parametrize(
    "script", ["DELETE FROM essays WHERE id = 2;", "UPDATE essays SET student = 9;", "DROP TABLE essays; oops;"]
)
def test_a_migration_that_loses_anything_changes_nothing_and_leaves_a_copy(released, monkeypatch, script):
    monkeypatch.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, script))
    before = sql(released, "SELECT * FROM essays")
    with pytest.raises(OutputError, match="could not be upgraded"):
        migrations.migrate(released / "workspace.sqlite")
    assert (sql(released, "SELECT * FROM essays"), sql(released, "PRAGMA user_version")) == (before, [(1,)])
    (released / "workspace.sqlite.before-upgrade").replace(released / "workspace.sqlite")
    assert sql(released, "SELECT * FROM essays") == before


@needs_posix
@pytest.mark.parametrize("has_other_files", [False, True])
def test_other_users_cannot_read_a_workspace_in_a_folder_that_was_there(released, has_other_files):
    released.chmod(0o755)
    if has_other_files:
        (released / "scorers").mkdir()
        (released / "scorers/scorer-final.h5").touch()
        (released / "notes.txt").touch()
    with client_of(released):
        modes = [
            stat.S_IMODE((released / name).stat().st_mode) for name in ("workspace.sqlite", "uploads", "scorers", "")
        ]
    assert modes == [0o600, 0o700, 0o700, 0o755 if has_other_files else 0o700]
    assert (released / "scorers/scorer-final.h5").exists() == has_other_files


@pytest.mark.parametrize("column", ["feedback", "signature", "overrides", "hidden", "comment"])
@pytest.mark.parametrize("value", ["'{'", "'[1]'", "CAST(x'ff00' AS TEXT)", "x'ff'", "7"])
def test_one_damaged_cell_spares_the_rest_of_the_class(released, column, value):
    sql(released, f"UPDATE essays SET {column} = {value} WHERE id = 3")
    with client_of(released) as client:
        for path in ("/assignments/1", "/assignments/1/pages.zip", "/assignments/1/gradebook.xlsx", "/scorers"):
            assert client.get(path).status_code == 200
        rows = gradebook(client, "/assignments/1")
        assert rows["Ann"]["Overall"]
        assert rows["Tim"]["Overall"] == ("" if column == "overrides" else "1.0")
        assert ("Delete the draft" in said(client.get("/essays/3"))) == (column not in ("signature", "comment"))


@pytest.mark.parametrize("state", ["ready", "training", "failed", "?"])
def test_a_damaged_scorer_spares_the_rest(released, state):
    sql(released, "INSERT INTO scorers VALUES (1, 'Mine', '{', ?, '{\"traits\": [{}]}')", state)
    with client_of(released) as client:
        assert all(client.get(path).status_code == 200 for path in ("/", "/scorers", "/v1/models"))
        assert "damaged" in said(client.get("/scorers/1"))
        assert client.post("/scorers/1/delete").status_code == 200


@pytest.mark.parametrize("is_missing", [False, True])
def test_a_class_outlives_its_scorer(tmp_path, is_missing):
    with client_of(tmp_path, ROOT / "tests/released/2/on-frozen-tagger.h5") as client:
        name = client.get("/v1/models").json()["models"][0]["name"]
        added(client, path := assignment(client, name), {"Ann.txt": ESSAYS["A"]})
        client.post("/essays/1", data={"score-0": "3"})
        before = gradebook(client, path)
    model = tmp_path / f"scorers/{name}.h5"
    model.unlink() if is_missing else model.write_bytes(model.read_bytes()[:5000])
    with client_of(tmp_path) as client:
        assert gradebook(client, path) == before
        assert "Restore it from a backup" in said(client.get(path))
        assert all(client.get(page).status_code == 200 for page in ("/", "/essays/1", f"{path}/pages.zip"))
        assert [one["name"] for one in client.get("/v1/models").json()["models"]] == ["argument", "language"]
        for refused in (
            added(client, path, {"Bo.txt": ESSAYS["B"]}),
            client.post("/v1/score", json={"essays": [], "model": name}),
        ):
            assert (refused.status_code, "Restore it from a backup" in refused.text) == (409, True)


def test_an_upload_that_fails_leaves_no_essay_behind(tmp_path, monkeypatch):
    def files():
        return [path for path in (tmp_path / "uploads").rglob("*") if path.is_file()]

    def full_disk(source, destination):
        destination.write(source.read())
        raise OSError(28, "No space left on device")

    with client_of(tmp_path) as client:
        path = assignment(client)
        assert "could not be read" in said(upload(client, path, {"essay.png": b"\x89PNG\0\0\0\0\0\0"}))
        assert "not a spreadsheet" in said(upload(client, "/scorers", {"Ann.txt": ESSAYS["A"]}))
        with monkeypatch.context() as patch:
            patch.setattr(shutil, "copyfileobj", full_disk)
            assert upload(client, path, {"Ann.txt": ESSAYS["A"]}).status_code == 507
        assert files() == []
        upload(client, path, {"Ann.txt": ESSAYS["A"]})
        assert files()
    assert files() == []


def test_training_on_corrections_knows_each_essays_student_and_question(tmp_path, monkeypatch):
    monkeypatch.setattr(Trainings, "_start_next", lambda self: None)
    rows = read_rows(ROOT / "nea_disco/sample/train.csv")
    with client_of(tmp_path) as client:
        path = assignment(client)
        added(client, path, {f"Kim {at}.txt": row["text"] for at, row in enumerate(rows[:16])})
        shown = upload(client, path, {f"{at}.txt": row["text"] for at, row in enumerate(rows[16:])})
        client.post(shown.url, data={f"who-{at}": f"student-{at + 1}" for at in range(16)})
        for number in range(1, 33):
            client.post(f"/essays/{number}", data={"score-0": str(1 + number % 5)})
        client.post("/scorers", data={"assignment": "1", "name": "Mine"})
    examples = map(json.loads, (tmp_path / "scorers/scorer-1/essays.jsonl").read_text().splitlines())
    assert [one["writer_id"] for one in examples] == [f"Kim {at // 2}" for at in range(32)]
    assert json.loads(sql(tmp_path, "SELECT job FROM scorers")[0][0])["has_writers"]


def test_a_training_that_an_earlier_release_left_unfinished_begins_again(released):
    flags = ["--score=Overall", "--text-column=text", "--id-column=none", "--scale-by=none", "--scale=0:10:0.5"]
    sql(released, "INSERT INTO scorers (name, flags) VALUES ('Mine', ?)", json.dumps(flags))
    work = released / "scorers/scorer-1"
    (work / "run/checkpoints").mkdir(parents=True)
    for name in ("checkpoints/unfinished", "checkpoints/a.state.json", "settings.json"):
        (work / "run" / name).touch()
    rows = read_rows(ROOT / "nea_disco/sample/train.csv")
    lines = (json.dumps({"text": row["text"], "Overall": float(row["cohesion"])}) for row in rows)
    (work / "essays.jsonl").write_text("\n".join(lines))
    with client_of(released) as client:
        until(lambda: client.get("/scorers/1/progress").json()["state"] != "training")
        assert "Of 32 essays" in said(client.get("/scorers/1"))
    assert read_model(work.with_suffix(".h5"), "scorer").spec.scales.described("Overall") == "0:10:0.5"
