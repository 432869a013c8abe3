"""Two processes on loopback, started as users start them."""

import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

from cdfkd_lib.detection.inference import predict
from cdfkd_lib.detection.sampling import CleanBatches
from cdfkd_lib.display.lab import open_lab
from cdfkd_lib.runs.checkpoints import load_tensors

# In float32, and with parts so small that both processes get some.
JOB = """
import torch
from cdfkd_lib import train
from cdfkd_lib.detection import trained
torch.cpu._is_avx512_bf16_supported = lambda: False
trained._PART_IMAGES = 2
train.main()
"""
# Plain SGD, so that a weight's change is its gradient.
SETTINGS = "{optimizer: sgd, momentum: 0, weight_decay: 0, lr: 0.01, epoch_size: 4, crop: [32, 64]}"


@pytest.fixture
def data(tmp_path):
    """Only one training image has boxes."""
    root, rng = tmp_path / "data", np.random.default_rng(0)
    for part, count in (("train", 4), ("val", 5)):
        (root / part).mkdir(parents=True)
        for number in range(count):
            Image.fromarray(rng.integers(256, size=(64, 96, 3), dtype=np.uint8)).save(
                root / part / f"{number}.png"
            )
        (root / part / "0.txt").write_text("0 0.5 0.5 0.3 0.4\n0 0.45 0.55 0.1 0.2")
    (root / "data.yaml").write_text("{train: train, val: val, names: [car]}")
    return root


def test_two_ranks_train_and_test_as_one_process(data, tmp_path, monkeypatch, float32):
    torch.manual_seed(0)
    save_file(timm.create_model("resnet18").state_dict(), weights := tmp_path / "start.safetensors")
    given = {
        "data": data,
        "preset": "smoke",
        "rows": "cdfkd",
        "weights": weights,
        "settings": SETTINGS,
        "device": "cpu",
    }
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "job.py").write_text(JOB)
    torchrun = (
        f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    )
    pairs = [str(word) for pair in given.items() for word in ("-p", *pair)]
    done = subprocess.run(
        [sys.executable, *torchrun.split(), tmp_path / "job.py", *pairs],
        capture_output=True,
        encoding="utf-8",
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("mAP50 on data") == 1

    lab = open_lab("test", **given)
    experiment = lab.experiment("cdfkd")
    assert lab.study.locate(experiment).finished  # the notebooks find it
    shared = lab.study.trained(experiment)
    batches = CleanBatches(experiment, lab.study.data)
    assert sorted(len(boxes) > 0 for step in range(2) for boxes in batches[step].boxes) == [
        0,
        0,
        0,
        1,
    ]

    found, wanted = (
        shared.detections(lab.study.data.test),
        predict(shared.detector, lab.study.data.test.images),
    )
    assert found.image.tolist() == wanted.image.tolist() and set(found.image) == set(range(5))
    np.testing.assert_allclose(found.scores, wanted.scores, atol=1e-5)

    monkeypatch.setenv("CDFKD_HOME", str(tmp_path / "alone"))
    study = open_lab("test", **given).study
    alone = study.trained(experiment)
    pd.testing.assert_frame_equal(
        *(pd.read_csv(own.run.losses) for own in (shared, alone)), atol=1e-4
    )
    start = load_tensors(study.locate(experiment.teacher).weights)
    ends = [load_tensors(own.run.weights) for own in (shared, alone)]
    changes = [torch.cat([(end[name] - start[name]).flatten() for name in start]) for end in ends]
    assert (changes[0] - changes[1]).norm() < 1e-2 * changes[1].norm()
