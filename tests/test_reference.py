"""The public names' docstrings are whole, their examples run, and the manual agrees with them."""

import inspect
import re
import shutil

import pytest
from conftest import ROOT, TRAIN

from docs import reference
from nea_disco import Scorer

NAMES = {name: value for _, name, value in reference.public_names() if not name.endswith("Error")}


def programs_in(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_the_page_is_what_the_docstrings_give():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "run: make reference"


@pytest.mark.parametrize("name", NAMES)
def test_each_name_has_its_arguments_its_result_and_an_example_that_runs(name, tmp_path, monkeypatch):
    value = NAMES[name]
    for one in (value, *dict(reference.members(value)).values()):
        assert list(reference.arguments(one)) == [parameter.name for parameter in reference.parameters(one)]
        if inspect.isroutine(one) and inspect.signature(one).return_annotation is not None:
            assert "Returns" in reference.sections(one)
    assert name in reference.example(value)
    monkeypatch.chdir(tmp_path)
    shutil.copy(TRAIN, "essays.csv")
    exec(programs_in(reference.PAGE)[0] + reference.example(value), {})


def test_the_scikit_learn_program_in_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (program,) = programs_in(ROOT / "docs/training.md")
    exec(program, {})
    assert len(Scorer.load("scorer.h5").traits) == 1
