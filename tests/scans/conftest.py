import json

import numpy as np
import pytest
from PIL import Image
from pyquaternion import Quaternion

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
def nuscenes(tmp_path):
    """Two scenes of two samples. Every reading has a tilted pose of its own."""
    root, rng = tmp_path / "my nuscenes", np.random.default_rng(0)
    names = "attribute visibility sample sample_data sample_annotation instance ego_pose scene"
    tables = {name: [] for name in [*names.split(), "sensor", "calibrated_sensor"]}
    categories = ["vehicle.car", "human.pedestrian.child", "movable_object.barrier", "animal"]
    tables["category"] = [{"token": name, "name": name} for name in categories]
    tables["log"] = [{"token": "log"}]
    tables["map"] = [{"token": "map", "log_tokens": ["log"], "filename": "map.png"}]
    (root / "v1.0-mini").mkdir(parents=True)
    Image.new("L", (8, 8)).save(root / "map.png")

    def pose(centre, spread, turn):
        tilt = Quaternion(axis=rng.normal(size=3), angle=0.05)
        return {"translation": list(rng.normal(centre, spread, 3)), "rotation": list(tilt * turn)}

    forward = Quaternion(0.5, -0.5, 0.5, -0.5)
    backward = Quaternion(axis=(0, 0, 1), degrees=180) * forward
    turns = {"LIDAR_TOP": Quaternion(axis=(0, 0, 1), degrees=-90), "CAM_FRONT": forward}
    for channel, turn in (turns | {"CAM_BACK": backward}).items():
        modality = "lidar" if channel == "LIDAR_TOP" else "camera"
        tables["sensor"].append({"token": channel, "channel": channel, "modality": modality})
        intrinsic = [[80, 0, 80], [0, 80, 45], [0, 0, 1]]
        tables["calibrated_sensor"].append(
            {"token": channel, "sensor_token": channel, "camera_intrinsic": intrinsic}
            | pose(0, 0.5, turn)
        )
    tables["scene"] = [{"token": name, "name": name} for name in ("scene-2", "scene-1")]
    for time in range(4):
        sample, place = f"sample-{time}", np.array([400, 1100 + time, 0])
        tables["sample"].append(
            {"token": sample, "timestamp": time, "scene_token": f"scene-{2 - time // 2}"}
            | {"prev": ""}
        )
        for sensor in tables["sensor"]:
            channel, token = sensor["channel"], f"{sample}-{sensor['channel']}"
            is_scan = channel == "LIDAR_TOP"
            path = root / f"{token}.{'pcd.bin' if is_scan else 'jpg'}"
            if is_scan:
                points = rng.uniform((-12, -12, -2, 0, 0), (12, 12, 2, 255, 31), (5000, 5))
                np.float32(points).tofile(path)
            else:
                Image.new("RGB", (160, 90), "green" if channel == "CAM_BACK" else "red").save(path)
            tables["ego_pose"].append({"token": token} | pose(place, 0.2, Quaternion()))
            tables["sample_data"].append(
                {"token": token, "sample_token": sample, "ego_pose_token": token}
                | {"calibrated_sensor_token": channel, "filename": path.name}
                | {"is_key_frame": True, "width": 160, "height": 90}
            )
        for number, category in enumerate(categories):
            token, turn = f"{sample}-{number}", Quaternion(axis=(0, 0, 1), angle=number + time)
            tables["instance"].append({"token": token, "category_token": category})
            tables["sample_annotation"].append(
                {"token": token, "sample_token": sample, "instance_token": token}
                | {"size": [2, 4.5, 1.6]}
                | pose(place + np.array([8 * (-1) ** number, 0, 0]), (1, 2, 0.2), turn)
            )
    for name, rows in tables.items():
        (root / "v1.0-mini" / f"{name}.json").write_text(json.dumps(rows))
    return root
