"""Train one of NEA's models, with NEA's own flags and files."""

import argparse
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from logging.handlers import MemoryHandler
from typing import TYPE_CHECKING, Any

from nea_disco.cli.options import number, whole
from nea_disco.cli.printing import print_figures
from nea_disco.cli.reading import LEAVE_OUT_HELP
from nea_disco.compat.nea.config import NEA_RATES, NeaConfig
from nea_disco.config import NeaNetwork
from nea_disco.errors import ConfigError
from nea_disco.progress import log

if TYPE_CHECKING:
    from nea_disco.training.run import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-tr", "--train", required=True, metavar="FILE", help="the training essays, in ASAP's layout")
    add("-tu", "--tune", required=True, metavar="FILE", help="the development essays")
    add("-ts", "--test", required=True, metavar="FILE", help="the test essays")
    add("-o", "--out-dir", required=True, metavar="DIR", help="an earlier run of train-nea there is replaced")
    add("-p", "--prompt", type=whole(0), default=0, metavar="N", help="ASAP's prompt; 0 for one model of all (default)")
    add("--emb", metavar="FILE", help="word vectors (default: random ones)")
    add("--vocab-path", metavar="FILE", help="NEA's vocab.pkl or our vocab.txt (default: from the training essays)")
    add("--skip-init-bias", action="store_true", help="do not start the output at the mean score")
    defaults = vars(NeaConfig()) | vars(NeaNetwork())

    def setting(*flags: str, said: str, dest: str | None = None, **kind: object) -> None:
        dest = dest or flags[-1].removeprefix("--").replace("-", "_")
        kind |= {} if "choices" in kind else {"metavar": "N"}
        add(*flags, dest=dest, default=defaults[dest], help=f"{said} (default: %(default)s)", **kind)  # type: ignore[arg-type]

    types = ("reg", "regp", "breg", "bregp")
    setting("-t", "--type", dest="model_type", choices=types, said="p pools the states, and b reads both ways")
    setting("-u", "--rec-unit", choices=("lstm", "gru", "simple"), said="the recurrent unit")
    setting("-a", "--algorithm", choices=NEA_RATES, said="the optimizer")
    setting("-l", "--loss", choices=("mse", "mae"), said="the loss")
    setting("-e", "--embdim", type=whole(1, 10**4), said="the width of the word vectors")
    setting("-c", "--cnndim", type=whole(0, 10**4), said="the convolution's filters; 0 for none")
    setting("-w", "--cnnwin", type=whole(0, 10**3), said="the convolution's window; 0 for none")
    setting("-r", "--rnndim", type=whole(0, 10**4), said="the recurrent layer's units; 0 for none")
    setting("-b", "--batch-size", type=whole(1), said="the essays in a batch")
    setting(
        "-v", "--vocab-size", type=whole(0, 10**8), said="with <pad>, <unk> and <num>; 0 keeps the words seen twice"
    )
    setting("--aggregation", choices=("mot", "attsum", "attmean"), said="how regp and bregp pool")
    setting("--dropout", type=number(float, -1e9, 1, "a rate below 1"), said="before pooling; 0 or less for none")
    setting("--epochs", type=whole(0), said="the number of epochs")
    setting("--maxlen", type=whole(0, 10**9), said="leave out training essays of more tokens; 0 for no limit")
    setting("--seed", type=number(int, -(2**32), 2**32, "a whole number of 32 bits"), said="decides all that is random")
    add("--resume", action="store_true", help="go on from the last checkpoint in DIR")
    add("--overwrite", action="store_true", help="replace the run in DIR even if it is another command's")
    add("--skip-bad-rows", action="store_true", help=LEAVE_OUT_HELP)


def run(args: argparse.Namespace) -> None:
    if not args.rnndim and not args.model_type.endswith("p"):
        raise ConfigError(f"-t {args.model_type} needs a recurrent layer, which -r 0 leaves out. Use -t regp.")
    given: dict[str, Any] = vars(args) | {"dropout": max(args.dropout, 0.0), "seed": args.seed % 2**32}
    given["cnndim"] *= args.cnnwin > 0
    given["network"] = NeaNetwork(*(given[field.name] for field in fields(NeaNetwork)))
    settings = NeaConfig(*(given[field.name] for field in fields(NeaConfig)))

    from nea_disco.compat.nea.training import NeaJob, train_nea
    from nea_disco.training.run import Run

    job = NeaJob(*(given[field.name] for field in fields(NeaJob)))
    with Run(args.out_dir, args.resume, args.overwrite, replaces="train-nea") as folder, _log_file(folder):
        report = train_nea(job, settings, folder)
    if report:
        print_figures(report, "test essays", folder.folder, "scorer.h5")


@contextmanager
def _log_file(run: "Run") -> Iterator[None]:
    """Copy the notes to log.txt. They wait in memory until the run has taken its folder."""
    waiting = MemoryHandler(capacity=1)

    def open_file(is_new: bool) -> None:
        file = logging.FileHandler(run.folder / "log.txt", "w" if is_new else "a", "utf-8", errors="replace")
        file.setFormatter(logging.Formatter("[%(levelname)s] (%(name)s) %(message)s"))
        # A full disk is reported once, by the next file that is written.
        file.handleError = lambda record: None  # type: ignore[method-assign]
        waiting.setTarget(file)

    run.on_begin = open_file
    log.addHandler(waiting)
    try:
        yield
    finally:
        log.removeHandler(waiting)
        with suppress(OSError):
            waiting.flush()
            if waiting.target:
                waiting.target.close()
