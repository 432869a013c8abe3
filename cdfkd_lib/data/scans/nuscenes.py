"""nuScenes' keyframes, through its devkit. Frames are numbered by scene name, then by time."""

import json
from functools import partial
from importlib.util import find_spec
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


def holds_tables(folder: Path) -> bool:
    """v1.0-test has no labels."""
    return (folder / "sample_annotation.json").is_file() and folder.name != "v1.0-test"


def open_nuscenes(name: str, tables: Path) -> Recording:
    """`tables` is the version folder."""
    devkit = load_devkit(tables)
    names = {scene["token"]: scene["name"] for scene in devkit.scene}
    samples = sorted(devkit.sample, key=lambda s: (names[s["scene_token"]], s["timestamp"]))
    table_files = sorted(tables.glob("[!.]*.json"))

    def files(number: int) -> list[Path]:
        return [
            *table_files,
            *(reading_path(devkit, r) for r in _readings(devkit, samples[number])),
        ]

    scenes = {number: names[sample["scene_token"]] for number, sample in enumerate(samples)}
    return Recording(
        name, CLASSES, ALL_CLASSES, scenes, lambda n: _frame(devkit, samples[n]), files
    )


def load_devkit(tables: Path) -> Any:
    if not find_spec("nuscenes"):
        raise InputError("nuScenes needs its devkit: pip install --no-deps nuscenes-devkit")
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


def reading_path(devkit: Any, reading: dict[str, Any]) -> Path:
    return Path(devkit.get_sample_data_path(reading["token"]))


def _frame(devkit: Any, sample: dict[str, Any]) -> Frame:
    lidar, *photos = _readings(devkit, sample)
    to_world = pose(devkit, lidar)
    cameras = tuple(read_camera(devkit, photo, to_world) for photo in photos)
    points = read_scan(reading_path(devkit, lidar), columns=5, top_intensity=255)
    return Frame(points, read_boxes(devkit, sample, to_world), cameras)


def read_camera(devkit: Any, photo: dict[str, Any], to_world: np.ndarray) -> Camera:
    """For points in the frame of `to_world`. Each photo has its own time, and so its own pose."""
    sensor = devkit.get("calibrated_sensor", photo["calibrated_sensor_token"])
    to_camera = np.linalg.inv(pose(devkit, photo)) @ to_world
    matrix = np.array(sensor["camera_intrinsic"]) @ to_camera[:3]
    return Camera.of_file(photo["channel"], matrix, reading_path(devkit, photo))


def read_boxes(devkit: Any, sample: dict[str, Any], to_world: np.ndarray) -> Boxes:
    from nuscenes.eval.detection.utils import category_to_detection_name

    labels = list(map(partial(devkit.get, "sample_annotation"), sample["anns"]))
    poses = np.linalg.inv(to_world) @ np.reshape([_matrix(label) for label in labels], (-1, 4, 4))
    categories = (label["category_name"] for label in labels)
    return Boxes(
        tuple(category_to_detection_name(name) or name for name in categories),
        poses[:, :3, 3],
        np.reshape([label["size"] for label in labels], (-1, 3))[:, [1, 0, 2]],  # width is first
        poses[:, :3, :3],
    )


def pose(devkit: Any, reading: dict[str, Any]) -> np.ndarray:
    """(4, 4), from the sensor to the world."""
    vehicle, sensor = (
        _matrix(devkit.get(table, reading[f"{table}_token"]))
        for table in ("ego_pose", "calibrated_sensor")
    )
    return vehicle @ sensor


def _matrix(record: dict[str, Any]) -> np.ndarray:
    from pyquaternion import Quaternion

    matrix = Quaternion(record["rotation"]).transformation_matrix
    matrix[:3, 3] = record["translation"]
    return matrix
