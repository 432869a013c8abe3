"""Small KITTI and nuScenes folders."""

import numpy as np
import pytest
from PIL import Image

# The camera is 1 m behind the LiDAR and looks along its x, with a focal length of 100 pixels.
CALIBRATION = """P2: 100 0 99.5 0 0 100 49.5 0 0 0 1 0
R0_rect: 1 0 0 0 1 0 0 0 1
Tr_velo_to_cam: 0 -1 0 0 0 0 -1 0 1 0 0 1
"""
LABELS = """Car 0 0 0 0 0 0 0 2 2 4 0 1 11 0
Pedestrian 0 0 0 0 0 0 0 2 1 1 5 1 21 0
DontCare -1 -1 -10 0 0 9 9 -1 -1 -1 -1000 -1000 -1000 -10
Van 0 0 0 0 0 0 0 2 2 4 0 1 -9 0
Tram 0 0 0 0 0 0 0 3 3 9 -9 1 30 0
"""
# Two in the car, one just beyond it, and one each in the pedestrian and in the van behind.
POINTS = [
    [10, 1.5, 0, 0.5],
    [9.5, -1.9, 0.9, 0.25],
    [11.5, 0, 0, 0],
    [20, -5, 0, 1],
    [-10, 0, 0, 0],
]


@pytest.fixture
def kitti(tmp_path):
    """Frames 0 and 2 alike, with a red left half and a blue right half."""
    root = tmp_path / "my kitti"
    for part in ("label_2", "calib", "velodyne", "image_2"):
        (root / "training" / part).mkdir(parents=True)
    image = Image.new("RGB", (200, 100), "blue")
    image.paste("red", (0, 0, 100, 100))
    for name in ("000000", "000002"):
        (root / f"training/label_2/{name}.txt").write_text(LABELS)
        (root / f"training/calib/{name}.txt").write_text(CALIBRATION)
        np.float32(POINTS).tofile(root / f"training/velodyne/{name}.bin")
        image.save(root / f"training/image_2/{name}.png")
    return root


@pytest.fixture
def write_nuscenes():
    from benchmarks import nuscenes_folder  # a bare GPU server lacks what it imports

    return nuscenes_folder.write_nuscenes


@pytest.fixture
def nuscenes(tmp_path, write_nuscenes):
    return write_nuscenes(tmp_path / "my nuscenes", {"scene-2": "", "scene-1": ""})


@pytest.fixture
def many_nuscenes(tmp_path, write_nuscenes):
    """scene-0003 is in nuScenes' own val split."""
    descriptions = ["Parking lot", "Train, terrain", "Bus", "Night, rain", "Rain, peds", "night"]
    scenes = {f"scene-{number:04}": text for number, text in enumerate(descriptions, start=1)}
    return write_nuscenes(tmp_path / "many nuscenes", scenes)
