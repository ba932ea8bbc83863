import signal

import numpy as np
import pytest
from conftest import TEST, TRAIN, needs_posix, read_rows, run, succeed
from processes import alone, signal_after, weights

from nea_disco import Encoder, NeaDiscoError, Scorer
from nea_disco.experiments.run import Run
from nea_disco.training.checkpoints import Checkpoint, Progress
from nea_disco.training.updates import Updater

PRETRAIN = ["pretrain", TRAIN, "--target", TEST, "--epochs", 2]
# Past this size a write fails as it does on a full disk.
FULL_DISK = "after_update({}, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)))"
SETTINGS = {"command": "pretrain", "seed": 0}


def files_in(folder):
    return sorted(
        str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file() and "new" not in path.parts
    )


@pytest.mark.slow
def test_pretraining_survives_one_crash_after_another(tmp_path):
    unbroken, broken = tmp_path / "unbroken", tmp_path / "broken"
    command = [*PRETRAIN, "--out", broken, "--resume"]
    assert alone(*PRETRAIN, "--out", unbroken).returncode == 0

    interrupted = alone(*command, setup=signal_after(1, "SIGINT"))
    assert (interrupted.returncode, "Add --resume" in interrupted.stderr) == (130, True)
    killed = alone(*command, setup=signal_after(3, "SIGKILL"))
    assert (killed.returncode, "resumed after 0 epochs and 1 batches" in killed.stderr) == (-signal.SIGKILL, True)
    full = alone(*command, setup=FULL_DISK.format(4))
    assert (full.returncode, "resumed after 1 epochs and 0 batches" in full.stderr) == (1, True)
    assert "cannot be written: File too large. Make room. Add --resume" in full.stderr
    assert files_in(broken) == [
        ".nea-disco/pretrain.json",
        "checkpoints/corpus.state.npz",
        "checkpoints/unfinished",
        "history.csv",
        "settings.json",
    ]

    assert alone(*command).returncode == 0
    assert files_in(broken) == files_in(unbroken)
    for name in files_in(unbroken):
        assert (broken / name).read_bytes() == (unbroken / name).read_bytes(), name


@needs_posix
def test_a_scorer_resumes_after_kill(trained, tmp_path):
    command = [*trained.command, "--out", tmp_path]
    assert alone(*command, setup=signal_after(1, "SIGTERM")).returncode == -signal.SIGTERM
    assert "resumed after 0 epochs and 1 batches" in succeed(*command, "--resume").err
    # This process and the other one differ in their threads, and so may round differently.
    np.testing.assert_allclose(weights(tmp_path / "scorer.h5"), weights(trained.model), atol=1e-5)
    assert len(read_rows(tmp_path / "history.csv")) == 3


def test_a_loss_of_nan_keeps_the_last_good_model(tmp_path, monkeypatch):
    update, before = Updater.update, []

    def spoiled(self, part, rate, number):
        if number == 3:
            before.extend(self.values())
        return update(self, part, np.nan if number == 3 else rate, number)

    monkeypatch.setattr(Updater, "update", spoiled)
    result = run(*PRETRAIN, "--out", tmp_path)
    assert (result.status, "epoch 2: the loss became nan" in result.err, "last-good.h5" in result.err) == (
        1,
        True,
        True,
    )
    assert not (tmp_path / "encoder.h5").exists()
    assert np.isin(before[0], weights(tmp_path / "last-good.h5")).all()
    assert np.isfinite(Encoder.load(tmp_path / "last-good.h5").encode(["Fine."])).all()


def test_a_last_good_scorer_gives_every_type_of_score(tmp_path, monkeypatch):
    update = Updater.update
    monkeypatch.setattr(
        Updater, "update", lambda self, part, rate, n: update(self, part, np.nan if n == 2 else rate, n)
    )
    flags = ["--score", "cohesion", "--preset", "paper", "--freeze-encoder", "--epochs", 3]
    assert "last-good.h5" in run("train-scorer", TRAIN, *flags, "--out", tmp_path).err
    assert (
        Scorer.load(tmp_path / "last-good.h5").score(["Fine."], score_type="scaled-rounded")["cohesion"][0] % 0.5 == 0
    )


def leave(folder, state):
    """A folder as a run leaves it at some point."""
    with Run(folder) as first:
        first.begin(SETTINGS)
        first.save_checkpoint("toy", Checkpoint(Progress(step=5), [np.zeros(2)], []))
        if state != "unfinished":
            (first.staging / "encoder.h5").touch()
            first.finish()
    if state == "being overwritten":
        with Run(folder, overwrite=True) as second:
            second.begin(SETTINGS)


@pytest.mark.parametrize(
    ("state", "flags", "seed", "outcome"),
    [
        ("unfinished", {}, 0, "holds an unfinished run"),
        ("unfinished", {"resume": True}, 0, "goes on"),
        ("unfinished", {"resume": True}, 1, "other values of: seed"),
        ("unfinished", {"resume": True, "overwrite": True}, 0, "goes on"),
        ("unfinished", {"overwrite": True}, 1, "starts anew"),
        ("finished", {}, 0, "holds a finished run"),
        ("finished", {"resume": True}, 0, "is done"),
        ("finished", {"resume": True}, 1, "other values of: seed"),
        ("finished", {"overwrite": True}, 1, "starts anew"),
        ("being overwritten", {}, 0, "holds an unfinished run"),
        ("being overwritten", {"resume": True}, 0, "starts anew"),
        ("being overwritten", {"resume": True}, 1, "other values of: seed"),
    ],
)
def test_what_a_second_command_makes_of_a_folder(tmp_path, state, flags, seed, outcome):
    leave(tmp_path, state)

    def second_command():
        with Run(tmp_path, **flags) as second:
            try:
                if second.is_done(SETTINGS | {"seed": seed}):
                    return "is done"
            except NeaDiscoError as error:
                return str(error)
            second.begin(SETTINGS | {"seed": seed})
            return "goes on" if second.load_checkpoint("toy", [(2,)]) else "starts anew"

    assert outcome in second_command()


def test_two_commands_cannot_share_a_folder(tmp_path):
    with Run(tmp_path) as first, Run(tmp_path, resume=True) as second:
        first.begin(SETTINGS)
        with pytest.raises(NeaDiscoError, match="another command is writing"):
            second.begin(SETTINGS)


@pytest.mark.parametrize(("kept_bytes", "shape"), [(0, (2,)), (300, (2,)), (None, (3,))])
def test_a_damaged_checkpoint_is_refused(tmp_path, kept_bytes, shape):
    leave(tmp_path, "unfinished")
    path = tmp_path / "checkpoints/toy.state.npz"
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(NeaDiscoError, match="the checkpoint is damaged"):
        Run(tmp_path, resume=True).load_checkpoint("toy", [shape])
