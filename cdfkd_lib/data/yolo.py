"""YOLO data sets: a YAML file that names the classes and lists, and a text file for each image."""

import math
import os
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from cdfkd_lib.data.box_table import WrittenBoxes
from cdfkd_lib.data.domain import CLUTTER, LIST_WORDS, Entry, composed, list_named, read_text
from cdfkd_lib.data.headers import header_size
from cdfkd_lib.data.images import SUFFIXES
from cdfkd_lib.data.listing import Listings
from cdfkd_lib.errors import InputError
from cdfkd_lib.runs.progress import say

_NOTHING = ("", "null", "~", "None")
_UNREADABLE = (".avif", ".dng", ".heic", ".heif", ".jp2", ".mpo", ".pfm")  # they count as missing
_MAX_SHARE = 1.5  # of the image's side. Beyond it, a number is in pixels.


class YoloDomain:
    format = "YOLO"

    def __init__(self, path: Path, config: dict[str, Any]) -> None:
        self.folder, self._path, self._listings = path.parent, path, Listings()
        self._has_keypoints, self._root = "kpt_shape" in config, str(config.get("path", ""))
        self._names = _class_names(path, config["names"])
        self._files: dict[str, str] = {}
        self.lists: dict[str, set[str]] = {}
        for key, given in config.items():
            places = [
                p for p in (given if isinstance(given, list) else [given]) if p not in _NOTHING
            ]
            if key.lower() in LIST_WORDS and places:
                self._add(LIST_WORDS[key.lower()], [str(place) for place in places])
            elif list_named(key) and places:
                say(f"`{key}` in {path} is left out. Give each domain a YAML file of its own.")
        if not self.lists:
            raise InputError(f"{path} names no train, val or test images that have labels.")

    def locate(self, ids: list[str]) -> list[Entry]:
        """An image without a label file is background, as YOLO has it."""
        found = ((i, self._listings.find(self._files[i])) for i in ids)
        return [
            Entry(i, image, (*self._labels(image), str(self._path)))
            for i, image in found
            if image and image.lower().endswith(SUFFIXES)
        ]

    def read(self, entry: Entry) -> WrittenBoxes:
        width, height = header_size(entry.image)
        boxes = WrittenBoxes(width, height, [], [], [])
        for path in entry.labels[:-1]:
            for number, line in enumerate(read_text(path).splitlines(), start=1):
                if words := line.split():
                    try:
                        name, shares = self._parsed(words)
                    except ValueError as error:
                        raise InputError(
                            f"Cannot read line {number} of {path}: {error}."
                        ) from error
                    # To a hundredth of a pixel, which undoes the rounding of the shares.
                    sides = width, height, width, height
                    boxes.corners.extend(
                        round(a * b, 2) for a, b in zip(shares, sides, strict=True)
                    )
                    boxes.names.append(name)
                    boxes.difficult.append(False)
        return boxes

    def _parsed(self, words: list[str]) -> tuple[str, list[float]]:
        label, *values = map(float, words[:5] if self._has_keypoints else words)
        if label not in self._names:
            raise ValueError(f"class {words[0]} is not among the `names` of {self._path.name}")
        if not all(math.isfinite(value) and abs(value) <= _MAX_SHARE for value in values):
            raise ValueError("its numbers must be shares of the image's sides, and not pixels")
        if len(values) == 4:
            x, y, width, height = values
            return self._names[label], [
                x - width / 2,
                y - height / 2,
                x + width / 2,
                y + height / 2,
            ]
        if len(values) < 6 or len(values) % 2:
            raise ValueError("a class must be followed by x, y, width and height, or by a polygon")
        xs, ys = values[0::2], values[1::2]
        return self._names[label], [min(xs), min(ys), max(xs), max(ys)]

    def _add(self, name: str, places: list[str]) -> None:
        found = {place: self._resolved(place, self.folder) for place in places}
        if missing := [place for place, path in found.items() if not path]:
            say(f"{self._path} names {missing[0]}, which is not there, so that list is left out.")
            return
        files = {
            composed(file): file for path in found.values() if path for file in self._images(path)
        }
        if not any(map(self._labels, files.values())):
            say(f"No {name} image of {self._path} has a label file, so that list is left out.")
            return
        if twice := [s for s, n in Counter(f.rpartition(".")[0] for f in files).items() if n > 1]:
            raise InputError(
                f"Several images are called {twice[0]}, and share its labels. Keep one."
            )
        self._files |= files
        self.lists[name] = set(files)

    def _resolved(self, place: str, start: Path, is_image: bool = False) -> Path | None:
        """Data sets are moved, and exports write a folder too many, so a path's end may do."""
        whole, root = (PurePosixPath(own.replace("\\", "/")) for own in (place, self._root))
        parts = [part for part in whole.parts if part not in ("..", "/")]
        inside = [start / root.name / whole, start / whole] if parts == list(whole.parts) else []
        if not inside or ":" in place or is_image:
            # `images` alone would match any list's, and so would an image without its list.
            shortest = min(3 if is_image else 1 if list_named(whole.stem) else 2, len(parts))
            inside += [start.joinpath(*parts[-n:]) for n in range(len(parts), shortest - 1, -1)]
        written, near = _first([start / root / whole]), _first(inside)
        if whole.parts[:1] == ("..",) and written and (start.parent / self._path.name).is_file():
            return near  # that is the list of the data set around this one
        if not (written and near) or written.is_relative_to(start) or written.samefile(near):
            return written or near
        if whole.parts[:1] == ("..",):  # Roboflow's way to write the file's own folder
            return near
        raise InputError(
            f"{self._path} names {written}, but {near} lies beside it. Correct its paths."
        )

    def _images(self, place: Path) -> list[str]:
        if place.is_dir():
            return [
                os.path.join(folder, name)  # noqa: PTH118 (a Path is slow)
                for folder, _, names in os.walk(place, followlinks=True)
                if not any(
                    part.startswith(CLUTTER) for part in Path(folder).relative_to(place).parts
                )
                for name in names
                if name.lower().endswith((*SUFFIXES, *_UNREADABLE)) and not name.startswith(CLUTTER)
            ]
        lines = [line.strip().replace("\\", "/") for line in read_text(place).splitlines()]
        return [
            str(
                self._resolved(line, place.parent, is_image=True)
                or self._resolved(line, self.folder, is_image=True)
                or place.parent / line
            )
            for line in lines
            if line
        ]

    def _labels(self, image: str) -> tuple[str, ...]:
        """In the last `images` folder's twin `labels`, or else beside the image."""
        beside = f"{image.rpartition('.')[0]}.txt"
        twins = [
            f"{os.sep}{labels}{os.sep}".join(beside.rsplit(f"{os.sep}{images}{os.sep}", 1))
            for images, labels in (("images", "labels"), ("Images", "Labels"))
            if f"{os.sep}{images}{os.sep}" in beside
        ]
        return tuple(filter(None, map(self._listings.find, (*twins, beside))))[:1]


def domains_in(folder: Path) -> dict[str, YoloDomain]:
    """By name, which is empty for a folder's only domain."""
    configs = {}
    for path in sorted(folder.glob("[!.]*.y*ml", case_sensitive=False)):
        text = read_text(path)
        try:
            config = yaml.load(text, yaml.BaseLoader)  # all text, so a class `no` stays a word
        except yaml.YAMLError as error:
            if "names" in text:
                raise InputError(f"Cannot read {path}: {error}") from error
            continue
        if isinstance(config, dict) and "names" in config:
            configs[path] = config
    return {
        path.stem if len(configs) > 1 else "": YoloDomain(path, config)
        for path, config in configs.items()
    }


def _first(paths: list[Path]) -> Path | None:
    return next((Path(os.path.normpath(path)) for path in paths if path.exists()), None)


def _class_names(path: Path, names: Any) -> dict[float, str]:
    pairs = dict(enumerate(names)) if isinstance(names, list) else names
    if isinstance(pairs, dict) and all(
        str(number).isdecimal() and isinstance(name, str) for number, name in pairs.items()
    ):
        return {float(number): name for number, name in pairs.items()}
    raise InputError(f"`names` in {path} must be a list of names, or numbers with their names.")
