"""COCO JSON files, each of which is one list of one domain."""

import json
import math
import os
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any

from cdfkd_lib.data.box_table import CROWD, WrittenBoxes
from cdfkd_lib.data.domain import (
    CLUTTER,
    Entry,
    composed,
    list_named,
    loose,
    read_limited,
    require_stated_size,
)
from cdfkd_lib.data.headers import header_size
from cdfkd_lib.data.listing import Listings
from cdfkd_lib.errors import InputError

_FILLER = re.compile(r"instances?|annotations?|labels?|coco|default|result|det|\d*", re.IGNORECASE)
_OTHER_TASKS = ("captions_", "person_keypoints_", "image_info_", "panoptic_", "stuff_")
_IMAGE_FOLDERS = ("images", "data", "jpegimages")
_MAX_FILES = 100  # in a folder. More are one file an image, which is not COCO.
_SAMPLE = 200


class CocoDomain:
    format = "COCO"

    def __init__(self, folder: Path, files: dict[Path, Any], name: str = "") -> None:
        """`name` is the domain's, where it shares the folder with others."""
        self.folder, self._listings = folder, Listings()
        self.lists: dict[str, set[str]] = {}
        self._images: dict[str, tuple[Entry, Any, list[Any], dict[Any, str]]] = {}
        for path, content in files.items():
            list_name = list_named(path.stem) or (
                path.parent != folder and list_named(path.parent.name)
            )
            try:
                self._add(path, content, list_name or "test", name)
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
                boxes.corners.extend(_corners(annotation))
                boxes.names.append(names[category])
                boxes.difficult.append(CROWD * bool(int(annotation.get("iscrowd") or 0)))
        except (ValueError, TypeError) as error:
            raise InputError(f"Cannot read {image['file_name']} in {path}: {error}.") from error
        require_stated_size(path, entry.image, stated, size)
        return boxes

    def _add(self, path: Path, content: Any, list_name: str, domain: str) -> None:
        names = _by_id(path, content, "categories")
        images, annotations = _by_id(path, content, "images"), defaultdict(list)
        for annotation in content["annotations"]:
            if (owner := str(annotation["image_id"])) not in images:
                raise InputError(f"{path} has a box for the image {owner}, which it does not list.")
            annotations[owner].append(annotation)
        written = [image["file_name"].replace("\\", "/") for image in images.values()]
        files = self._placed(written, _image_folders(self.folder, path, list_name, domain))
        if len(set(files)) < len(files):
            twice = next(file for file in files if files.count(file) > 1)
            raise InputError(f"{path} lists {twice} twice.")
        named = {number: str(category["name"]) for number, category in names.items()}
        for (number, image), file in zip(images.items(), files, strict=True):
            entry = Entry(composed(file), file, (str(path),))
            self.lists.setdefault(list_name, set()).add(entry.id)
            self._images[entry.id] = entry, image, annotations[number], named

    def _placed(self, written: list[str], folders: list[Path]) -> list[str]:
        """In the first folder that holds the most. Exports keep paths of other machines, too."""
        spellings = written, [PurePosixPath(name).name for name in written]
        options = [(folder, names) for names in spellings for folder in folders]

        def files(option: tuple[Path, list[str]], step: int = 1) -> list[str]:
            return [os.path.normpath(option[0] / name) for name in option[1][::step]]

        def found(option: tuple[Path, list[str]]) -> int:
            return sum(
                bool(self._listings.find(f)) for f in files(option, len(written) // _SAMPLE + 1)
            )

        return files(max(options, key=found))


def domains_in(folder: Path) -> dict[str, CocoDomain]:
    """By name, which is empty for a folder's only domain."""
    places = [p for p in _subfolders(folder) if p.name.lower() == "annotations" or is_list(p)]
    groups: dict[str, dict[Path, Any]] = defaultdict(dict)
    for place in (folder, *places):
        paths = sorted(place.glob("*.json", case_sensitive=False))
        for path in paths if len(paths) <= _MAX_FILES else ():
            if not path.name.startswith((*CLUTTER, *_OTHER_TASKS)) and (content := _parsed(path)):
                groups[_domain_named(path.stem)][path] = content
    if len(groups) == 1:
        return {"": CocoDomain(folder, groups.popitem()[1])}
    return {name: CocoDomain(folder, files, name) for name, files in groups.items()}


def is_list(folder: Path) -> bool:
    """`train` or `val2017`, but not `night_test`, which is a domain."""
    return bool(list_named(folder.name)) and not _domain_named(folder.name)


def _domain_named(stem: str) -> str:
    """`instances_night_rainy_val2017` -> `night_rainy`."""
    words = re.split(r"[-_.\s]+", stem)
    return "_".join(word for word in words if not (list_named(word) or _FILLER.fullmatch(word)))


def _parsed(path: Path) -> Any:
    """None for JSON of another kind, and for a list without labels."""
    try:
        content = json.loads(read_limited(path, "COCO file"))
    except (ValueError, RecursionError) as error:
        is_meant = list_named(path.stem) or _domain_named(path.stem) != path.stem
        if is_meant or path.parent.name.lower() == "annotations":
            raise InputError(f"Cannot read {path}: {error}") from error
        return None
    return (
        content
        if isinstance(content, dict) and {"images", "annotations"} <= content.keys()
        else None
    )


def _by_id(path: Path, content: Any, table: str) -> dict[str, Any]:
    """Ids become text, as some tools write 7 in one table and "7" in another."""
    rows = {str(row["id"]): row for row in content[table]}
    if len(rows) < len(content[table]):
        raise InputError(f"In {path}, two {table} have the same id.")
    return rows


def _image_folders(folder: Path, path: Path, list_name: str, domain: str) -> list[Path]:
    """The most particular first: `images/val` may hold other pictures under `images`' names."""
    tops = [folder, *(p for p in _subfolders(folder) if p.name.lower() in _IMAGE_FOLDERS)]
    below = [inner for top in tops for inner in _subfolders(top)]
    own = [p for p in below if domain and loose(_domain_named(p.name)) == loose(domain)]
    lists = [p for top in (*own, *tops) for p in _subfolders(top) if is_list(p)]
    named = [p for p in (*lists, *own) if list_named(p.name) in (list_name, None)]
    places = [*([path.parent] if path.parent != folder else []), *named, *reversed(tops)]
    return [inner for place in places for inner in (place, place / "images", place / "data")]


def _subfolders(folder: Path) -> list[Path]:
    return sorted(p for p in folder.glob("*/") if not p.name.startswith(CLUTTER))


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
