"""The encoder for other projects, with a tokenizer that needs none of our package."""

import ast
import inspect
from contextlib import suppress
from pathlib import Path

from nea_disco.errors import ModelFileError, OutputError
from nea_disco.io.output.files import write_bytes
from nea_disco.io.output.folder import OutputFolder
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.reading import read_model
from nea_disco.model_file.writing import model_bytes
from nea_disco.text import cleaning, standalone, tokenizer


def export(encoder: ModelFile, outputs: OutputFolder) -> None:
    """Another model in the folder may be the only copy of a long run's result, or a tuned encoder's original."""
    path = outputs.folder / "encoder.h5"
    content = model_bytes(encoder)
    if path.is_file():
        if _as_exported(path) != content:
            raise OutputError(f"{path}: another model is there, and would be lost. Remove it, or give another --out.")
        content = path.read_bytes()
    with outputs.writing() as staging:
        write_bytes(staging / path.name, content)
        write_bytes(staging / "essay_tokenizer.py", _standalone_tokenizer().encode())


def _as_exported(path: Path) -> bytes | None:
    with suppress(ModelFileError):
        return model_bytes(read_model(path, "encoder"))
    return None


def _standalone_tokenizer() -> str:
    """The source of three modules of ours, end to end, under the last one's docstring and all their outside imports."""
    imports = set()
    bodies = []
    for module in (cleaning, tokenizer, standalone):
        source = inspect.getsource(module)
        found = [node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
        imports |= {ast.unparse(node) for node in found if "nea_disco" not in ast.unparse(node)}
        bodies.append("\n".join(source.splitlines()[found[-1].end_lineno :]).strip())
    header = f'"""{standalone.__doc__}"""\n\n' + "\n".join(sorted(imports))
    return "\n\n\n".join([header, *bodies]) + "\n"
