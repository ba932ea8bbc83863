"""Whose essay is whose over several rounds, and that the teacher's work survives the usual slips."""

import io
import random
import zipfile
from concurrent.futures import ThreadPoolExecutor

import docx
import pandas as pd
import pytest
from conftest import ROOT, TRAIN, read_rows
from servers import ESSAYS, PROMPT, added, assignment, client_of, form_of, gradebook, said, upload

from nea_disco.app.intake.hand_ins import writer_of_file

TEXTS = [row["text"] for row in read_rows(TRAIN)]
ENDING = "\n\nIn conclusion, we should keep them."


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with client_of(tmp_path_factory.mktemp("workspace")) as started:
        yield started


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, one in files.items():
            archive.writestr(name, one)
    return {"class.zip": content.getvalue()}


def word(text):
    document = docx.Document()
    for paragraph in text.split("\n\n"):
        document.add_paragraph(paragraph)
    document.save(content := io.BytesIO())
    return content.getvalue()


def column(client, path, heading):
    return {name: row[heading] for name, row in gradebook(client, path).items()}


def records(client, path):
    return {one.name: one for one in client.app.state.workspace.students.of(int(path.split("/")[-1]))}


def page_of(client, path, name, draft=-1):
    return f"/essays/{records(client, path)[name].drafts[draft].id}"


@pytest.mark.parametrize(
    ("path", "name", "platform_id"),
    [
        ("Ann Lee_1234_assignsubmission_file_/Essay", "Ann Lee", "1234"),
        ("leeann_LATE_4512_99812_Ann Lee essay", "Ann Lee", "4512"),
        ("Phones_alee_attempt_2026-01-02-10-11-12_essay", "Alee", "alee"),
        ("Ann_Lee FINAL (1)", "Ann Lee", ""),
        ("Ann Lee - revised", "Ann Lee", ""),
        ("essay", "", ""),
    ],
)
def test_a_files_name_tells_its_writer(path, name, platform_id):
    assert writer_of_file(path) == (name, platform_id)


@pytest.mark.parametrize("seed", range(3))
def test_a_second_round_finds_its_students_however_the_files_are_renamed(client, seed):
    rng = random.Random(seed)
    names = ["Ann Lee", "Bo Ng", "Cy Orr", "Dee Park", "Eve Ruiz", "Fay Shah", "José Díaz"]
    slips = [str.lower, str.upper, "{} (1)".format, "{} FINAL".format, "{} - revised".format, lambda _: "essay"]
    slips.append(lambda name: name.replace(" ", "_"))
    rng.shuffle(slips)
    texts = dict(zip(names, rng.sample(TEXTS, len(names)), strict=True))
    first = zipped({f"{name}.txt": text for name, text in texts.items()})
    added(client, path := assignment(client), first)
    second = {f"{slip(name)}.txt": texts[name] + ENDING for slip, name in zip(slips, names, strict=True)}
    assert "7 new essays" in said(added(client, path, second))
    assert {name: [draft.feedback.text for draft in one.drafts] for name, one in records(client, path).items()} == {
        name: [text, text + ENDING] for name, text in texts.items()
    }
    client.post(page_of(client, path, "Bo Ng"), data={"score-0": "6"})
    before = gradebook(client, path)
    assert "1 new essay was added. 7 were here already." in said(added(client, path, first | {"Gil.txt": ESSAYS["A"]}))
    assert {name: row for name, row in gradebook(client, path).items() if name != "Gil"} == before


@pytest.mark.parametrize("name", ["Ann Lee.txt", "essay.txt"])
def test_unrelated_texts_are_joined_only_on_the_teachers_word(client, name):
    added(client, path := assignment(client), {name: ESSAYS["A"]})
    added(client, path, {name: ESSAYS["B"]})
    assert list(column(client, path, "Draft").values()) == ["1", "1"]
    student = next(iter(records(client, path).values()))
    shown = upload(client, path, {name: ESSAYS["C"], "Notes.txt": ESSAYS["D"]})
    answer = client.post(shown.url, data={"who-0": f"student-{student.id}", "who-1": "skip"})
    assert list(column(client, path, "Draft").values()) == ["2", "1"]
    assert "Notes.txt: you skipped it" in said(answer)


def test_platforms_and_sheets_give_readable_names(client):
    long_name = "Maria Fernanda de los Angeles Rodriguez Villanueva y Santos de Almeida"
    moodle = {
        "Ann Lee_12_assignsubmission_file_/Essay.docx": word(ESSAYS["A"]),
        "Ann Lee_12_assignsubmission_file_/Essay.txt": ESSAYS["A"],
        "Ann Lee_13_assignsubmission_file_/Essay.txt": ESSAYS["B"],
    }
    sheet = pd.DataFrame({"First name": ["Bo"], "Last name": ["Ng"], "Essay": [ESSAYS["C"]]}).to_csv(index=False)
    added(client, path := assignment(client), zipped(moodle) | {"form.csv": sheet, f"{long_name}.txt": ESSAYS["D"]})
    assert list(gradebook(client, path)) == ["Ann Lee", "Ann Lee (2)", "Bo Ng", long_name]
    added(client, path, zipped({"Ann Lee_13_assignsubmission_file_/New.txt": ESSAYS["G"]}))
    assert column(client, path, "Draft")["Ann Lee (2)"] == "2"


@pytest.mark.parametrize("files", [{"Ann.txt": " "}, {"Ann.pdf": b"%PDF-1.4 cut"}])
def test_a_draft_that_cannot_be_read_leaves_the_graded_one_in_place(client, files):
    added(client, path := assignment(client), {"Ann.txt": ESSAYS["B"]})
    client.post(page_of(client, path, "Ann"), data={"score-0": "6", "comment": "Good."})
    assert "Draft 1 keeps its place" in said(added(client, path, files))
    row = gradebook(client, path)["Ann"]
    assert (row["Draft"], row["Overall"], row["Comment"], row["Flags"][:8]) == ("1", "6.0", "Good.", "draft 2:")
    added(client, path, {"Ann.txt": ESSAYS["B"] + ENDING})
    assert all(text in said(client.get(page_of(client, path, "Ann"))) for text in ("Words added: 6", "from 6 to"))


def test_edits_merges_and_moves_keep_every_correction(client):
    path = client.post("/assignments", data={"name": "Phnoes", "model": "argument"}).url.path
    added(client, path, {"Ann.txt": ESSAYS["B"], "Nan.txt": ESSAYS["C"], "Fay.txt": ESSAYS["F"]})
    pages = {name: page_of(client, path, name) for name in ("Ann", "Nan", "Fay")}
    for name, link in pages.items():
        client.post(link, data={"score-0": "2", "comment": f"For {name}."})
    assert "Phones" in said(client.post(f"{path}/edit", data={"name": "Phones", "prompt": PROMPT}))
    assert column(client, path, "Flags")["Fay"] == "off-topic"
    assert "scores that you gave for Overall" in said(client.post(f"{path}/edit", data={"model": "language"}))
    assert "merge the two" in said(client.post(f"{pages['Nan']}/rename", data={"name": "Ann"}))
    client.post(f"{pages['Nan']}/merge", data={"student": records(client, path)["Ann"].id})
    assert column(client, path, "Comment") == {"Ann": "For Nan.", "Fay": "For Fay."}
    client.post(f"{pages['Ann']}/latest")
    assert column(client, path, "Comment")["Ann"] == "For Ann."
    client.post(f"{pages['Nan']}/move", data={"name": "Nancy"})
    client.post(f"{pages['Fay']}/rename", data={"name": "Faye"})
    assert column(client, path, "Comment") == {"Ann": "For Ann.", "Faye": "For Fay.", "Nancy": "For Nan."}
    assert set(column(client, path, "Overall").values()) == {"2.0"}


def test_what_was_hidden_or_dismissed_stays_hidden_in_the_next_draft(client):
    added(client, path := assignment(client), {"Dee.txt": ESSAYS["D"], "Fay.txt": ESSAYS["F"]})
    client.post(page_of(client, path, "Dee"), data={"hide": "stray-paragraph"})
    client.post(page_of(client, path, "Fay"), data={"hide": "flag:off-topic"})
    added(client, path, {"Dee.txt": f"{ESSAYS['D']} That is all.", "Fay.txt": f"{ESSAYS['F']} That is all."})
    for name, hidden in (("Dee", "stray-paragraph"), ("Fay", "flag:off-topic")):
        assert form_of(client.get(page_of(client, path, name)), "corrections")["hide"] == [hidden]
    assert "paragraph belongs" not in client.get(f"{page_of(client, path, 'Dee')}/page.html").text
    assert "off-topic" not in column(client, path, "Flags")["Fay"]


def test_a_stale_or_wrong_form_comes_back_with_what_was_typed(client):
    added(client, path := assignment(client), {"Ann.txt": ESSAYS["B"]})
    form = form_of(client.get(link := page_of(client, path, "Ann")), "corrections")
    assert [client.post(link, data=form | {"comment": "First tab."}).status_code for _ in range(2)] == [200, 200]
    for typed, status in (({"score-0": "9"}, 422), ({}, 409)):
        answer = client.post(link, data=form | {"comment": "Second tab."} | typed)
        assert (answer.status_code, form_of(answer, "corrections")["comment"]) == (status, ["Second tab."])
        assert column(client, path, "Comment") == {"Ann": "First tab."}
    client.post(link, data=form_of(answer, "corrections"))
    assert column(client, path, "Comment") == {"Ann": "Second tab."}


def test_a_button_pressed_twice_acts_once_and_says_what_it_did(client):
    shown = upload(client, path := assignment(client), {"class.csv": TRAIN.read_bytes()})
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(client.post, [shown.url] * 2))
    assert ["32 new essays" in said(answer) for answer in answers] == [True, True]
    assert set(column(client, path, "Draft").values()) == {"1"}
    form = {"name": "Twice", "model": "argument", "once": "a"}
    assert len({client.post("/assignments", data=form).url for _ in range(2)}) == 1


def test_two_previews_of_the_same_file_add_it_once(client):
    path = assignment(client)
    for shown in [upload(client, path, {"Ann.txt": ESSAYS["A"]}) for _ in range(2)]:
        client.post(shown.url, data=form_of(shown, "confirm"))
    assert column(client, path, "Draft") == {"Ann": "1"}


def test_two_versions_of_a_scorer_are_not_compared_until_all_is_scored_again(tmp_path):
    (tmp_path / "workspace.sqlite").write_bytes((ROOT / "tests/released/workspace-1.sqlite").read_bytes())
    path = "/assignments/1"
    with client_of(tmp_path) as client:
        text = records(client, path)["Ann"].drafts[-1].feedback.text
        assert "earlier version of the scorer" in said(added(client, path, {"Ann.txt": text + ENDING}))
        changes = said(client.get(page_of(client, path, "Ann")))
        assert ("not compared" in changes, "Overall: from 5" in changes, "Argument: " in changes) == (True, True, False)
        assert "earlier version" not in said(client.post(f"{path}/score", data={"all": ""}))
        assert "Argument: " in said(client.get(page_of(client, path, "Ann")))
        assert "Well done." in said(client.get("/essays/2"))
