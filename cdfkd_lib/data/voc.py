"""Pascal VOC folders, as the Diverse Weather Dataset lays them out: one for each domain."""

import math
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from cdfkd_lib.data.images import SUFFIXES, upright_size
from cdfkd_lib.data.records import Dataset, LabelledImage, Split
from cdfkd_lib.errors import InputError, require_choice

LAYOUT = "DOMAIN/VOC2007/{Annotations, JPEGImages, ImageSets/Main/train.txt}"
_PARTS = {"Annotations", "JPEGImages", "ImageSets"}
_LISTS = ("train", "val", "test")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_MAX_DEPTH = 4
_MIN_SIDE = 1.0  # pixels


@dataclass(frozen=True)
class _Annotation:
    """One XML file's objects as written, before clipping."""

    path: Path
    width: int
    height: int
    boxes: np.ndarray
    names: list[str]
    difficult: list[bool]


def read_voc(root: Path, source: str | None = None) -> Dataset:
    """Read every domain under `root`. The source is the one with a train and a test list."""
    root = root.resolve()
    return read_domains(root.name, _find_domains(root), source)


def read_domains(
    name: str, folders: dict[str, Path], source: str | None, classes: tuple[str, ...] = ()
) -> Dataset:
    """Read each domain from its folder. The classes default to those of the source."""
    lists = {domain: _read_lists(folder) for domain, folder in folders.items()}
    source = _choose_source(name, lists, source)
    _refuse_overlap(source, lists[source])

    found = {split: _annotations(folders[source], ids) for split, ids in lists[source].items()}
    classes = classes or tuple(sorted({n for own in found.values() for a in own for n in a.names}))
    splits = {
        split: _split(source, split, found[split], classes, len(ids))
        for split, ids in lists[source].items()
    }
    targets = []
    for domain in [domain for domain in folders if domain != source]:
        # Nothing of a target is trained on, so all of its lists are test images.
        ids = sorted({image for listed in lists[domain].values() for image in listed})
        targets.append(
            _split(domain, "test", _annotations(folders[domain], ids), classes, len(ids))
        )
    return Dataset(name, classes, splits["train"], splits.get("val"), splits["test"], (*targets,))


def _find_domains(root: Path) -> dict[str, Path]:
    folders: dict[str, Path] = {}
    for parent, children, _ in os.walk(root, followlinks=True):
        folder = Path(parent)
        children[:] = sorted(c for c in children if not c.startswith((".", "__MACOSX")))
        if found := _PARTS.intersection(children):
            if found != _PARTS:
                raise InputError(f"{folder} lacks {', '.join(sorted(_PARTS - found))}.")
            domain = (folder.parent if folder.name.upper().startswith("VOC20") else folder).name
            if domain in folders:
                raise InputError(f"Two domains are called {domain}: {folders[domain]}, {folder}.")
            folders[domain] = folder
        if found or len(folder.relative_to(root).parts) == _MAX_DEPTH:
            children.clear()
    if not folders:
        held = ", ".join(sorted(path.name for path in root.iterdir())[:10]) or "nothing"
        raise InputError(f"No VOC domain in {root}. Expected {LAYOUT}; found {held}.")
    return folders


def _read_lists(folder: Path) -> dict[str, list[str]]:
    """Image ids by list, sorted, so that the order of the lines changes no run."""
    lists = {}
    for name in _LISTS:
        path = folder / "ImageSets" / "Main" / f"{name}.txt"
        if not path.is_file():
            continue
        try:
            lines = path.read_text(encoding="utf-8-sig").splitlines()
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
        if ids := {_image_id(line.strip()) for line in lines} - {""}:
            lists[name] = sorted(ids)
    if not lists:
        raise InputError(f"{folder} lists no image in ImageSets/Main/{{train,val,test}}.txt.")
    return lists


def _image_id(line: str) -> str:
    stem, _, suffix = line.rpartition(".")
    return stem if f".{suffix.lower()}" in SUFFIXES else line


def _choose_source(name: str, lists: dict[str, dict[str, list[str]]], source: str | None) -> str:
    candidates = [domain for domain, held in lists.items() if {"train", "test"} <= held.keys()]
    if source is not None and candidates:
        require_choice("source", source, candidates)
        return source
    if len(candidates) == 1:
        return candidates[0]
    found = "; ".join(f"{domain} ({', '.join(held)})" for domain, held in lists.items())
    advice = "Name one with `source`." if candidates else "The source needs both."
    raise InputError(
        f"{len(candidates)} domains in {name} have a train and a test list. {advice} "
        f"Found: {found}."
    )


def _refuse_overlap(source: str, lists: dict[str, list[str]]) -> None:
    if shared := sorted(set(lists["train"]) & set(lists["test"])):
        raise InputError(
            f"{len(shared)} images of {source} are in both train.txt and test.txt, such as "
            f"{shared[0]}. Remove them from one list."
        )


def _annotations(folder: Path, ids: list[str]) -> list[_Annotation]:
    """The listed images that have both of their files."""
    images = _files_by_id(folder / "JPEGImages", SUFFIXES, set(ids))
    labels = _files_by_id(folder / "Annotations", (".xml",), set(ids))
    found = [_parse(labels[i], images[i]) for i in ids if i in images and i in labels]
    if not found:
        raise InputError(
            f"None of the {len(ids)} images of a list in {folder}, such as {ids[0]!r}, has a file "
            "in both JPEGImages and Annotations."
        )
    return found


def _files_by_id(folder: Path, suffixes: tuple[str, ...], ids: set[str]) -> dict[str, Path]:
    files = [f for f in folder.iterdir() if f.stem in ids and f.suffix.lower() in suffixes]
    if twice := [stem for stem, count in Counter(f.stem for f in files).items() if count > 1]:
        raise InputError(f"{folder} holds more than one file for {twice[0]!r}. Keep one.")
    return {file.stem: file for file in files}


def _parse(path: Path, image: Path) -> _Annotation:
    width, height = upright_size(image)
    try:
        root = ElementTree.parse(path).getroot()
        if root.tag != "annotation":
            raise ValueError(f"it starts with <{root.tag}>, not <annotation>")
        stated = [_number(root.find("size"), side, default=0) for side in ("width", "height")]
        objects = root.findall("object")
        boxes = [[_number(o.find("bndbox"), corner) for corner in _CORNERS] for o in objects]
        difficult = [_is_difficult(o) for o in objects]
        names = [" ".join(o.findtext("name", "").lower().split()) for o in objects]
        if not all(names):
            raise ValueError("an <object> has no <name>")
    except (ElementTree.ParseError, ValueError, LookupError, OSError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from error
    if all(stated) and stated != [width, height]:
        raise InputError(
            f"{path} describes an image of {stated[0]:g}x{stated[1]:g}, but {image.name} is "
            f"{width}x{height}. Was it resized or rotated after labelling?"
        )
    return _Annotation(image, width, height, np.array(boxes).reshape(-1, 4), names, difficult)


def _number(parent: ElementTree.Element | None, tag: str, default: float | None = None) -> float:
    text = "" if parent is None else parent.findtext(tag, "").strip()
    if not text and default is not None:
        return default
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"<{tag}> must be a number such as 12.5, not {text!r}")
    return value


def _is_difficult(element: ElementTree.Element) -> bool:
    text = element.findtext("difficult", "").strip().lower()
    return text == "true" or (
        text not in ("false", "unspecified") and _number(element, "difficult", default=0) != 0
    )


def _split(
    domain: str, name: str, annotations: list[_Annotation], classes: tuple[str, ...], listed: int
) -> Split:
    """Clip and filter here, once, so that every view and every score has the same boxes."""
    positions = {class_name: position for position, class_name in enumerate(classes)}
    images, clipped, dropped = [], 0, 0
    unknown: Counter[str] = Counter()
    for a in annotations:
        boxes = a.boxes.clip(0, [a.width, a.height, a.width, a.height])
        labels = np.array([positions.get(n, -1) for n in a.names], dtype=np.int64)
        # The margin keeps a box from 3.1 to 4.1, which is 0.9999 wide in floating point.
        keep = (boxes[:, 2:] - boxes[:, :2] > _MIN_SIDE - 1e-6).all(axis=1) & (labels >= 0)
        unknown.update(n for n in a.names if n not in positions)
        clipped += int(((boxes != a.boxes).any(axis=1) & keep).sum())
        dropped += int((~keep).sum())
        difficult = np.array(a.difficult, dtype=bool)
        kept = boxes[keep].astype(np.float32), labels[keep], difficult[keep]
        images.append(LabelledImage(a.path, a.width, a.height, *kept))
    missing = listed - len(images)
    return Split(domain, name, tuple(images), clipped, dropped, missing, tuple(sorted(unknown)))
