"""Rendering the pages: `report.html` with a CSV file for each of its tables, and that of `explain`."""

import base64
import io
import re
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import jinja2

from nea_disco import __version__
from nea_disco.config import PathLike
from nea_disco.evaluation.probes.explanation import Explanation
from nea_disco.io.output.files import write_bytes
from nea_disco.io.output.run_folder import REPORT
from nea_disco.io.output.writing import print_table
from nea_disco.report.blocks import Cell, Essay, Plot, Section, Table, Verdict, interval, shown
from nea_disco.text.paragraph_functions import FUNCTION_NAMES

TABLES = "report-tables"

_MOST_ROWS_SHOWN = 300
# Controls, and the marks that would turn the text after them around.
_NOT_SHOWN = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
CAVEAT = "This shows what a model reacted to. It is not a rater's feedback."

# Paul Tol's light scheme, which the colour-blind can tell apart.
_COLOURS = ("#dddddd", "#eedd88", "#77aadd", "#ee8866", "#ffaabb", "#44bb99", "#aaaa00", "#99ddff", "#bbcc33")


def write_report(folder: Path, title: str, about: str, sections: Sequence[Section]) -> None:
    tables = [block for section in sections for block in section.blocks if isinstance(block, Table)]
    files = {f"{table.name}.csv": _csv(table) for table in tables}
    for name, text in files.items():
        write_bytes(folder / TABLES / name, text.encode())
    content = {"title": title, "about": about, "sections": sections, "files": files}
    _write_page(folder / REPORT, "page.html", most_rows=_MOST_ROWS_SHOWN, **content)


def write_explanation(path: PathLike, found: Explanation) -> None:
    largest = max(5 * found.least_effect, *(abs(sentence.effect) for sentence in found.sentences))
    legends = {"functions": FUNCTION_NAMES, "colours": dict(zip(found.types, cycle(_COLOURS)))}
    _write_page(path, "explanation.html", essay=found, caveat=CAVEAT, largest=largest, **legends)


def templates(*packages: str, folder: str = ".") -> jinja2.Environment:
    """All that a page is given is escaped."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package, folder) for package in packages])
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.globals["version"] = __version__
    return environment


def rendered(environment: jinja2.Environment, template: str, **values: object) -> bytes:
    return _NOT_SHOWN.sub("\ufffd", environment.get_template(template).render(**values)).encode()


def _write_page(path: PathLike, template: str, **values: object) -> None:
    environment = templates(__package__)
    environment.filters |= {"shown": shown, "interval": interval, "kind": _kind, "most": _most}
    environment.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    environment.tests["plot"] = lambda block: isinstance(block, Plot)
    write_bytes(path, rendered(environment, template, **values))


def _csv(table: Table) -> str:
    stream = io.StringIO()
    print_table(stream, *table.flat())
    return stream.getvalue()


def _kind(cell: Cell) -> str:
    """The cell's class in the style sheet."""
    if isinstance(cell, Verdict):
        return f"verdict {cell.split()[0]}"
    return "essay" if isinstance(cell, Essay) else "text" if isinstance(cell, str) else "number"


def _most(table: Table) -> int:
    return max((cell for row in table.rows for cell in row if isinstance(cell, int)), default=0) or 1
