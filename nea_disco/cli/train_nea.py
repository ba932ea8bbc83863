"""Run a command line written for NEA, the Neural Essay Assessor (Taghipour and Ng 2016)."""

import argparse
import logging
from contextlib import suppress
from dataclasses import fields
from logging.handlers import MemoryHandler
from typing import TYPE_CHECKING, Any

from nea_disco.cli.options import Flags, add_no_recurrent_dropout, number, whole
from nea_disco.cli.outputs import training_run
from nea_disco.cli.reading import LEAVE_OUT_HELP
from nea_disco.compat.nea.config import NEA_RATES, NeaConfig
from nea_disco.config import NeaNetwork
from nea_disco.errors import ConfigError
from nea_disco.progress import log

if TYPE_CHECKING:
    from nea_disco.experiments.run import Run

_LOG = "log.txt"


def add_arguments(add: Flags) -> None:
    add("-tr --train FILE", "the training essays, in ASAP's layout, as cut-folds writes them", required=True)
    add("-tu --tune FILE", "the development essays, which choose the best epoch", required=True)
    add("-ts --test FILE", "the test essays", required=True)
    add("-o --out-dir DIR", "the folder for the results; an earlier run of train-nea there is replaced", required=True)
    add("-p --prompt N", "the ASAP prompt to train on, 1 to 8; 0 trains one model on all", type=whole(0), default=0)
    add("--emb FILE", "the word vectors to start from, of the size --embdim (default: random vectors)")
    add("--vocab-path FILE", "a vocabulary: NEA's vocab.pkl or our vocab.txt (default: made from the training essays)")
    add("--skip-init-bias", "do not initialise the output's bias to the mean score")
    defaults = vars(NeaConfig()) | vars(NeaNetwork())

    def setting(usage: str, meaning: str, dest: str | None = None, **options: Any) -> None:
        dest = dest or usage.partition("--")[2].split()[0].replace("-", "_")
        add(usage, meaning, dest=dest, default=defaults[dest], **options)

    types = "the model: reg uses the last recurrent state, regp pools all states, breg and bregp are bidirectional"
    setting("-t --type", types, dest="model_type", choices=("reg", "regp", "breg", "bregp"))
    setting("-u --rec-unit", "the recurrent unit", choices=("lstm", "gru", "simple"))
    setting("-a --algorithm", "the optimizer", choices=NEA_RATES)
    setting("-l --loss", "mean squared or mean absolute error", choices=("mse", "mae"))
    setting("-e --embdim N", "the size of the word vectors", type=whole(1, 10**4))
    setting("-c --cnndim N", "the number of convolution filters; 0 for no convolution", type=whole(0, 10**4))
    setting("-w --cnnwin N", "the convolution's window in tokens; 0 for no convolution", type=whole(0, 10**3))
    setting("-r --rnndim N", "the number of recurrent units; 0 for no recurrent layer", type=whole(0, 10**4))
    setting("-b --batch-size N", "the number of essays in a batch", type=whole(1))
    size = "the size of the vocabulary, including <pad>, <unk> and <num>; 0 keeps every word seen twice or more"
    setting("-v --vocab-size N", size, type=whole(0, 10**8))
    pooling = "how to pool the states: mot is the mean over time, and attsum and attmean use attention"
    setting("--aggregation", pooling, choices=("mot", "attsum", "attmean"))
    rate = number(float, -1e9, 1, "a rate below 1")
    setting("--dropout RATE", "the dropout rate before pooling; 0 or less for none", type=rate)
    setting("--epochs N", "the number of epochs", type=whole(0))
    setting("--maxlen N", "leave out training essays of more than N tokens; 0 for no limit", type=whole(0, 10**9))
    seed = number(int, -(2**32), 2**32, "a whole number of 32 bits")
    setting("--seed N", "the seed of all random choices", type=seed)
    add_no_recurrent_dropout(add, "the recurrent layer")
    add("--resume", "continue an interrupted run from its last checkpoint in --out-dir")
    add("--overwrite", "replace the run in --out-dir even if another command made it")
    add("--skip-bad-rows", LEAVE_OUT_HELP)


def run(args: argparse.Namespace) -> None:
    if not args.rnndim and not args.model_type.endswith("p"):
        raise ConfigError(f"-t {args.model_type} needs a recurrent layer, which -r 0 leaves out. Use -t regp.")
    given: dict[str, Any] = vars(args) | {"dropout": max(args.dropout, 0.0), "seed": args.seed % 2**32}
    given["cnndim"] *= args.cnnwin > 0
    given["network"] = NeaNetwork(*(given[field.name] for field in fields(NeaNetwork)))
    settings = NeaConfig(*(given[field.name] for field in fields(NeaConfig)))

    from nea_disco.cli.printing import print_figures
    from nea_disco.compat.nea.training import NeaJob, train_nea

    job = NeaJob(*(given[field.name] for field in fields(NeaJob)))
    with training_run(args, replaces="train-nea") as folder:
        report = train_nea(job, settings, _logged(folder))
    if report:
        print_figures(report, "test essay", folder.folder, "scorer.h5")


def _logged(run: "Run") -> "Run":
    """Copy the notes to log.txt until the run ends. They wait in memory until the run has taken its folder."""
    waiting = MemoryHandler(capacity=1)

    def open_file(is_new: bool) -> None:
        file = logging.FileHandler(run.staging / _LOG, "w" if is_new else "a", "utf-8", errors="replace")
        file.setFormatter(logging.Formatter("[%(levelname)s] (%(name)s) %(message)s"))
        # A full disk is reported once, by the next file that is written.
        file.handleError = lambda record: None  # type: ignore[method-assign]
        waiting.setTarget(file)

    def close_file() -> None:
        log.removeHandler(waiting)
        with suppress(OSError):
            waiting.flush()
            if waiting.target:
                waiting.target.close()

    run.on_begin = open_file
    run.open_files.callback(close_file)
    run.progress_files.append(_LOG)
    log.addHandler(waiting)
    return run
