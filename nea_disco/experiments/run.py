"""A run's folder: its settings, history and checkpoints, and the checks against mixing two runs in it."""

import hashlib
import json
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from nea_disco.config import PathLike
from nea_disco.errors import ConfigError, FileInUse, OutputError, RunInterrupted, argument
from nea_disco.io.output import files, run_folder, writing
from nea_disco.io.output.folder import Inputs, OutputFolder
from nea_disco.io.output.run_folder import HISTORY, LAST_GOOD, LEFT_OUT, METRICS, REPORT, SETTINGS
from nea_disco.io.problems import Problems
from nea_disco.progress import log
from nea_disco.report import runs
from nea_disco.training.checkpoints import Checkpoint
from nea_disco.training.cluster import cluster

_START_ANEW = "Pass --overwrite to start anew."
# All the commands that train share a folder's checkpoints, and so one lock.
_LOCK = "training"

T = TypeVar("T")


class Run:
    """The folder of one training command. Only the chief looks at it, and nothing in it changes before `begin`.

    The command writes its results into `staging`, and `finish` publishes them together. Until then, a file with the
    settings stands among the checkpoints. An earlier run of the command that this one `replaces` is overwritten
    without being asked. None of the `inputs` is ever replaced.
    """

    def __init__(
        self,
        folder: PathLike,
        resume: bool = False,
        overwrite: bool = False,
        replaces: str | None = None,
        inputs: Inputs = (),
    ) -> None:
        self.folder = Path(folder)
        self._resume = resume
        self._overwrite = overwrite
        self._replaces = replaces
        self._inputs = inputs
        # Called on the chief once the folder is ours, with whether the run is new.
        self.on_begin: Callable[[bool], None] = lambda is_new: None
        # The staged files that a user may watch while the run goes on.
        self.progress_files = [SETTINGS, HISTORY, LEFT_OUT]
        # Closed before the staged files are published, or when the run fails.
        self.open_files = ExitStack()
        self.cluster = cluster()
        self.history: dict[str, Sequence[Mapping[str, float]]] = {}
        self.settings: dict[str, Any] = {}
        self._unfinished = self.folder / run_folder.UNFINISHED
        self._checkpoints = self._unfinished.parent
        self._outputs: OutputFolder | None = None
        self._held = ExitStack()

    @property
    def outputs(self) -> OutputFolder:
        assert self._outputs is not None, "the run has not begun"
        return self._outputs

    @property
    def staging(self) -> Path:
        return self.outputs.staging

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.open_files.close()
        self._held.close()
        cause = error
        if error and type(error).__module__.startswith("tensorflow."):
            from nea_disco.training.devices import in_our_words

            cause = in_our_words(error, self.cluster.workers)
        if isinstance(cause, MemoryError):
            raise RunInterrupted(f"out of memory. Free some, or give a smaller {argument('batch_size')}.") from None
        if cause and cause is not error:
            raise cause from None

    def is_done(self, settings: Mapping[str, Any], results: Sequence[str] = ()) -> bool:
        """Whether --resume finds this very run finished.

        Raises an error if the run may not go into this folder, or could not write its `results` beside its report.
        """
        changed = _changed(self.cluster.told(lambda: settings), settings)
        if self.cluster.total(len(changed)):
            which = f"this worker has other values of: {', '.join(changed)}" if changed else "a worker has others"
            raise ConfigError(f"all workers need the chief's files and settings, but {which}.")

        def is_finished() -> bool:
            if self._verdict(settings) == "done":
                return True
            self._outputs_of(settings).check([*self.progress_files, REPORT, METRICS, *results])
            return False

        done = bool(self.cluster.told(is_finished))
        if done:
            log.info(f"{self.folder}: this run has finished already, so there is nothing to resume.")
        return done

    def _outputs_of(self, settings: Mapping[str, Any]) -> OutputFolder:
        command = settings["command"]
        outputs = OutputFolder(self.folder, command, self._inputs)
        if self._overwrite or self._resume:
            earlier = run_folder.files_of_run(self.folder)
            if run_folder.recorded_command(self.folder) != command:
                # Another command's model may be the only copy of a long run's result.
                earlier |= {name: run_folder.KEPT for name in earlier if name.endswith(".h5")}
            outputs.overwrite(outputs.record() | earlier)
        return outputs

    def _holds_results(self) -> bool:
        return any((self.folder / name).exists() for name in run_folder.RESULTS)

    def _verdict(self, settings: Mapping[str, Any]) -> str:
        """What to do with the folder: start a "new" run, "resume" the one in it, or find that one "done"."""
        folder = self.folder
        earlier_command = run_folder.recorded_command(folder)
        holds_a_run = bool(earlier_command or OutputFolder(folder, settings["command"]).record())
        has_results = holds_a_run and self._holds_results()
        has_checkpoints = any(self._checkpoints.glob("[!.]*.state.*"))
        if self._replaces and not self._overwrite and (has_results or has_checkpoints):
            if earlier_command != self._replaces:
                raise OutputError(f"{folder} holds the results of another command. Give another, or pass --overwrite.")
            if not self._resume:
                return "new"
        if self._unfinished.exists():
            if not (has_checkpoints or has_results) or (self._overwrite and not (self._resume and has_checkpoints)):
                return "new"
            if self._resume:
                self._check_same(settings, self._unfinished)
                return "resume"
            advice = "Pass --resume to go on, or --overwrite to start anew."
            raise OutputError(f"{folder} holds an unfinished run. {advice}")
        if self._overwrite or not has_results:
            return "new"
        if self._resume:
            self._check_same(settings, folder / SETTINGS)
            return "done"
        raise OutputError(f"{folder} holds a finished run. Give another --out, or pass --overwrite.")

    def _check_same(self, settings: Mapping[str, Any], path: Path) -> None:
        try:
            saved = _but_precision(files.existing_file(path).read_text("utf-8"))
            changed = _changed(dict(saved), _but_precision(json.dumps(settings)))
        except (ValueError, TypeError):
            raise OutputError(f"{path}: missing, damaged, or from an earlier release. {_START_ANEW}") from None
        if changed:
            advice = "Repeat the first command with --resume, or pass --overwrite to start anew."
            raise ConfigError(f"{self.folder}: the run began with other values of: {', '.join(changed)}. {advice}")

    def begin(self, settings: Mapping[str, Any]) -> None:
        """Take the folder, and record the settings of a new run."""
        self.settings = json.loads(json.dumps(settings))

        def on_chief() -> None:
            self._outputs = self._outputs_of(settings)
            self._held.enter_context(self.outputs.locked(_LOCK))
            is_new = self._verdict(settings) == "new"
            if is_new:
                self._drop_unfinished()
                self.outputs.drop_staged()
                files.write_json(self._unfinished, settings)
            files.write_bytes(self.staging / SETTINGS, self._unfinished.read_bytes())
            self.on_begin(is_new)
            self.show_progress(SETTINGS)

        self.write(on_chief)

    def show_progress(self, *names: str) -> None:
        """Publish these staged files now, unless they would stand beside an earlier run's results.

        One that the user has open, and that therefore cannot be replaced, catches up at a later call.
        """
        if self._holds_results():
            return
        for name in names:
            if (self.staging / name).exists():
                try:
                    self.outputs.publish_early(name)
                except FileInUse as error:
                    error.kept.unlink()

    def keep_last_good(self, save: Callable[[Path], None]) -> Path:
        """Save a model that a failed run still has to offer. Gives its path."""

        def on_chief() -> None:
            save(self.staging / LAST_GOOD)
            self.outputs.publish_early(LAST_GOOD)
            (self.staging / LAST_GOOD).unlink()

        self.write(on_chief)
        return self.folder / LAST_GOOD

    def write(self, work: Callable[[], T]) -> T | None:
        """Do on the chief alone what writes into the folder. The other workers wait for it, and get None."""
        results: list[T] = []
        self.cluster.from_chief(lambda: results.append(work()))
        return results[0] if results else None

    def note_left_out(self, problems: Problems) -> None:
        header, rows = runs.left_out_table(problems).flat()
        if not rows:
            return
        place, _, reason = rows[0]
        listed = f"{len(rows):,} rows are left out, and listed in {self.folder / LEFT_OUT}"
        log.warning(f"{listed}. The first is {place}: {reason}")

        def on_chief() -> None:
            writing.write_table(self.staging / LEFT_OUT, header, rows)
            self.show_progress(LEFT_OUT)

        self.write(on_chief)

    def finish(self) -> None:
        """Publish the staged files, and clear away the checkpoints."""

        def on_chief() -> None:
            self.open_files.close()
            self._write_history()
            self.outputs.publish()
            self._drop_unfinished()
            self._held.close()

        self.write(on_chief)

    def remove(self) -> None:
        """Remove the run that the folder holds, finished or not, and nothing else."""
        command = run_folder.recorded_command(self.folder)
        if command:
            self._drop_unfinished()
            self._outputs_of({"command": command}).remove()

    def _drop_unfinished(self) -> None:
        command = run_folder.command_in(self._unfinished)
        if command:
            OutputFolder(self.folder, command).drop_staged()
        self._unfinished.unlink(missing_ok=True)
        for path in self._checkpoints.glob("*.state.*"):
            path.unlink()
        with suppress(OSError):
            self._checkpoints.rmdir()

    def record(self, stage: str, history: Sequence[Mapping[str, float]]) -> None:
        """Note a stage's epochs so far. A run that never began, as an estimator's does not, writes no history."""
        self.history[stage] = history

        def on_chief() -> None:
            if self._outputs:
                self._write_history()
                self.show_progress(*self.progress_files)

        self.write(on_chief)

    def _write_history(self) -> None:
        if self.history:
            writing.write_table(self.staging / HISTORY, *runs.history_table(self.history).flat())

    def once(self, stage: str, work: Callable[[], T]) -> T:
        """What `work` gives, which JSON must be able to hold. It is kept, with its history, for a resumed run."""
        path = self._state_path(stage, "json")

        def kept() -> Any:
            with suppress(OSError, ValueError, TypeError):
                result, history = json.loads(path.read_bytes())
                return result, history
            return None

        def keep() -> None:
            files.write_bytes(path, json.dumps([result, self.history.get(stage)]).encode())
            self._state_path(stage, "npz").unlink(missing_ok=True)

        found = self.cluster.told(kept)
        if found:
            log.info(f"{stage}: done already.")
            self.history |= {stage: found[1]} if found[1] else {}
            return found[0]  # type: ignore[no-any-return]
        result = work()
        self.write(keep)
        return result

    def _state_path(self, stage: str, suffix: str) -> Path:
        """A stage's name may hold a user's text."""
        name = stage if stage.isascii() and stage.isalpha() else hashlib.sha256(ascii(stage).encode()).hexdigest()[:24]
        return self._checkpoints / f"{name}.state.{suffix}"

    def save_checkpoint(self, stage: str, checkpoint: Checkpoint) -> None:
        """The chief goes by its own clock, so the other workers neither wait for this nor know of it."""
        if self.cluster.is_chief:
            files.write_bytes(self._state_path(stage, "npz"), checkpoint.packed())

    def load_checkpoint(self, stage: str, shapes: Sequence[tuple[int, ...]]) -> Checkpoint | None:
        path = self._state_path(stage, "npz")
        if not path.exists():
            return None
        with suppress(OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile):
            checkpoint = Checkpoint.unpacked(path.read_bytes())
            if [value.shape for value in checkpoint.values] == list(shapes):
                return checkpoint
        raise OutputError(f"{path}: the checkpoint is damaged, or from an earlier release. Remove it, and go on.")


def _but_precision(settings: str) -> Any:
    """A run may go on in another precision, as it does by default on another processor."""
    return json.loads(settings, object_hook=lambda fields: {k: v for k, v in fields.items() if k != "precision"})


def _changed(before: Mapping[str, Any], settings: Mapping[str, Any]) -> list[str]:
    return [name for name, value in json.loads(json.dumps(settings)).items() if before.get(name) != value]
