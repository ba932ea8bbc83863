"""The package as uv installs it, away from the checkout. These tests need a package index, and Git."""

import os
import subprocess
import sys
from itertools import product

import journeys
import pytest
from conftest import ROOT, TRAIN
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

pytestmark = pytest.mark.slow

REQUIREMENTS = ROOT / "requirements.txt"
# Set it to 3.13 for the teachers' very command, for which uv may have to download that Python.
TEACHERS_PYTHON = os.environ.get("TEACHERS_PYTHON", sys.executable)
NOT_EVERYWHERE = {"tensorflow", "keras", "numba", "pyarrow"}
# Each kind of computer, with the Pythons that it can use and the packages that it lacks.
PLATFORMS = {
    "x86_64-manylinux_2_28": ("3.11 3.12 3.13 3.14", set()),
    "aarch64-manylinux_2_28": ("3.11 3.12 3.13 3.14", set()),
    "x86_64-pc-windows-msvc": ("3.11 3.12 3.13 3.14", set()),
    "aarch64-pc-windows-msvc": ("3.12 3.13 3.14", {"tensorflow", "keras", "pyarrow"}),
    "x86_64-apple-darwin": ("3.11 3.12 3.13", {"tensorflow", "keras", "numba"}),
    "aarch64-apple-darwin": ("3.11 3.12 3.13 3.14", set()),
}
# Beside the journeys, these reach the readers' libraries, the service and the language model.
TESTS_OF_LIBRARIES = "cases cells documents pdf reading writing service sign_in language_model estimators"
TEST_TOOLS = "httpx hypothesis openpyxl pytest python-docx reportlab selenium selenium-axe-python"


@pytest.fixture(autouse=True)
def no_way_to_the_checkout(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def uv(*argv):
    done = subprocess.run([sys.executable, "-m", "uv", *map(str, argv)], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def pins(lines):
    pairs = (line.split("==") for line in lines.split())
    return {canonicalize_name(name): Version(version) for name, version in pairs}


def resolved(*flags):
    return pins(uv("pip", "compile", REQUIREMENTS, "--no-header", "--no-annotate", "--python", sys.executable, *flags))


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """The wheel is built from the source archive. The zip, as a host of Git gives it, is of the last commit."""
    folder = tmp_path_factory.mktemp("dist")
    uv("build", ROOT, "--out-dir", folder, "--python", sys.executable)
    zipped = folder / "nea-disco-main.zip"
    subprocess.run(["git", "archive", "--prefix=nea-disco-main/", "--output", zipped, "HEAD"], cwd=ROOT, check=True)
    (wheel,), (sdist,) = folder.glob("*.whl"), folder.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "zip": zipped, "git": f"git+{ROOT.as_uri()}"}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """The teachers' command, into a folder of the test's own."""
    monkeypatch.setenv("UV_TOOL_DIR", str(tmp_path / "tools"))
    monkeypatch.setenv("UV_TOOL_BIN_DIR", str(tmp_path / "bin"))

    def installed(source):
        uv("tool", "install", "--python", TEACHERS_PYTHON, source)
        return journeys.Program([tmp_path / "bin/nea-disco"], tmp_path)

    return installed


@pytest.mark.parametrize("kind", ["wheel", "sdist", "zip", "git"])
def test_the_teachers_command_installs_every_file_and_a_program_that_scores(sources, install, tmp_path, kind):
    package = journeys.score(install(sources[kind]))
    assert tmp_path.resolve() in package.parents
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT / "nea_disco", text=True).splitlines()
    assert [name for name in tracked if not (package / name).is_file()] == []


def test_an_installed_program_does_everything(sources, install):
    program = install(sources["wheel"])
    for journey in (*journeys.WITHOUT_TENSORFLOW, journeys.explain, journeys.train_in_keras):
        journey(program)


def test_an_installation_without_the_packages_that_some_computers_lack(sources, install, tmp_path):
    program = install(sources["wheel"])
    uv("pip", "uninstall", "--python", tmp_path / "tools/nea-disco", *NOT_EVERYWHERE, "llvmlite")
    for journey in (*journeys.WITHOUT_TENSORFLOW, journeys.explain):
        journey(program)
    assert "needs TensorFlow" in program.run("pretrain", TRAIN, "--out", "pre").stderr


@pytest.mark.parametrize(
    ("platform", "python"),
    [pair for platform, (pythons, _) in PLATFORMS.items() for pair in product([platform], pythons.split())],
)
def test_each_platform_gets_only_wheels(platform, python, monkeypatch):
    """An installer takes the newest release even if that must be compiled, so the newest must be the wheel."""
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.0" if python == "3.14" else "13.0")
    target = "--python-platform", platform, "--python-version", python
    wheels = resolved(*target, "--only-binary", ":all:")
    assert NOT_EVERYWHERE - set(wheels) == PLATFORMS[platform][1]
    assert resolved(*target) == wheels


def test_the_lowest_versions_can_be_installed_together():
    lines = [line for line in REQUIREMENTS.read_text("utf-8").splitlines() if line and not line.startswith("#")]
    bounds = {
        canonicalize_name(requirement.name): Version(bound.version)
        for requirement in map(Requirement, lines)
        for bound in requirement.specifier
        if bound.operator == ">="
    }
    target = "--python-platform", "x86_64-manylinux_2_28", "--python-version", "3.11"
    lowest = resolved(*target, "--resolution", "lowest-direct", "--only-binary", ":all:")
    assert len(bounds) == len(lines)
    assert {name: lowest[name] for name in bounds} == bounds


def test_the_lowest_versions_work(sources, tmp_path):
    environment = tmp_path / "lowest"
    programs = environment / ("Scripts" if os.name == "nt" else "bin")
    uv("venv", "--python", sys.executable, environment)
    into = "pip", "install", "--python", environment
    uv(*into, "--resolution", "lowest-direct", "--only-binary", ":all:", "--requirements", REQUIREMENTS)
    lowest = pins(uv("pip", "freeze", "--python", environment))
    uv(*into, sources["wheel"], *TEST_TOOLS.split(), *(f"{name}=={version}" for name, version in lowest.items()))

    program = journeys.Program([programs / "nea-disco"], tmp_path)
    for journey in (*journeys.WITHOUT_TENSORFLOW, journeys.explain, journeys.train_in_keras):
        journey(program)
    tests = [f"tests/test_{name}.py" for name in TESTS_OF_LIBRARIES.split()]
    subprocess.run([programs / "python", "-m", "pytest", "-m", "not slow", *tests], cwd=ROOT, check=True)
