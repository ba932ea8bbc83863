"""Commands as real processes, on narrow encoders."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import h5py
import numpy as np
from conftest import ROOT, TEST

from nea_disco import Scorer

_PROGRAM = """
import os, resource, signal, sys
from dataclasses import replace
from nea_disco import config
from nea_disco.cli.main import main, tune_process

signal.signal(signal.SIGINT, signal.default_int_handler)
tune_process()
for presets in (config.PRETRAIN_PRESETS, config.SCORER_PRESETS):
    for name, preset in presets.items():
        presets[name] = replace(preset, encoder=replace(preset.encoder, units=12, width=8))
from nea_disco.backend import tf
from nea_disco.training.updates import Updater

def after_update(wanted, act):
    update = Updater.update
    def watched(self, part, rate, number):
        loss = update(self, part, rate, number)
        if number == wanted:
            act()
        return loss
    Updater.update = watched

{setup}
sys.exit(main())
"""


def signal_after(update, name):
    """Setup for a process that gets a signal just after this update, before the loop has counted it."""
    return f"after_update({update}, lambda: os.kill(os.getpid(), signal.{name}))"


@contextmanager
def _started(argv, setup, variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    environment |= {"PYTHONPATH": str(ROOT), "CUDA_VISIBLE_DEVICES": "", "no_grpc_proxy": "127.0.0.1", **variables}
    command = [sys.executable, "-c", _PROGRAM.format(setup=setup), *map(str, argv)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment) as child:
        try:
            yield child
        finally:
            child.kill()


def _ended(child):
    out, err = child.communicate(timeout=400)
    assert "Traceback" not in err, err
    return subprocess.CompletedProcess(child.args, child.returncode, out, err)


def alone(*argv, setup=""):
    with _started(argv, setup, {}) as child:
        return _ended(child)


def together(commands, setups=("", "")):
    """One worker for each command, on free loopback ports."""
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in commands]
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]}
    with ExitStack() as held:
        children = []
        for index, (argv, setup) in enumerate(zip(commands, setups, strict=True)):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            children.append(held.enter_context(_started(argv, setup, {"TF_CONFIG": config})))
        return [_ended(child) for child in children]


def weights(path, but=None):
    """All the numbers in a model file, but for those of layers so named."""
    arrays = []

    def keep(name, item):
        if isinstance(item, h5py.Dataset) and not (but and but in name):
            arrays.append(item[()].ravel())

    with h5py.File(path) as file:
        file.visititems(keep)
    return np.concatenate(arrays)


def assert_same_model(path, expected, tolerance):
    """The fit's weights nearly cancel, so a scorer's terms are judged by its scores."""
    np.testing.assert_allclose(weights(path, "term_"), weights(expected, "term_"), atol=tolerance, rtol=0)
    if path.name == "scorer.h5":
        np.testing.assert_allclose(*(Scorer.load(own).score(TEST)["cohesion"] for own in (path, expected)), atol=0.05)
