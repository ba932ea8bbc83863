"""Open the web app for teachers, which is also the HTTP service."""

import argparse
import os
from pathlib import Path

from nea_disco.cli.options import Flags, add_language_model_folder, whole


def add_arguments(add: Flags) -> None:
    add("--port N", "the port to listen on, or 0 for any that is free", type=whole(0, 2**16), default=8000)
    add("--no-browser", "do not open a browser")
    add("--model FILE|NAME", "the scorer to use by default: a scorer.h5, or the name of a shipped scorer")
    add_language_model_folder(add)
    add("--workspace DIR", "where the assignments and your scorers are kept", default="~/nea-disco-workspace")
    add("--host ADDRESS", "the address to listen on; one that others can reach needs a token", default="127.0.0.1")
    add("--token TEXT", "a secret that every request must carry (default: the environment variable NEA_DISCO_TOKEN)")


def run(args: argparse.Namespace) -> None:
    from nea_disco.app.server import serve

    token = args.token or os.environ.get("NEA_DISCO_TOKEN") or None
    serve(Path(args.workspace).expanduser(), args.model, args.host, args.port, token, not args.no_browser)
