"""nuScenes' keyframes, through its devkit. Frames are numbered by scene name, then by time."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cdfkd_lib.data.scans.records import Boxes, Camera, Frame, Recording, read_scan
from cdfkd_lib.errors import InputError
from cdfkd_lib.runs.progress import say

LAYOUT = "{v1.0-mini or v1.0-trainval, samples, maps}"
CLASSES = ("pedestrian", "bicycle", "car", "motorcycle", "bus", "truck")  # shared with the thesis
ALL_CLASSES = (*CLASSES, "trailer", "construction_vehicle", "barrier", "traffic_cone")
_LIDAR = "LIDAR_TOP"


def open_nuscenes(name: str, tables: Path) -> Recording:
    """`tables` is the version folder."""
    devkit = _devkit(tables)
    names = {scene["token"]: scene["name"] for scene in devkit.scene}
    samples = sorted(devkit.sample, key=lambda s: (names[s["scene_token"]], s["timestamp"]))
    table_files = sorted(tables.glob("[!.]*.json"))

    def files(number: int) -> list[Path]:
        return [*table_files, *(_path(devkit, r) for r in _readings(devkit, samples[number]))]

    scenes = {number: names[sample["scene_token"]] for number, sample in enumerate(samples)}
    return Recording(
        name, CLASSES, ALL_CLASSES, scenes, lambda n: _frame(devkit, samples[n]), files
    )


def _devkit(tables: Path) -> Any:
    say(f"Loading the tables of nuScenes {tables.name}.")
    from nuscenes.nuscenes import NuScenes  # it loads OpenCV and scikit-learn

    class Devkit(NuScenes):
        def __load_table__(self, name: str) -> Any:
            try:
                return json.loads((tables / f"{name}.json").read_bytes())
            except ValueError as error:
                raise InputError(f"Cannot read {tables / name}.json: {error}") from error

    try:
        return Devkit(tables.name, str(tables.parent), verbose=False)
    except (AssertionError, KeyError) as error:
        raise InputError(f"nuscenes-devkit cannot load {tables}: {error!r}") from error


def _readings(devkit: Any, sample: dict[str, Any]) -> list[dict[str, Any]]:
    """The LiDAR's, then each camera's."""
    if _LIDAR not in sample["data"]:
        raise InputError(f"The nuScenes sample {sample['token']} has no {_LIDAR} scan.")
    channels = [_LIDAR, *sorted(name for name in sample["data"] if name.startswith("CAM"))]
    return [devkit.get("sample_data", sample["data"][channel]) for channel in channels]


def _path(devkit: Any, reading: dict[str, Any]) -> Path:
    return Path(devkit.get_sample_data_path(reading["token"]))


def _frame(devkit: Any, sample: dict[str, Any]) -> Frame:
    from nuscenes.eval.detection.utils import category_to_detection_name

    lidar, *photos = _readings(devkit, sample)
    to_world = _to_world(devkit, lidar)
    cameras = []
    for photo in photos:  # each was taken at its own time, and so from its own pose
        sensor = devkit.get("calibrated_sensor", photo["calibrated_sensor_token"])
        to_camera = np.linalg.inv(_to_world(devkit, photo)) @ to_world
        matrix = np.array(sensor["camera_intrinsic"]) @ to_camera[:3]
        cameras.append(Camera.of_file(photo["channel"], matrix, _path(devkit, photo)))

    labels = list(map(partial(devkit.get, "sample_annotation"), sample["anns"]))
    poses = np.linalg.inv(to_world) @ np.reshape([_pose(label) for label in labels], (-1, 4, 4))
    categories = (label["category_name"] for label in labels)
    boxes = Boxes(
        tuple(category_to_detection_name(name) or name for name in categories),
        poses[:, :3, 3],
        np.reshape([label["size"] for label in labels], (-1, 3))[:, [1, 0, 2]],  # width is first
        poses[:, :3, :3],
    )
    points = read_scan(_path(devkit, lidar), columns=5, top_intensity=255)
    return Frame(points, boxes, tuple(cameras))


def _to_world(devkit: Any, reading: dict[str, Any]) -> np.ndarray:
    vehicle, sensor = (
        _pose(devkit.get(table, reading[f"{table}_token"]))
        for table in ("ego_pose", "calibrated_sensor")
    )
    return vehicle @ sensor


def _pose(record: dict[str, Any]) -> np.ndarray:
    from pyquaternion import Quaternion

    pose = Quaternion(record["rotation"]).transformation_matrix
    pose[:3, 3] = record["translation"]
    return pose
