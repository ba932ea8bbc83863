"""Runs a command from this checkout, moving to the `.venv` of `make install` if this Python lacks the packages."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
# A Python that has all these is taken to have the rest.
PACKAGES = ("onnxruntime", "h5py", "sklearn", "chardet", "css_inline", "python_calamine", "fastapi")


def launch(command: str) -> NoReturn:
    missing = [name for name in PACKAGES if not find_spec(name)]
    python = ROOT / ".venv" / "bin" / "python"
    if missing and python.exists() and Path(sys.prefix).resolve() != (ROOT / ".venv").resolve():
        os.execv(python, [str(python), *sys.argv])
    sys.path.insert(0, str(ROOT))
    try:
        from nea_disco.cli.main import main

        sys.exit(main([command, *sys.argv[1:]]))
    except ModuleNotFoundError as error:
        sys.exit(f"error: the package {error.name} is not installed. Run `make install` in {ROOT}.")
