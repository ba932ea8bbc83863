"""A computer that lacks TensorFlow, Keras, Numba or PyArrow, and what the app loads before it starts."""

import os
import runpy
import subprocess
import sys

import journeys
import pytest
from conftest import ROOT, TRAIN

from nea_disco.errors import MissingPackage, needed_for

# Python runs this as it starts, and so does the process in which the app trains.
_SITECUSTOMIZE = """
import sys, warnings
from importlib.machinery import PathFinder

class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in {hidden} else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = Finder
warnings.filterwarnings("error", category=EncodingWarning, module="nea_disco")
"""


@pytest.fixture
def without(tmp_path, monkeypatch):
    """The program, where these packages cannot be found. It also fails if it opens a text in the default encoding."""

    def program(*hidden):
        (tmp_path / "sitecustomize.py").write_text(_SITECUSTOMIZE.format(hidden=hidden))
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), str(ROOT)]))
        monkeypatch.setenv("PYTHONWARNDEFAULTENCODING", "1")
        return journeys.Program([sys.executable, "-m", "nea_disco"], tmp_path)

    return program


@pytest.mark.parametrize("journey", journeys.WITHOUT_TENSORFLOW)
def test_what_teachers_do_needs_none_of_them(without, journey):
    journey(without("tensorflow", "keras", "numba", "llvmlite", "pyarrow"))


@pytest.mark.parametrize(
    ("command", "hidden", "named"),
    [
        (["pretrain", TRAIN, "--out", "run"], ["tensorflow", "keras"], "TensorFlow"),
        (["score", TRAIN, "--precision", "int16"], ["tensorflow"], "TensorFlow"),
        (["score", "essays.parquet"], ["pyarrow"], "PyArrow"),
    ],
)
def test_a_command_that_needs_one_names_it(without, tmp_path, command, hidden, named):
    (tmp_path / "essays.parquet").write_bytes(b"PAR1\x15\x04\x15\x00PAR1")
    done = without(*hidden).run(*command)
    assert (done.returncode, f"needs {named}, which is not installed" in done.stderr) == (1, True), done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "run").exists()


def test_python_gets_an_import_error_that_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(ImportError, match="needs Numba"):
        runpy.run_path(ROOT / "nea_disco/models/kernels/__init__.py")


def test_any_other_missing_module_is_not_blamed_on_the_computer():
    with pytest.raises(ModuleNotFoundError) as caught, needed_for("This", "Do that."):
        import nea_disco.absent  # noqa: F401
    assert not isinstance(caught.value, MissingPackage)


def test_the_app_starts_without_the_libraries_of_training(tmp_path):
    program = f"""
import sys, uvicorn
from nea_disco.cli.main import main

uvicorn.Server.run = lambda *_: print(*sys.modules)
main(["serve", "--port", "0", "--no-browser", "--workspace", {str(tmp_path)!r}])
"""
    loaded = set(subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split())
    assert "onnxruntime" in loaded
    assert loaded & {"sklearn", "scipy", "pyarrow", "pandas", "matplotlib", "tensorflow", "numba"} == set()
