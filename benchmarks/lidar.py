"""Classifying a scan's objects, and cutting objects from nuScenes against a plain devkit loop."""

import io
import shutil
from collections.abc import Iterator
from functools import partial

import numpy as np
from nuscenes.nuscenes import NuScenes
from nuscenes.utils.data_classes import LidarPointCloud
from nuscenes.utils.geometry_utils import points_in_box, view_points
from PIL import Image

from benchmarks import inputs
from benchmarks.nuscenes_folder import write_nuscenes
from benchmarks.timing import Line, line, medians
from cdfkd_lib.data.scans.loading import load_recording
from cdfkd_lib.data.scans.objects import CROP_SIDE, load_objects
from cdfkd_lib.data.scans.records import Boxes, Recording
from cdfkd_lib.lidar.config import Recipe
from cdfkd_lib.lidar.inference import Classifier
from cdfkd_lib.lidar.networks import create_network
from cdfkd_lib.runs.workspace import home

MIN_POINTS = 10


def measure() -> Iterator[Line]:
    for name, objects, points in (("", 60, 35_000), ("_600_objects", 600, 130_000)):
        yield line(f"lidar_classify{name}", *medians(_classifying(objects, points), repeats=15))
    for name, objects in (("", 35), ("_4_objects", 4), ("_150_objects", 150)):
        root = write_nuscenes(
            home() / f"nuscenes{name}",
            dict.fromkeys(("scene-1", "scene-2", "scene-3"), ""),
            objects,
            points=35_000,
            photo=inputs.picture(1600, 900),
        )
        with inputs.quietly():  # neither side's time holds the loading of the tables
            recording, devkit = load_recording(root, 0), NuScenes("v1.0-mini", str(root), False)
            ours, theirs = medians(partial(_extract, recording), partial(devkit_loop, devkit))
            note = f"{_extract(recording)} and {len(devkit_loop(devkit))} objects"
        yield line(f"lidar_extract{name}", ours, "a nuscenes-devkit loop", theirs, note)


def _classifying(objects: int, points: int) -> partial:
    """From a whole scan and its boxes to probabilities, with the standard student on the CPU."""
    rng, recipe = np.random.default_rng(0), Recipe()
    scan = np.float32(rng.uniform((-30, -30, -2, 0), (30, 30, 0, 1), (points, 4)))
    centres = rng.uniform((-28, -28, -1), (28, 28, -1), (objects, 3))
    sizes, turns = np.tile([4.5, 2, 1.6], (objects, 1)), np.tile(np.eye(3), (objects, 1, 1))
    network = create_network(recipe.student.size, 4)
    classifier = Classifier(network, tuple("abcd"), recipe.sampling.points)
    return partial(classifier.probabilities, scan, Boxes(("a",) * objects, centres, sizes, turns))


def _extract(recording: Recording) -> int:
    shutil.rmtree(home() / "cache" / "objects", ignore_errors=True)
    return len(load_objects(recording, list(recording.scenes), recording.all_classes, MIN_POINTS))


def devkit_loop(devkit: NuScenes) -> list[tuple[np.ndarray, bytes]]:
    """Each object's points, and its crop from the first camera that sees it."""
    pairs = []
    for sample in devkit.sample:
        path, boxes, _ = devkit.get_sample_data(sample["data"]["LIDAR_TOP"])
        scan = LidarPointCloud.from_file(path).points
        cut = {box.token: scan[:, points_in_box(box, scan[:3])] for box in boxes}
        cut = {token: points for token, points in cut.items() if points.shape[1] >= MIN_POINTS}
        for token in (t for channel, t in sample["data"].items() if channel.startswith("CAM")):
            path, boxes, intrinsic = devkit.get_sample_data(token, selected_anntokens=list(cut))
            photo = Image.open(path)  # decoded at its first crop
            for box in boxes:
                corners = view_points(box.corners(), intrinsic, normalize=True)[:2].T
                low, high = corners.min(axis=0).clip(0), corners.max(axis=0).clip(max=photo.size)
                centre, half = (low + high) / 2, 1.25 * (high - low).max() / 2
                crop = photo.crop((*(centre - half), *(centre + half)))
                crop = crop.resize((CROP_SIDE,) * 2, Image.Resampling.BILINEAR, reducing_gap=2)
                crop.save(content := io.BytesIO(), "JPEG", quality=95)
                pairs.append((cut.pop(box.token), content.getvalue()))
    return pairs
