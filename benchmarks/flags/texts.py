"""The model-written texts. No choice may rest on those of `templates_test.toml`."""

import tomllib
from pathlib import Path
from typing import Any


def model_written(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


def as_essay(text: str) -> str:
    """In the files, a line is a paragraph."""
    return text.replace("\n", "\n\n")


def held_out_templates() -> list[str]:
    """Each with the next of the fillings."""
    file = model_written("templates_test")
    fillings = file["fillings"]
    return [as_essay(text.format(**fillings[at % len(fillings)])) for at, text in enumerate(file["templates"])]
