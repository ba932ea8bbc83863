"""The sample class, and the feedback on a text."""

from functools import cache

from conftest import ROOT, read_rows

from nea_disco.feedback.settings import DEFAULT_SETTINGS
from nea_disco.inference import load_adviser
from nea_disco.io.cells import document_of
from nea_disco.pretrained import ARGUMENT
from nea_disco.scoring.predictor import Context

_ROWS = read_rows(ROOT / "nea_disco/sample/class.csv")
SAMPLE = {row["essay_id"][-1]: row["text"] for row in _ROWS}
PROMPT = _ROWS[0]["prompt"]


@cache
def adviser():
    return load_adviser(ARGUMENT)


def advised(text, prompt=PROMPT, settings=DEFAULT_SETTINGS):
    return adviser().advise([document_of(text)], [Context(prompt)], settings)[0][0]


def step_of(feedback, kind):
    return next((step for step in feedback.all_steps if step.kind == kind), None)
