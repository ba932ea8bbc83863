"""The README and the guides run from top to bottom, and print what they show."""

import gzip
import random
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from conftest import DATA, ROOT, TRAIN, column, needs_data, succeed
from servers import assignment, served, upload

import nea_disco

ASAP = "training_set_rel3.tsv"
APPEALED_ID = "1314"


class Reader:
    """Follows a page in the current folder. `shown` pairs each block of output with what was really printed."""

    def __init__(self, stack, monkeypatch, capsys):
        self.shown = []
        self.server = None
        self._stack = stack
        self._monkeypatch = monkeypatch
        self._capsys = capsys
        self._names = {}

    def follow(self, page):
        for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.S | re.M):
            block = block.replace("http://127.0.0.1:8000/", self.server.url) if self.server else block
            getattr(self, f"_{kind}")(block)

    def _python(self, block):
        self._capsys.readouterr()
        exec(block, self._names)
        self._printed = self._capsys.readouterr().out

    def _json(self, block):
        Path("request.json").write_text(block, "utf-8")

    def _text(self, block):
        self.shown.append((block, self._printed))

    def _sh(self, block):
        for line in block.replace("\\\n", "").splitlines():
            self._printed = self._run(shlex.split(line, comments=True))

    def _run(self, words):
        if script := re.fullmatch(r"bin/(\w+)\.py", words[0]):
            assert (ROOT / words[0]).is_file()
            words = ["nea-disco", script[1].replace("_", "-"), *words[1:]]
        match words:
            case ["make", target]:
                # These are what runs this test.
                assert f"\n{target}:" in (ROOT / "Makefile").read_text("utf-8")
            case ["uv", "tool", "install", "--python", "3.13", wheel]:
                # The slow tests in test_installed.py install it.
                assert wheel == f"nea_disco-{nea_disco.__version__}-py3-none-any.whl"
            case ["curl", *arguments]:
                return subprocess.check_output(["curl", "--fail", "--noproxy", "*", *arguments], encoding="utf-8")
            case ["nea-disco", "serve", *flags]:
                self.server = self._stack.enter_context(served(Path("workspace").resolve(), flags=flags))
            case ["nea-disco", "export", *arguments]:
                succeed("export", *arguments)
                self._monkeypatch.chdir(arguments[-1])
                self._monkeypatch.syspath_prepend(Path.cwd())
                self._stack.callback(sys.modules.pop, "essay_tokenizer", None)
            case ["nea-disco", *arguments]:
                return succeed(*arguments).out
            case _:
                raise AssertionError(f"This test does not know the command {words}.")
        return ""

    def lines_not_printed(self):
        assert self.shown
        return [
            line
            for block, printed in self.shown
            for line in block.splitlines()
            if without_figures(line) not in without_figures(printed)
        ]


def without_figures(output):
    """Training gives slightly other figures on another processor, and those move a table's columns."""
    return "".join(re.sub(r"-?\d+\.\d+", "0.0", output).split())


@pytest.fixture
def reader(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ExitStack() as stack:
        yield Reader(stack, monkeypatch, capsys)


def test_the_readme_runs(reader, tmp_path):
    shutil.copytree(TRAIN.parent, "nea_disco/sample")
    reader.follow("README.md")
    assert "Open a sample class" in reader.server.client.get("/").text
    assert nea_disco.Scorer.load(tmp_path / "runs/cohesion/scorer.h5").traits == ("cohesion",)
    assert Path("essay_tokenizer.py").is_file()


def test_the_keras_guide_prints_what_it_shows(reader):
    shutil.copy(TRAIN, "scored.csv")
    reader.follow("docs/keras.md")
    assert reader.lines_not_printed() == []


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_guide_for_platforms_prints_what_it_shows(reader):
    reader.follow("docs/platforms.md")
    assert reader.lines_not_printed() == []


def test_the_app_says_what_the_guide_for_teachers_quotes(reader):
    reader.follow("docs/teachers.md")
    client = reader.server.client
    pages = [client.get("/"), client.post("/sample")]
    pages += [client.get(link) for link in set(re.findall(r'href="(/essays/\d+)', pages[-1].text))]
    two_essays = {f"{name}.txt": text for name, text in zip("AB", column(TRAIN, "text"), strict=False)}
    pages.append(upload(client, assignment(client), two_essays))
    said = " ".join(page.text for page in pages).replace("&#39;", "'").replace("these 2 essays", "these essays")

    guide = " ".join((ROOT / "docs/teachers.md").read_text("utf-8").replace("\n>", "\n").split())
    labels = [bold for bold in re.findall(r"\*\*(.*?)\*\*", guide) if not bold.endswith(".")]
    quoted = re.search(r"What would someone say.*?right\.", guide)[0]
    assert len(labels) > 10
    assert [words for words in [*labels, quoted] if words not in said] == []


def test_the_guide_for_assessment_teams_runs_on_a_stand_in(reader):
    """Each essay is a random choice of the sample's sentences, and the raters prefer the long ones."""
    rng = random.Random(0)
    sentences = [sentence for text in column(TRAIN, "text") for sentence in re.split(r"(?<=\.)\s+", text)]
    rows = ["essay_id\tessay_set\tessay\trater1_domain1\trater2_domain1"]
    for number in range(160):
        score = rng.randint(1, 6)
        text = " ".join(" ".join(rng.sample(sentences, 2 * score + 1)).split()).replace('"', "")
        rows.append(f"{int(APPEALED_ID) + number}\t1\t{text}\t{score}\t{min(6, score + (rng.random() < 0.3))}")
    Path(ASAP).write_text("\n".join(rows), "utf-8")
    reader.follow("docs/assessment.md")
    assert APPEALED_ID in Path("appeal.html").read_text("utf-8")
    assert "The new scorer changes" in reader.shown[-1][1]


@needs_data
@pytest.mark.slow
def test_the_guide_for_assessment_teams_prints_what_it_shows(reader):
    Path(ASAP).write_bytes(gzip.decompress((DATA / f"asap/{ASAP}.gz").read_bytes()))
    reader.follow("docs/assessment.md")
    assert reader.lines_not_printed() == []
