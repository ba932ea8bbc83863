"""A command that ends when its standard input closes, and so never outlives the app that started it."""

import os
import sys
from threading import Thread

from nea_disco.cli.main import main


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    Thread(target=_end_with_parent, daemon=True).start()
    sys.exit(main())
