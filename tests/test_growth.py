"""The benchmark of growth leaves nothing out. Nothing here is timed."""

import inspect
import re
import time

from conftest import ROOT, TRAIN, read_rows, write_rows

import nea_disco
from benchmarks.growth import routes
from benchmarks.growth.jobs import JOBS


def test_every_command_and_class_has_a_row():
    commands = {path.stem.replace("_", "-") for path in ROOT.glob("bin/[!_]*.py")} - {"serve"}
    public = {name: getattr(nea_disco, name) for name in nea_disco.__all__}
    classes = {name for name, value in public.items() if inspect.isclass(value) and not issubclass(value, Exception)}
    assert commands | classes <= set(JOBS)


def test_every_route_is_visited(tmp_path):
    source = "\n".join(path.read_text() for path in ROOT.glob("nea_disco/app/**/*.py"))
    declared = {f"{method.upper()} {path}" for method, path in re.findall(r'@router\.(\w+)\("([^"]*)"', source)}
    rows = [{name: row[name] for name in ("essay_id", "text", "cohesion")} for row in read_rows(TRAIN)]
    visited = routes.visit_all(write_rows(tmp_path / "essays.csv", rows), tmp_path / "workspace", time.process_time)
    assert declared - set(visited) == set(routes.NOT_VISITED)
