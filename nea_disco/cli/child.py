"""The process in which the app trains a scorer.

It takes its job from standard input, and answers with a line of JSON for each Message. Between those it sends blank
lines, and it ends as soon as one has no reader, so that it does not outlive the app.
"""

import os
import sys
import time
from contextlib import suppress
from threading import Thread

from nea_disco.cli.process import tune_process

_SECONDS_BETWEEN_BLANK_LINES = 0.1


def _end_with_parent(messages: int) -> None:
    """It must not wait on standard input instead: on Windows, that hangs the loading of SciPy (NumPy's issue 24290)."""
    with suppress(OSError):
        while True:
            os.write(messages, b"\n")
            time.sleep(_SECONDS_BETWEEN_BLANK_LINES)
    os._exit(1)


def main() -> int:
    tune_process()

    import msgspec

    from nea_disco.app.training.job import Message, TrainingJob, train
    from nea_disco.errors import NeaDiscoError

    # What a library prints must not be taken for a message.
    messages = os.dup(1)
    os.dup2(2, 1)

    def send(message: Message) -> None:
        os.write(messages, msgspec.json.encode(message) + b"\n")

    job = msgspec.json.decode(sys.stdin.buffer.read(), type=TrainingJob)
    Thread(target=_end_with_parent, args=[messages], daemon=True).start()
    try:
        train(job, on_round=lambda number: send(Message(round=number)))
    except (NeaDiscoError, OSError) as error:
        send(Message(error=error.notice.cause if isinstance(error, NeaDiscoError) else str(error)))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
