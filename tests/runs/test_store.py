import json
import os

import pytest
import torch

from cdfkd_lib.errors import InputError
from cdfkd_lib.runs.device import choose_device
from cdfkd_lib.runs.files import write_atomically
from cdfkd_lib.runs.store import CodeChangedError, RunStore
from cdfkd_lib.runs.workspace import home


def finished_run(root, code):
    run = RunStore(root).locate({"lr": 1}, code)
    run.update_record(label="teacher")
    run.weights.write_bytes(b"")
    return run


def test_changed_code_stops_reuses_or_retrains_and_keeps_the_old_run(tmp_path):
    old = finished_run(tmp_path, "old")
    with pytest.raises(CodeChangedError, match=r"'reuse'.*'retrain'"):
        RunStore(tmp_path).locate({"lr": 1}, "new")
    assert RunStore(tmp_path, "reuse").locate({"lr": 1}, "new") == old
    assert not RunStore(tmp_path, "retrain").locate({"lr": 1}, "new").finished
    assert not RunStore(tmp_path).locate({"lr": 2}, "new").finished
    assert RunStore(tmp_path).locate({"lr": 1}, "old").finished


def test_a_newer_format_is_refused(tmp_path):
    run = finished_run(tmp_path, "old")
    (run.folder / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        RunStore(tmp_path).locate({"lr": 1}, "old")


def test_a_failed_write_leaves_the_old_content_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    write_atomically(tmp_path / "file", "old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "file", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "old")]


def test_the_workspace_is_the_variable_then_the_checkout_then_the_folder(tmp_path, monkeypatch):
    assert home() == tmp_path / "workspace"
    monkeypatch.delenv("CDFKD_HOME")
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    assert home() == tmp_path / "notebooks"
    (tmp_path / "cdfkd_lib").mkdir()
    (tmp_path / "pyproject.toml").touch()
    assert home() == tmp_path


def test_an_absent_gpu_is_an_error_and_no_fallback(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(InputError, match=r"device 'cuda'.*auto, cpu"):
        choose_device("cuda")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert choose_device("auto").type == "cuda"
