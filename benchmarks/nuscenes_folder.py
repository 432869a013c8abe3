"""A made-up nuScenes folder that the devkit loads, for the tests and the benchmark."""

import json
from pathlib import Path

import numpy as np
from PIL import Image
from pyquaternion import Quaternion


def write_nuscenes(
    root: Path,
    scenes: dict[str, str],
    objects: int = 4,
    points: int = 5000,
    photo: Image.Image | None = None,
) -> Path:
    """Two samples for each scene and its description. Every reading has a tilted pose.

    Without a `photo`, a front camera sees red and a back one green, and the objects stand before
    them in turn. With one, six cameras show it, and the objects lie all around.
    """
    rng = np.random.default_rng(0)
    (width, height), reach = (photo.size, 40) if photo else ((160, 90), 12)
    names = "attribute visibility sample sample_data sample_annotation instance ego_pose scene"
    tables = {name: [] for name in [*names.split(), "sensor", "calibrated_sensor"]}
    categories = ["vehicle.car", "human.pedestrian.child", "movable_object.barrier", "animal"]
    tables["category"] = [{"token": name, "name": name} for name in categories]
    tables["log"] = [{"token": "log"}]
    tables["map"] = [{"token": "map", "log_tokens": ["log"], "filename": "map.png"}]
    (root / "v1.0-mini").mkdir(parents=True)
    Image.new("L", (8, 8)).save(root / "map.png")

    def pose(centre: object, spread: object, turn: Quaternion) -> dict:
        tilt = Quaternion(axis=rng.normal(size=3), angle=0.05)
        return {"translation": list(rng.normal(centre, spread, 3)), "rotation": list(tilt * turn)}

    forward = Quaternion(0.5, -0.5, 0.5, -0.5)
    turns = {"LIDAR_TOP": Quaternion(axis=(0, 0, 1), degrees=-90)}
    bearings = (
        {f"CAM_{a}": a for a in range(0, 360, 60)} if photo else {"CAM_FRONT": 0, "CAM_BACK": 180}
    )
    turns |= {name: Quaternion(axis=(0, 0, 1), degrees=a) * forward for name, a in bearings.items()}
    focal = 0.79 * width if photo else 80
    for channel, turn in turns.items():
        modality = "lidar" if channel == "LIDAR_TOP" else "camera"
        tables["sensor"].append({"token": channel, "channel": channel, "modality": modality})
        intrinsic = [[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]]
        tables["calibrated_sensor"].append(
            {"token": channel, "sensor_token": channel, "camera_intrinsic": intrinsic}
            | pose(0, 0.5, turn)
        )
    tables["scene"] = [{"token": n, "name": n, "description": d} for n, d in scenes.items()]
    for time in range(2 * len(scenes)):
        sample, place = f"sample-{time}", np.array([400, 1100 + time, 0])
        tables["sample"].append(
            {"token": sample, "timestamp": time, "scene_token": list(scenes)[time // 2]}
            | {"prev": ""}
        )
        for sensor in tables["sensor"]:
            channel, token = sensor["channel"], f"{sample}-{sensor['channel']}"
            is_scan = channel == "LIDAR_TOP"
            path = root / f"{token}.{'pcd.bin' if is_scan else 'jpg'}"
            if is_scan:
                low, high = (-reach, -reach, -2, 0, 0), (reach, reach, 2, 255, 31)
                np.float32(rng.uniform(low, high, (points, 5))).tofile(path)
            else:
                colour = "green" if channel == "CAM_BACK" else "red"
                (photo or Image.new("RGB", (width, height), colour)).save(path)
            tables["ego_pose"].append({"token": token} | pose(place, 0.2, Quaternion()))
            tables["sample_data"].append(
                {"token": token, "sample_token": sample, "ego_pose_token": token}
                | {"calibrated_sensor_token": channel, "filename": path.name}
                | {"is_key_frame": True, "width": width, "height": height}
            )
        for number in range(objects):
            category, offset = categories[number % 4], np.array([8 * (-1) ** number, 0, 0])
            if photo:
                bearing = Quaternion(axis=(0, 0, 1), degrees=rng.uniform(0, 360))
                category, offset = categories[0], bearing.rotate([rng.uniform(8, 36), 0, 0])
            token, turn = f"{sample}-{number}", Quaternion(axis=(0, 0, 1), angle=number + time)
            tables["instance"].append({"token": token, "category_token": category})
            tables["sample_annotation"].append(
                {"token": token, "sample_token": sample, "instance_token": token}
                | {"size": [2, 4.5, 1.6], "visibility_token": "1" if time == 1 else "4"}
                | pose(place + offset, (1, 2, 0.2), turn)
            )
    for name, rows in tables.items():
        (root / "v1.0-mini" / f"{name}.json").write_text(json.dumps(rows))
    return root
