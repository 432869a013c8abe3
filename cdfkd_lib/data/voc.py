"""Pascal VOC folders, as the Diverse Weather Dataset lays them out: one for each domain."""

import os
import re
from pathlib import Path

from cdfkd_lib.data.box_table import WrittenBoxes
from cdfkd_lib.data.domain import LIST_WORDS, Entry, composed, read_text
from cdfkd_lib.data.images import SUFFIXES
from cdfkd_lib.data.voc_xml import read_annotation
from cdfkd_lib.errors import InputError
from cdfkd_lib.runs.progress import say

LAYOUT = "DOMAIN/VOC2007/{Annotations, JPEGImages, ImageSets/Main/train.txt}"
PARTS = ("Annotations", "ImageSets", "JPEGImages")
_MAX_DEPTH = 4
_CLASS_FLAG = re.compile(r"\s+(-1|0|1)$")  # "000005 -1", as in VOC's lists for one class
_FOLDER_PREFIX = re.compile(r"^(.*/)?(JPEGImages|Annotations)/|^\./", re.IGNORECASE)


class VocDomain:
    """One VOC folder. Its lists and file names are read at once, its labels on demand."""

    format = "VOC"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._images = _Files(_child(folder, "JPEGImages"), SUFFIXES)
        self._labels = _Files(_child(folder, "Annotations"), (".xml",))
        self.lists = self._read_lists(_child(_child(folder, "ImageSets"), "Main"))

    def locate(self, ids: list[str]) -> list[Entry]:
        found = [i for i in ids if i in self._images.by_id and i in self._labels.by_id]
        return list(map(Entry, found, self._images.locate(found), zip(self._labels.locate(found))))

    def read(self, entry: Entry) -> WrittenBoxes:
        return read_annotation(entry.labels[0], entry.image)

    def _read_lists(self, folder: Path) -> dict[str, set[str]]:
        paths = {
            path.stem.lower(): path
            for path in sorted(folder.glob("[!.]*.txt", case_sensitive=False))
        }
        known = {name: path for name, path in paths.items() if name in LIST_WORDS}
        lists: dict[str, set[str]] = {}
        for name, path in (known or paths).items():
            part = name if name == "trainval" else LIST_WORDS.get(name, "test")
            lists.setdefault(part, set()).update(self._read_list(path))
        for path in (paths[name] for name in paths if known and name not in known):
            if not _CLASS_FLAG.search(read_text(path).strip()):  # else it is VOC's list for a class
                say(f"{path} is left out: lists are called train, val, trainval or test.")
        if not any(lists.values()):
            raise InputError(f"{folder} lists no image in train.txt, val.txt or test.txt.")
        if trainval := lists.pop("trainval", None):
            lists["train"] = lists.get("train") or trainval - lists.get("val", set())
            lists["val"] = lists.get("val") or trainval - lists["train"]
        return {name: lists[name] for name in ("train", "val", "test") if name in lists}

    def _read_list(self, path: Path) -> set[str]:
        lines = {line.strip() for line in composed(read_text(path)).splitlines()} - {""}
        known = self._images.by_id.keys()
        # Decided for the whole list, as "photo 1" may be an image's name.
        if known.isdisjoint(lines) and all(map(_CLASS_FLAG.search, lines)):
            lines = {_CLASS_FLAG.sub("", line) for line in lines}
        return {line if line in known else _id_in_path(line) for line in lines}


class _Files:
    """The files under a folder by id: their path from there, without the suffix."""

    def __init__(self, folder: Path, suffixes: tuple[str, ...]) -> None:
        self.folder = folder
        self.by_id: dict[str, str] = {}
        self._ambiguous: set[str] = set()
        self._add("", suffixes)

    def locate(self, ids: list[str]) -> list[str]:
        if twice := self._ambiguous.intersection(ids):
            raise InputError(f"{self.folder} has more than one file for {min(twice)!r}. Keep one.")
        prefix = f"{self.folder}{os.sep}"
        return [prefix + self.by_id[i] for i in ids]

    def _add(self, subfolder: str, suffixes: tuple[str, ...]) -> None:
        with os.scandir(self.folder / subfolder) as entries:
            for entry in entries:
                name = subfolder + entry.name
                if name.lower().endswith(suffixes):
                    image_id = composed(name.rpartition(".")[0])
                    if self.by_id.setdefault(image_id, name) != name:
                        self._ambiguous.add(image_id)
                elif entry.is_dir() and name.count("/") < _MAX_DEPTH:
                    self._add(f"{name}/", suffixes)


def _child(folder: Path, name: str) -> Path:
    """In any case, as on Windows and macOS."""
    if not _is_entry(folder / name) and folder.is_dir():
        for path in sorted(folder.iterdir()):
            if path.name.lower() == name.lower():
                return path
    return folder / name


def _is_entry(path: Path) -> bool:
    """Also of a dangling link, which must give an error rather than be passed over."""
    return os.path.lexists(path)


def _id_in_path(line: str) -> str:
    """Lists are often made with `ls` or `find`: `JPEGImages/000005.jpg` means `000005`."""
    line = _FOLDER_PREFIX.sub("", line.replace("\\", "/"))
    return line.rpartition(".")[0] if line.lower().endswith((*SUFFIXES, ".xml")) else line
