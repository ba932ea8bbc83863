"""The service and `feedback`, beside the `score` command and the Python call."""

import argparse
import asyncio
import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np

from benchmarks.commands import NEA_DISCO, cost
from benchmarks.hardware import described
from nea_disco import Scorer
from nea_disco.io.essays import essay_documents
from nea_disco.io.output.writing import write_table

_ESSAYS = 2000
_CLASS = 30
_CLIENTS = 16
_LONE = 300
_ROUNDS = 3
_SHORT = 200


async def _client(port: int, texts: Iterator[str], seconds: list[float]) -> None:
    """It speaks HTTP itself, so as to take little of the cores that it shares with the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for text in texts:
        body = json.dumps({"essays": [{"text": text}]})
        start = time.perf_counter()
        head = "POST /v1/score HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
        writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        answer = (await reader.readuntil(b"\r\n\r\n")).lower()
        if not answer.startswith(b"http/1.1 200"):
            raise RuntimeError(answer)
        await reader.readexactly(int(answer.partition(b"content-length:")[2].split()[0]))
        seconds.append(time.perf_counter() - start)
    writer.close()


def requested(port: int, texts: Sequence[str], clients: int) -> tuple[float, list[float]]:
    """The seconds for all, and for each."""
    waiting = iter(texts)
    seconds = list[float]()
    start = time.perf_counter()

    async def crowd() -> None:
        await asyncio.gather(*(_client(port, waiting, seconds) for _ in range(clients)))

    asyncio.run(crowd())
    return time.perf_counter() - start, seconds


def _called(scorer: Scorer, text: str) -> float:
    start = time.perf_counter()
    scorer.score([text])
    return time.perf_counter() - start


def _megabytes(process: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process)])) / 1000


def _spread(values: Sequence[float]) -> str:
    return f"{np.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("essays", help="a CSV file of real essays")
    parser.add_argument("--requests", type=int, default=100_000, help="for the test of memory")
    args = parser.parse_args()
    texts = [document.raw for document in islice(essay_documents([args.essays]), _ESSAYS)]
    scorer = Scorer.load()
    print(described())
    with TemporaryDirectory() as folder:
        for name, count in (("many", _ESSAYS), ("class", _CLASS)):
            write_table(Path(folder, f"{name}.csv"), ["text"], ([text] for text in texts[:count]))
        many, few = ([*NEA_DISCO, "score", Path(folder, f"{name}.csv")] for name in ("many", "class"))
        pages = [*NEA_DISCO, "feedback", few[-1], "--out", Path(folder, "pages")]
        ratios = [cost(pages).seconds / cost(few).seconds for _ in range(_ROUNDS)]
        print(f"A class's pages, as a multiple of a plain score: {_spread(ratios)}", flush=True)
        command = [*NEA_DISCO, "serve", "--port", "0", "--no-browser", "--workspace", f"{folder}/workspace"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout is not None
                port = urlsplit(server.stdout.readline().split()[-1]).port or 0
                times = [(cost(many).seconds, requested(port, texts, _CLIENTS)[0]) for _ in range(_ROUNDS)]
                shares = [command / served for command, served in times]
                rate = len(texts) / np.median(times, axis=0)[1]
                print(f"{_CLIENTS} clients: {rate:.0f} essays a second, or {_spread(shares)} of the command's")
                lone = (
                    np.median(requested(port, texts[:_LONE], 1)[1]),
                    np.median([_called(scorer, text) for text in texts[:_LONE]]),
                )
                print(f"A lone request: {1000 * lone[0]:.1f} ms; the Python call: {1000 * lone[1]:.1f} ms", flush=True)
                # Each has a word of its own, which would fill any cache.
                short = (f"{text[:_SHORT]} word{number}" for number, text in enumerate(cycle(texts)))
                for tenth in range(1, 11 * bool(args.requests)):
                    requested(port, list(islice(short, args.requests // 10)), _CLIENTS)
                    print(f"After {tenth * args.requests // 10:,} more: {_megabytes(server.pid):.0f} MB", flush=True)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
