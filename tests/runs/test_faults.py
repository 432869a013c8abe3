"""Kills, interrupts, full disks and jobs side by side."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import job
import pytest
import torch

from cdfkd_lib.cli import main
from cdfkd_lib.detection import trained, training
from cdfkd_lib.detection.rows import make_experiment
from cdfkd_lib.errors import InputError
from cdfkd_lib.runs import journal
from cdfkd_lib.runs.checkpoints import load_tensors
from cdfkd_lib.runs.store import RunStore


def started(*arguments):
    command = [sys.executable, job.__file__, *arguments]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
    )


@pytest.mark.parametrize("name", ["detection", "lidar"])
def test_a_killed_job_ends_as_an_unbroken_one(
    name, many_nuscenes, workspace, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("SCANS", str(many_nuscenes))
    for fault in ("step", "save"):
        with started(name, fault) as process:
            assert any("hanging" in line for line in process.stdout)
            main(["runs"])
            assert "training at 1/" in capsys.readouterr().out
            process.kill()
    assert list(workspace.glob("runs/*/.*.partial"))
    main(["runs"])
    assert "stopped at 1/" in capsys.readouterr().out

    resumed = getattr(job, name)()  # the dead job's lock does not hold it up
    assert not list(workspace.glob("runs/*/.*.partial"))
    shutil.copytree(workspace / "cache", tmp_path / "other/cache")
    monkeypatch.setenv("CDFKD_HOME", str(tmp_path / "other"))
    unbroken = getattr(job, name)()
    assert resumed != unbroken and resumed.weights.read_bytes() == unbroken.weights.read_bytes()


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ("interrupt", "Run this again to go on"),
        ("disk", "The disk is full"),
        ("memory", "Memory ran out"),
    ],
)
def test_a_fault_leaves_the_checkpoint_and_says_what_to_do(
    fault, advice, smoke, study, monkeypatch
):
    def fail(_):
        raise KeyboardInterrupt if fault == "interrupt" else OSError(errno.ENOSPC, "No space left")

    def failing(*arguments):
        if arguments[-1] == 2:
            if fault == "memory":
                torch.empty(2**60, dtype=torch.uint8)
            patch.setattr(os, "fsync", fail)
        return usual(*arguments)

    usual, experiment = training.step_losses, make_experiment(smoke, "baseline")
    monkeypatch.setattr(journal, "CHECKPOINT_SECONDS", 0)
    with (
        monkeypatch.context() as patch,
        pytest.raises(BaseException, match=f"{advice}.*checkpoint stays"),
    ):
        patch.setattr(training, "step_losses", failing)
        study.trained(experiment)
    assert len(load_tensors(study.locate(experiment).checkpoint)["history/total"]) == 2
    assert study.trained(experiment).run.finished


def test_interrupted_testing_keeps_its_finished_parts(smoke, study, monkeypatch):
    model, split, seen = study.trained(make_experiment(smoke, "baseline")), study.data.train, []
    wanted = trained.predict(model.detector, split.images)

    def interrupted_once(detector, images, advance):
        seen.append(images[0])
        if len(seen) == 2:
            raise KeyboardInterrupt
        return usual(detector, images, advance)

    usual = trained.predict
    monkeypatch.setattr(trained, "predict", interrupted_once)
    monkeypatch.setattr(trained, "_PART_IMAGES", 4)
    with pytest.raises(KeyboardInterrupt):
        model.detections(split)
    found = model.detections(split)
    assert seen == [split.images[i] for i in (0, 4, 4)]
    assert all((own == vars(wanted)[name]).all() for name, own in vars(found).items())


def test_runs_are_listed_and_only_those_named_are_removed(workspace, capsys):
    store = RunStore(workspace / "runs")
    first, second = (store.locate({"lr": lr}, "code") for lr in (1, 2))
    for run in (first, second):
        run.update_record(label="baseline", key={"settings": {"crop": [1, 2]}})
    first.weights.write_bytes(bytes(2_000_000))
    main(["runs"])
    assert (
        f"{first.name}  baseline        finished        2.0 MB  crop=[1,2]"
        in capsys.readouterr().out
    )

    for names, message in (
        ([first.name, ".."], "Unknown run '..'"),
        ([first.name, second.name], "Stop it"),
    ):
        with second.locked(), pytest.raises(SystemExit, match=message):
            main(["runs", "--remove", *names])
    main(["runs", "--remove", first.name])
    assert list(store.root.iterdir()) == [second.folder]


def test_damaged_files_are_named_and_run_no_code(tmp_path):
    class Planted:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    from cdfkd_lib.detection.config import Architecture
    from cdfkd_lib.detection.model.backbone import Backbone

    torch.save(Planted(), tmp_path / "weights.pth")
    with pytest.raises(InputError, match=r"weights\.pth is damaged"):
        load_tensors(tmp_path / "weights.pth")
    with pytest.raises(InputError, match="Cannot load"):
        Backbone(Architecture("resnet18", tmp_path / "weights.pth"), load_weights=True)
    assert not (tmp_path / "ran").exists()

    run = RunStore(tmp_path).locate({}, "code")
    run.update_record()
    (run.folder / "run.json").write_text("{")
    with pytest.raises(InputError, match=f"damaged.*--remove {run.name}"):
        run.record()
