"""The process in which the app trains a scorer.

It takes its job as one line of standard input, and answers with a line of JSON for each Message. It ends when its
input closes, and so never outlives the app.
"""

import os
import sys
from threading import Thread

from nea_disco.cli.process import tune_process


def _end_with_parent() -> None:
    os.read(0, 1)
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

    job = msgspec.json.decode(sys.stdin.buffer.readline(), type=TrainingJob)
    Thread(target=_end_with_parent, daemon=True).start()
    try:
        train(job, on_round=lambda number: send(Message(round=number)))
    except (NeaDiscoError, OSError) as error:
        send(Message(error=error.notice.cause if isinstance(error, NeaDiscoError) else str(error)))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
