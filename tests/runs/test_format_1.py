"""Runs as the first release stored them. Never make the archive anew: users have such runs."""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import torch

from cdfkd_lib.cli import main
from cdfkd_lib.data.scans.records import Boxes
from cdfkd_lib.detection.model import Batch
from cdfkd_lib.detection.rows import make_experiment
from cdfkd_lib.detection.trained import Trained
from cdfkd_lib.lidar.inference import Classifier
from cdfkd_lib.runs.checkpoints import load_checkpoint, load_tensors, save_checkpoint, save_tensors
from cdfkd_lib.runs.store import Run, RunStore

ARCHIVE = Path(__file__).with_name("format_1.tar.xz")
PIXELS = (torch.arange(3 * 64 * 96).view(3, 64, 96) * 7 % 251).to(torch.uint8)
SCAN = np.float32(np.sin(np.arange(200).reshape(50, 4)) + np.array([10, 0, 0, 0]))
BOXES = Boxes(("a",), np.array([[10.0, 0, 0]]), np.full((1, 3), 3.0), np.eye(3)[None])


def outputs(folder):
    """What the stored models say of fixed inputs."""
    runs = {run.record()["key"]["study"]: run for run in RunStore(folder / "runs").runs()}
    (found,) = Trained(runs["detection"], torch.device("cpu")).detector.detect(
        Batch.unlabelled(PIXELS)
    )
    classes = Classifier.load(runs["lidar"].folder).probabilities(SCAN, BOXES)
    return {
        "scores": found.scores[:5],
        "best box": found.boxes[0],
        "classes": torch.tensor(classes),
    }


def test_a_format_1_store_opens(workspace, float32, monkeypatch, capsys, request):
    monkeypatch.setattr("cdfkd_lib.lidar.training.compute_dtype", lambda device: torch.float32)
    if not ARCHIVE.is_file():
        make_archive(workspace, *map(request.getfixturevalue, ("smoke", "study", "many_nuscenes")))
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(workspace, filter="data")
    torch.testing.assert_close(
        outputs(workspace), load_tensors(workspace / "outputs"), atol=1e-3, rtol=1e-3
    )
    main(["runs"])
    assert capsys.readouterr().out.count("finished") == 2

    layer = torch.nn.Linear(2, 1)
    optimizer = torch.optim.AdamW(layer.parameters())
    assert load_checkpoint(workspace / "checkpoint", layer, optimizer) == {"total": [0.5]}
    assert optimizer.state[layer.bias]["step"] == 1


def make_archive(workspace, smoke, study, scans):
    from cdfkd_lib.display.scans.lab import open_scans

    detector: Run = study.trained(make_experiment(smoke, "baseline")).run
    open_scans("test", data=scans, preset="smoke", min_points=1).first_fold("student_alone")
    # Large tensors repeat their first values, so that 45 MB compress to little.
    weights = load_tensors(detector.weights)
    save_tensors(
        detector.weights,
        {
            n: torch.tensor(np.resize(w.flatten()[:127].numpy(), w.shape))
            for n, w in weights.items()
        },
    )
    for own in (*workspace.glob("runs/*/tensorboard"), workspace / "figures", workspace / "cache"):
        shutil.rmtree(own)
    save_tensors(workspace / "outputs", outputs(workspace))
    layer = torch.nn.Linear(2, 1)
    optimizer = torch.optim.AdamW(layer.parameters())
    layer(torch.ones(2)).backward()
    optimizer.step()
    save_checkpoint(workspace / "checkpoint", layer, optimizer, {"total": [0.5]})
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        archive.add(workspace, ".")
