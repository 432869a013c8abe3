"""nuScenes as detection data: every camera's keyframes, with the 3D boxes' outlines."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cdfkd_lib.data.box_table import WrittenBoxes
from cdfkd_lib.data.domain import Entry
from cdfkd_lib.data.scans import nuscenes
from cdfkd_lib.runs.progress import say

SOURCE = "day"
_TARGETS = ("night", "rain")  # the words in a scene's description; a rainy night is a night
_BARELY_VISIBLE = "1"  # 0 to 40%
_VALIDATION_EVERY = 10  # training scenes


@dataclass
class NuScenesDomain:
    devkit: Any
    folder: Path  # of the tables
    lists: dict[str, set[str]]  # tokens of the cameras' readings
    format: str = "nuScenes"

    def locate(self, ids: list[str]) -> list[Entry]:
        """Images that were not downloaded are left out, as trainval comes in ten archives."""
        tables = tuple(map(str, sorted(self.folder.glob("[!.]*.json"))))
        paths = {token: self.devkit.get_sample_data_path(token) for token in ids}
        return [Entry(token, path, tables) for token, path in paths.items() if Path(path).is_file()]

    def read(self, entry: Entry) -> WrittenBoxes:
        from shapely.geometry import MultiPoint, box

        devkit, photo = self.devkit, self.devkit.get("sample_data", entry.id)
        sample, to_world = devkit.get("sample", photo["sample_token"]), nuscenes.pose(devkit, photo)
        camera = nuscenes.read_camera(devkit, photo, to_world)
        boxes = nuscenes.read_boxes(devkit, sample, to_world)
        written = WrittenBoxes(*camera.size, [], [], [])
        for token, name, ends in zip(sample["anns"], boxes.names, camera.edges(boxes), strict=True):
            ends = ends[~np.isnan(ends).any(axis=2)]
            if name not in nuscenes.CLASSES or not len(ends):
                continue
            # The devkit's rule. Cutting the outline instead would be too wide at the image's edge.
            seen = MultiPoint(ends).convex_hull.intersection(box(0, 0, *camera.size))
            if seen.area:
                visibility = devkit.get("sample_annotation", token).get("visibility_token")
                written.corners.extend(seen.bounds)
                written.names.append(name)
                written.difficult.append(visibility == _BARELY_VISIBLE)
        return written


def find_domains(tables: Path) -> dict[str, NuScenesDomain]:
    """The day scenes of nuScenes' own `val` split are the source's test list."""
    devkit = nuscenes.load_devkit(tables)  # first, as it explains a missing package
    from nuscenes.utils.splits import val

    domains: dict[str, NuScenesDomain] = {}
    lists, trained = {}, 0
    for scene in sorted(devkit.scene, key=lambda scene: scene["name"]):
        words = re.findall("[a-z]+", scene["description"].lower())
        name = next((target for target in _TARGETS if target in words), SOURCE)
        part = "test"
        if name == SOURCE and scene["name"] not in val:
            trained += 1
            part = "train" if trained % _VALIDATION_EVERY else "val"
        domain = domains.setdefault(name, NuScenesDomain(devkit, tables, {}))
        lists[scene["token"]] = domain.lists.setdefault(part, set())
    for sample in devkit.sample:
        photos = (token for channel, token in sample["data"].items() if channel.startswith("CAM"))
        lists[sample["scene_token"]].update(photos)
    for name, domain in domains.items():
        for part in [part for part, ids in domain.lists.items() if not domain.locate(list(ids))]:
            say(f"No {part} image of {name} was downloaded, so that list is left out.")
            del domain.lists[part]
    return {name: domains[name] for name in sorted(domains) if domains[name].lists}
