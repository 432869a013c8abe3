"""COCO JSON files, each of which is one list of one domain."""

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from cdfkd_lib.data.box_table import CROWD, WrittenBoxes
from cdfkd_lib.data.coco_images import place_images, subfolders
from cdfkd_lib.data.domain import (
    CLUTTER,
    Entry,
    composed,
    domain_named,
    is_list,
    list_named,
    read_limited,
    require_stated_size,
)
from cdfkd_lib.data.headers import header_size
from cdfkd_lib.data.listing import Listings
from cdfkd_lib.errors import InputError
from cdfkd_lib.runs.progress import say

_OTHER_TASKS = ("captions_", "person_keypoints_", "image_info_", "panoptic_", "stuff_")
_MAX_FILES = 100  # in a folder. More are one file an image, which is not COCO.


class CocoDomain:
    format = "COCO"

    def __init__(self, folder: Path, files: dict[Path, Any], is_shared: bool) -> None:
        self.folder, self._listings = folder, Listings()
        self.lists: dict[str, set[str]] = {}
        self._images: dict[str, tuple[Entry, Any, list[Any], dict[str, Any]]] = {}
        for path, content in files.items():
            list_name = list_named(str(path.relative_to(folder))) or "test"
            try:
                self._add(path, content, list_name, is_shared)
            except (LookupError, TypeError, AttributeError) as error:
                raise InputError(f"{path} is not as COCO defines it: {error!r}.") from error

    def locate(self, ids: list[str]) -> list[Entry]:
        entries = (self._images[i][0] for i in ids)
        return [e._replace(image=path) for e in entries if (path := self._listings.find(e.image))]

    def read(self, entry: Entry) -> WrittenBoxes:
        (_, image, annotations, names), (path,) = self._images[entry.id], entry.labels
        size = header_size(entry.image)
        boxes = WrittenBoxes(*size, [], [], [])
        try:
            stated = [float(image.get(side) or 0) for side in ("width", "height")]
            for annotation in annotations:
                if (category := str(annotation.get("category_id"))) not in names:
                    raise ValueError(f"its category {category} is not among `categories`")
                if not isinstance(names[category], str | int) or not str(names[category]).strip():
                    raise ValueError(f"its category {category} has no name")
                boxes.corners.extend(_corners(annotation))
                boxes.names.append(str(names[category]))
                boxes.difficult.append(CROWD * bool(int(annotation.get("iscrowd") or 0)))
        except (ValueError, TypeError) as error:
            raise InputError(f"Cannot read {image['file_name']} in {path}: {error}.") from error
        require_stated_size(path, entry.image, stated, size)
        return boxes

    def _add(self, path: Path, content: Any, list_name: str, is_shared: bool) -> None:
        names = _by_id(path, content, "categories")
        images, annotations = _by_id(path, content, "images"), defaultdict(list)
        for annotation in content["annotations"]:
            if (owner := str(annotation["image_id"])) not in images:
                raise InputError(f"{path} has a box for the image {owner}, which it does not list.")
            annotations[owner].append(annotation)
        written = [image["file_name"].replace("\\", "/") for image in images.values()]
        files = place_images(written, path, self.folder, list_name, is_shared, self._listings)
        named = {number: category["name"] for number, category in names.items()}
        ids = self.lists.setdefault(list_name, set())
        for (number, image), file in zip(images.items(), files, strict=True):
            entry = Entry(composed(file), file, (str(path),))
            if entry.id in ids:
                raise InputError(f"{path} labels {file}, which its {list_name} list has already.")
            ids.add(entry.id)
            self._images[entry.id] = entry, image, annotations[number], named


def domains_in(folder: Path) -> dict[str, CocoDomain]:
    """By name, which is empty for a folder's only domain."""
    tops = [folder, *filter(is_list, subfolders(folder))]
    inner = [p for top in tops for p in subfolders(top) if p.name.lower() == "annotations"]
    groups: dict[str, dict[Path, Any]] = defaultdict(dict)
    for place in (*tops, *inner):
        paths = sorted(place.glob("*.json", case_sensitive=False))
        for path in paths if len(paths) <= _MAX_FILES else ():
            # A trainval file beside a train file only repeats it and the val file.
            repeats = (
                "trainval" in path.name
                and path.with_name(path.name.replace("trainval", "train")) in paths
            )
            if (
                not repeats
                and not path.name.startswith((*CLUTTER, *_OTHER_TASKS))
                and (content := _parsed(path))
            ):
                groups[domain_named(path.stem)][path] = content
    is_shared = len(groups) > 1
    return {
        name * is_shared: CocoDomain(folder, files, is_shared) for name, files in groups.items()
    }


def _parsed(path: Path) -> Any:
    """None for JSON of another kind, and for a list without labels."""
    try:
        content = json.loads(read_limited(path, "COCO file"))
    except (ValueError, RecursionError) as error:
        is_meant = list_named(path.stem) or domain_named(path.stem) != path.stem
        if is_meant or path.parent.name.lower() == "annotations":
            raise InputError(f"Cannot read {path}: {error}") from error
        return None
    if not isinstance(content, dict) or "images" not in content:
        return None
    if not content.get("annotations"):
        say(f"{path} has no annotations, so it is left out.")
        return None
    return content


def _by_id(path: Path, content: Any, table: str) -> dict[str, Any]:
    """Ids become text, as some tools write 7 in one table and "7" in another."""
    rows = {str(row["id"]): row for row in content[table]}
    if len(rows) < len(content[table]):
        raise InputError(f"In {path}, two {table} have the same id.")
    return rows


def _corners(annotation: Any) -> list[float]:
    if box := annotation.get("bbox"):
        if not isinstance(box, list) or len(box) != 4:
            raise ValueError(f"a bbox must be [x, y, width, height], not {box!r}")
        left, top, width, height = map(float, box)
        # Rounded, or a box that ends on the image's edge could count as crossing it.
        corners = [left, top, round(left + width, 6), round(top + height, 6)]
    elif (polygons := annotation.get("segmentation")) and isinstance(polygons, list):
        x, y = ([float(value) for own in polygons for value in own[axis::2]] for axis in (0, 1))
        corners = [min(x), min(y), max(x), max(y)]
    else:
        raise ValueError("an annotation has neither a bbox nor a polygon")
    if not math.isfinite(sum(corners)):
        raise ValueError(f"a bbox holds {corners}")
    return corners
