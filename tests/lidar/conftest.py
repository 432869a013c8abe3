import io

import numpy as np
import pytest
import torch
from PIL import Image

from cdfkd_lib.data.scans.objects import Objects
from cdfkd_lib.lidar.pairs import Pairs
from cdfkd_lib.lidar.presets import PRESETS
from cdfkd_lib.lidar.stage import Study
from cdfkd_lib.runs.store import RunStore


@pytest.fixture(scope="session")
def pairs():
    """Blobs whose size, and crops whose colour, give the class. Some have one point.

    The class `rare` is in one scene only, and `absent` in none.
    """
    rng = np.random.default_rng(0)
    labels = np.array([2, 2, *rng.integers(2, size=158)])
    counts = np.where(np.arange(160) % 20, rng.integers(10, 90, 160), 1)
    points, crops = [], []
    for label, count in zip(labels, counts, strict=True):
        spread = np.array([0.2, 1.0, 2.0][label]) * (1, 1, 0.3, 0.02)
        points.append(rng.normal((*rng.uniform(5, 30, 2), -1, 0.3), spread, (count, 4)))
        pixels = rng.integers(60, size=(16, 16, 3)) + 150 * np.eye(3)[label]
        Image.fromarray(np.uint8(pixels)).save(content := io.BytesIO(), "JPEG")
        crops.append(np.frombuffer(content.getvalue(), np.uint8))
    objects = Objects(
        ("thin", "wide", "rare", "absent"),
        labels,
        np.arange(160) // 16,
        np.arange(160) % 16,
        np.zeros((4, 3)),
        np.concatenate(points, dtype=np.float32),
        np.cumsum([0, *counts]),
        np.concatenate(crops),
        np.cumsum([0, *map(len, crops)]),
    )
    return Pairs("blobs", objects, objects.frames.astype(str))


@pytest.fixture
def recipe():
    return PRESETS["smoke"].recipe


@pytest.fixture
def lidar_study(pairs, workspace):
    return Study(pairs, RunStore(workspace / "runs"), torch.device("cpu"))
