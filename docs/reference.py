"""Writes reference.md from the docstrings of the public names."""

import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_suffix(".md")
_MODULES = ("nea_disco", "nea_disco.data", "nea_disco.models")
_OPENING = """# Python reference

This page lists every public name. `make reference` writes it from the docstrings. The examples start from this:

```python
import nea_disco
from nea_disco import data, models

essays = nea_disco.read_essays("essays.csv")  # such as nea_disco/sample/train.csv
texts, scores = essays["text"], essays["cohesion"].astype(float)
```"""


def public_names() -> Iterator[tuple[str, str, Any]]:
    """Each one's module, name and value."""
    for module in map(import_module, _MODULES):
        yield from ((module.__name__, name, getattr(module, name)) for name in module.__all__)


def members(value: Any) -> Iterator[tuple[str, Any]]:
    """The methods and properties that we have documented. scikit-learn documents the rest of an estimator's."""
    owners = [owner for owner in getattr(value, "__mro__", ()) if owner.__module__.startswith("nea_disco")]
    for name, member in (pair for owner in owners for pair in vars(owner).items()):
        is_method = isinstance(member, property | classmethod) or inspect.isfunction(member)
        if is_method and member.__doc__ and not name.startswith("_"):
            yield name, getattr(value, name)


def parameters(value: Any) -> list[inspect.Parameter]:
    """Those of a function or an estimator. Any other class lists none, since users call its `load`."""
    is_called = inspect.isroutine(value) or (inspect.isclass(value) and hasattr(value, "get_params"))
    return [one for one in inspect.signature(value).parameters.values() if one.name != "self"] if is_called else []


def sections(value: Any) -> dict[str, str]:
    """The parts of its docstring by their headings. What comes before any has the heading ""."""
    opening, *parts = re.split(r"\n\n(Args|Returns|Example):\n", inspect.getdoc(value) or "")
    return {"": opening} | dict(zip(parts[::2], parts[1::2], strict=True))


def arguments(value: Any) -> dict[str, str]:
    found = re.findall(r"^    (\w+): (.*(?:\n        .*)*)", sections(value).get("Args", ""), re.MULTILINE)
    return {name: " ".join(meaning.split()) for name, meaning in found}


def example(value: Any) -> str:
    return re.sub(r"^    (>>>|\.\.\.) ?", "", sections(value).get("Example", ""), flags=re.MULTILINE)


def _entry(heading: str, value: Any) -> Iterator[str]:
    parts = sections(value)
    yield heading
    yield parts[""]
    if listed := parameters(value):
        meanings = arguments(value)
        defaults = ("required" if one.default is one.empty else f"`{one.default!r}`" for one in listed)
        rows = (
            f"| `{one.name}` | {usual} | {meanings[one.name]} |" for one, usual in zip(listed, defaults, strict=True)
        )
        yield "\n".join(["| Argument | Default | Meaning |", "|---|---|---|", *rows])
    if "Returns" in parts:
        yield f"**Returns:** {' '.join(parts['Returns'].split())}"
    if "Example" in parts:
        yield f"```python\n{example(value)}\n```"


def page() -> str:
    blocks = [_OPENING]
    for module, name, value in public_names():
        if f"## `{module}`" not in blocks:
            blocks.append(f"## `{module}`")
        blocks += _entry(f"### `{name}`", value)
        for member_name, member in members(value):
            blocks += _entry(f"#### `{name}.{member_name}`", member)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
