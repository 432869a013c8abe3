"""`cdfkd runs`: what the store holds, and removing from it."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from cdfkd_lib.errors import InputError, require_choice
from cdfkd_lib.runs.store import Run


def describe(root: Path) -> list[dict[str, str]]:
    lines = []
    for run in _all(root):
        size = sum(path.stat().st_size for path in run.folder.rglob("[!.]*") if path.is_file())
        try:
            record = run.record()
            state = _state(run, record)
        except InputError:
            record, state = {}, "unreadable"
        settings = record.get("key", {}).get("settings", {})
        lines.append(
            {"run": run.name, "label": record.get("label", ""), "data": record.get("data", "")}
            | {"state": state, "size": f"{size / 1e6:,.1f} MB", "settings": _brief(settings)}
        )
    return lines


def remove(root: Path, names: Sequence[str]) -> None:
    """All of them or none. A run that was made from one of these stays, and stays usable."""
    runs = {run.name: run for run in _all(root)}
    for name in names:
        require_choice("run", name, runs)
        if runs[name].is_busy:
            raise InputError(f"Another job is training {name}. Stop it first.")
    for name in dict.fromkeys(names):
        # Renamed first, so that a kill cannot leave half a run under its name.
        shutil.rmtree(runs[name].folder.rename(root / f".removed-{name}"))


def _all(root: Path) -> list[Run]:
    return [Run(folder) for folder in sorted(root.glob("[!.]*/"))]


def _state(run: Run, record: dict) -> str:
    if run.finished:
        return "finished"
    progress = f"{record.get('step', 0)}/{record.get('steps', '?')}"
    return f"{'training' if run.is_busy else 'stopped'} at {progress}"


def _brief(settings: dict) -> str:
    return " ".join(
        f"{name}={json.dumps(value, separators=(',', ':'))}" for name, value in settings.items()
    )
