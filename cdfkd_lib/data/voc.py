"""Pascal VOC folders, as the Diverse Weather Dataset lays them out: one for each domain."""

import os
import re
import unicodedata
import warnings
from pathlib import Path

from cdfkd_lib.data.box_cache import cached_table
from cdfkd_lib.data.box_table import BoxTable, tabulate
from cdfkd_lib.data.images import SUFFIXES
from cdfkd_lib.data.voc_xml import read_annotation
from cdfkd_lib.errors import InputError

LAYOUT = "DOMAIN/VOC2007/{Annotations, JPEGImages, ImageSets/Main/train.txt}"
_PARTS = ("Annotations", "ImageSets", "JPEGImages")
_LISTS = ("train", "val", "test", "trainval")
_MAX_DEPTH = 4
_CLUTTER = (".", "__MACOSX")
_WRAPPER = re.compile(r"voc(20\d\d.*|devkit)", re.IGNORECASE)  # says nothing about the domain
_CLASS_FLAG = re.compile(r"\s+(-1|0|1)$")  # "000005 -1", as in VOC's lists for one class
_FOLDER_PREFIX = re.compile(r"^(.*/)?(JPEGImages|Annotations)/|^\./", re.IGNORECASE)


class VocDomain:
    """One VOC folder. Its lists and file names are read at once, its labels on demand."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._images = _Files(_child(folder, "JPEGImages"), SUFFIXES)
        self._labels = _Files(_child(folder, "Annotations"), (".xml",))
        self.lists = self._read_lists(_child(_child(folder, "ImageSets"), "Main"))

    def read(self, list_name: str, ids: list[str]) -> tuple[list[Path], BoxTable]:
        """The listed images that have both of their files, and their boxes."""
        found = [i for i in ids if i in self._images.by_id and i in self._labels.by_id]
        if not found:
            raise InputError(
                f"None of the {len(ids)} {list_name} images of {self.folder}, such as {ids[0]!r}, "
                "has a file in both JPEGImages and Annotations."
            )
        images, labels = self._images.locate(found), self._labels.locate(found)
        table = cached_table(
            self.folder,
            list_name,
            labels + images,
            lambda: tabulate(map(read_annotation, labels, images)),
        )
        return [self._images.folder / self._images.by_id[i] for i in found], table

    def _read_lists(self, folder: Path) -> dict[str, set[str]]:
        paths = {name: _child(folder, f"{name}.txt") for name in _LISTS}
        lists = {name: self._read_list(path) for name, path in paths.items() if _is_entry(path)}
        if not any(lists.values()):
            raise InputError(f"{folder} lists no image in train.txt, val.txt or test.txt.")
        if trainval := lists.pop("trainval", None):
            lists["train"] = lists.get("train") or trainval - lists.get("val", set())
        return lists

    def _read_list(self, path: Path) -> set[str]:
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
        lines = {line.strip() for line in _composed(text).splitlines()} - {""}
        known = self._images.by_id.keys()
        # Decided for the whole list, as "photo 1" may be an image's name.
        if known.isdisjoint(lines) and all(map(_CLASS_FLAG.search, lines)):
            lines = {_CLASS_FLAG.sub("", line) for line in lines}
        return {line if line in known else _id_in_path(line) for line in lines}


class _Files:
    """The files under a folder by id: their path from there, without the suffix.

    Names stay strings: at tens of thousands of files, making and hashing Paths adds up.
    """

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
                    image_id = _composed(name.rpartition(".")[0])
                    if self.by_id.setdefault(image_id, name) != name:
                        self._ambiguous.add(image_id)
                elif entry.is_dir() and name.count("/") < _MAX_DEPTH:
                    self._add(f"{name}/", suffixes)


def find_domains(root: Path) -> dict[str, VocDomain]:
    """Every VOC folder under `root`, by name. Warns of each folder beside them that holds none."""
    folders, left_out = _search(root, _MAX_DEPTH)
    if not folders:
        held = ", ".join(sorted(path.name for path in root.iterdir())[:10]) or "nothing"
        raise InputError(f"No VOC domain in {root}. Expected {LAYOUT}; found {held}.")
    for path in left_out:
        warnings.warn(f"{path} is left out: no {LAYOUT} was found in it.", stacklevel=1)
    domains: dict[str, VocDomain] = {}
    for folder in folders:
        names = [part for part in folder.parts[1:] if not _WRAPPER.fullmatch(part)] or [folder.name]
        name = _composed(names[-1])
        if name in domains:
            raise InputError(f"Two domains are called {name}: {domains[name].folder}, {folder}.")
        domains[name] = VocDomain(folder)
    return domains


def _search(folder: Path, depth: int) -> tuple[list[Path], list[Path]]:
    """The VOC folders from `folder` down, and the other folders that might be meant as domains."""
    if not os.access(folder, os.R_OK | os.X_OK):
        return [], []
    with os.scandir(folder) as entries:
        # A dangling link counts too: it may be a target on a disk that is not mounted.
        names = [e.name for e in entries if e.is_dir() or (e.is_symlink() and not e.is_file())]
    children = {name: name.lower() for name in sorted(names) if not name.startswith(_CLUTTER)}
    lacking = [part for part in _PARTS if part.lower() not in children.values()]
    # Only VOC's own spelling marks a half-made domain: COCO has an `annotations` folder too.
    if lacking and children.keys() & _PARTS:
        raise InputError(f"{folder} lacks {', '.join(lacking)}.")

    found, left_out = [] if lacking else [folder], []
    others = [name for name in children if lacking or children[name] not in map(str.lower, _PARTS)]
    for name in others if depth else []:
        below, left_out_below = _search(folder / name, depth - 1)
        found += below
        if below:
            left_out += left_out_below
        elif lacking:  # inside a VOC folder, others such as SegmentationClass are normal
            left_out.append(folder / name)
    return found, left_out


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


def _composed(text: str) -> str:
    """macOS stores the é of a file name as e and an accent; editors write one character."""
    return unicodedata.normalize("NFC", text)
