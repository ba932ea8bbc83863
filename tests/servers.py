"""The app in this process, and as a process of its own."""

import csv
import io
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

import httpx
import lxml.html
from conftest import ROOT, read_rows
from fastapi.testclient import TestClient

from nea_disco.app.server import application
from nea_disco.app.workspace import Workspace

CLASS = ROOT / "tests/cases/class.csv"
ESSAYS = {row["essay_id"][-1]: row["text"] for row in read_rows(CLASS)}
PROMPT = read_rows(CLASS)[0]["prompt"]


@contextmanager
def client_of(folder, model=None, token=None):
    with (
        closing(Workspace(folder, model)) as workspace,
        TestClient(application(workspace, token), "http://127.0.0.1:8000") as client,
    ):
        yield client


@contextmanager
def served(folder, program=(sys.executable, "-m", "nea_disco"), flags=()):
    """It is killed at the end, as by a power cut."""
    command = [*program, "serve", "--port", "0", "--no-browser", "--workspace", folder, *flags]
    with (
        (log := folder.with_suffix(".log")).open("a") as errors,
        subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            url = process.stdout.readline().split()[-1]
            with httpx.Client(base_url=url, follow_redirects=True, timeout=120, trust_env=False) as client:
                yield SimpleNamespace(url=url, client=client, process=process, log=log)
        finally:
            process.kill()


def assignment(client, model="argument", name="Phones"):
    return client.post("/assignments", data={"name": name, "prompt": PROMPT, "model": model}).url.path


def upload(client, to, files):
    """Gives the page of what was understood."""
    return client.post(f"{to}/uploads", files=[("files", (name, content)) for name, content in files.items()])


def added(client, to, files):
    return client.post(str(upload(client, to, files).url))


def form_of(answer, name):
    """The fields of the form with this id, as a browser would send them."""
    fields = {}
    for field, value in lxml.html.fromstring(answer.text).get_element_by_id(name).form_values():
        fields.setdefault(field, []).append(value)
    return fields


def said(answer):
    return " ".join(lxml.html.fromstring(answer.text).xpath("//main")[0].text_content().split())


def gradebook(client, path):
    return {
        row["Student"]: row
        for row in csv.DictReader(io.StringIO(client.get(f"{path}/gradebook.csv").content.decode("utf-8-sig")))
    }


def until(condition, seconds=600):
    for _ in range(10 * seconds):
        if condition():
            return
        time.sleep(0.1)
    raise TimeoutError
