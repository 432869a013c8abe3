"""The run store: a folder for each run, named by what went into it.

    runs/KEY-CODE/  run.json                what the run is, and how far it has come
                    checkpoint.safetensors  while it is unfinished
                    weights.safetensors     once it is finished
                    losses.csv, tensorboard/, predictions/, scores/

KEY follows the config, the training data, the parent run and the recipe version. CODE follows the
model, view and loss code, so a run from edited code lies beside the old one and replaces nothing.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from cdfkd_lib.errors import InputError
from cdfkd_lib.fingerprint import code_fingerprint, digest, function_fingerprint
from cdfkd_lib.runs.files import write_atomically
from cdfkd_lib.runs.progress import say

FORMAT = 1

OnCodeChange = Literal["stop", "reuse", "retrain"]


class CodeChangedError(RuntimeError):
    """A finished run exists, but other code trained it."""


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def weights(self) -> Path:
        return self.folder / "weights.safetensors"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.safetensors"

    @property
    def losses(self) -> Path:
        return self.folder / "losses.csv"

    @property
    def finished(self) -> bool:
        return self.weights.is_file()

    @property
    def is_busy(self) -> bool:
        try:
            with FileLock(self.folder / "lock", blocking=False):
                return False
        except Timeout:
            return True

    def record(self) -> dict[str, Any]:
        """The content of run.json; empty before training starts."""
        path = self.folder / "run.json"
        if not path.is_file():
            return {}
        try:
            record: dict[str, Any] = json.loads(path.read_bytes())
            is_newer = record["format"] > FORMAT
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"{path} is damaged. Restore it, or remove the run: cdfkd runs --remove {self.name}"
            ) from error
        if is_newer:
            raise InputError(
                f"{self.folder} has store format {record['format']}, and this cdfkd reads up to "
                f"{FORMAT}. Upgrade cdfkd."
            )
        return record

    def update_record(self, **entries: object) -> None:
        record = {"format": FORMAT, **self.record(), **entries}
        write_atomically(self.folder / "run.json", json.dumps(record, indent=2))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One job at a time. The system frees the lock of a job that dies."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            say(f"Waiting for another job that is training {self.name}.")
            lock.acquire()
        try:
            for left_by_a_kill in self.folder.glob(".*.partial"):
                left_by_a_kill.unlink()
            yield
        finally:
            lock.release()


@dataclass(frozen=True)
class RunStore:
    root: Path
    on_code_change: OnCodeChange = "stop"

    def locate(self, description: dict[str, Any], code: str) -> Run:
        """The run that `description` names. It may not have started."""
        key = digest(description)
        run = Run(self.root / f"{key}-{code}")
        others = [other for other in self.runs(f"{key}-*") if other.finished]
        if run.record() or not others or self.on_code_change == "retrain":
            return run
        newest = max(others, key=lambda other: other.weights.stat().st_mtime)
        if self.on_code_change == "reuse":
            return newest
        raise CodeChangedError(
            f"The model, view or loss code has changed since run {newest.name} was trained. Set "
            "the parameter `on_code_change` to 'reuse' to keep its weights, or to 'retrain' to "
            "train with the present code. The old run stays either way."
        )

    def runs(self, pattern: str = "[!.]*") -> list[Run]:
        found = [Run(path.parent) for path in sorted(self.root.glob(f"{pattern}/run.json"))]
        return [run for run in found if run.record()]


def code_versions(
    places: Mapping[str, tuple[str, ...]], released_as: Mapping[str, str] | None = None
) -> Callable[[str], str]:
    """A function from a job to the fingerprint of its code, which must be the code that runs.

    `released_as` gives a fingerprint the name of earlier code that had the same results.
    """
    as_imported = {job: code_fingerprint(own) for job, own in places.items()}

    def code_version(job: str) -> str:
        if code_fingerprint(places[job]) != as_imported[job]:
            raise CodeChangedError(
                f"The {job} code was edited after it was imported. Restart the kernel."
            )
        return (released_as or {}).get(as_imported[job], as_imported[job])

    return code_version


def changed_settings(config: Any) -> dict[str, Any]:
    """A config's fields that differ from their defaults, ready for JSON."""
    return {
        field.name: plain(getattr(config, field.name))
        for field in fields(config)
        if field.default is MISSING or getattr(config, field.name) != field.default
    }


def plain(value: Any) -> Any:
    """A setting as JSON holds it. A function stands for its source."""
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return f"function {function_fingerprint(value)}" if callable(value) else value
