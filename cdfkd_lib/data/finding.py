"""Which domains a folder holds, in which format."""

import os
import re
import warnings
from pathlib import Path

from cdfkd_lib.data import coco, nuscenes_images, voc, yolo
from cdfkd_lib.data.domain import CLUTTER, Domain, composed, is_list
from cdfkd_lib.data.scans import nuscenes
from cdfkd_lib.errors import InputError
from cdfkd_lib.runs.workspace import home

LAYOUTS = f"{voc.LAYOUT}, COCO JSON beside its images, a YOLO data.yaml, or nuScenes"
_MAX_DEPTH = 4
_WRAPPER = re.compile(r"voc(20\d\d.*|devkit)", re.IGNORECASE)  # says nothing about the domain
_INNARDS = ("annotations", "imagesets", "jpegimages", "images", "labels")

_Found = list[tuple[str, Domain]]  # an empty name stands for the folder's


def find_domains(root: Path) -> dict[str, Domain]:
    """Every domain under `root`, by name. Warns of each folder beside them that holds none."""
    versions = [f for f in (root, *sorted(root.glob("v1.0-*"))) if nuscenes.holds_tables(f)]
    if len(versions) > 1:
        listed = ", ".join(map(str, versions))
        raise InputError(f"{root} holds several versions. Give one as `data`: {listed}.")
    if versions:
        return dict(nuscenes_images.find_domains(versions[0]))

    found, left_out = _search(root, _MAX_DEPTH)
    if not found:
        held = ", ".join(sorted(path.name for path in root.iterdir())[:10]) or "nothing"
        raise InputError(f"No domain in {root}. Expected {LAYOUTS}; found {held}.")
    for path in left_out:
        warnings.warn(f"{path} is left out: no labelled images were found in it.", stacklevel=1)
    domains: dict[str, Domain] = {}
    parents = [d.folder.parent for _, d in found if _WRAPPER.fullmatch(d.folder.name)]
    for own, domain in found:
        name = _name(own, domain.folder)
        if _WRAPPER.fullmatch(domain.folder.name) and parents.count(domain.folder.parent) > 1:
            name = f"{name}_{domain.folder.name}"  # VOC2007 beside VOC2012
        if name in domains:
            places = f"{domains[name].folder}, {domain.folder}"
            raise InputError(f"Two domains are called {name}: {places}.")
        domains[name] = domain
    return domains


def _name(own: str, folder: Path) -> str:
    parts = [part for part in folder.parts[1:] if not _WRAPPER.fullmatch(part)]
    return composed(own or (parts or [folder.name])[-1])


def _search(folder: Path, depth: int, is_part: bool = False) -> tuple[_Found, list[Path]]:
    """The domains from `folder` down, and the other folders that might be meant as domains.

    A list's folder `is_part` of the domain above it, and may still hold others.
    """
    if not os.access(folder, os.R_OK | os.X_OK):
        return [], []
    with os.scandir(folder) as entries:
        # A dangling link counts too: it may be a target on a disk that is not mounted.
        names = [e.name for e in entries if e.is_dir() or (e.is_symlink() and not e.is_file())]
    children = [folder / name for name in sorted(names) if not name.startswith(CLUTTER)]
    own = [] if is_part else _domains_in(folder, [child.name for child in children])

    found, left_out = list(own), []
    for child in children if depth else []:
        is_inside = bool(own) or is_part
        if child == home() or (is_inside and child.name.lower() in _INNARDS):
            continue
        below, left_out_below = _search(child, depth - 1, bool(own) and is_list(child))
        found += below
        if below:
            left_out += left_out_below
        # Inside a domain, others such as SegmentationClass are normal.
        elif not is_inside or (not is_list(child) and (child / "labels").is_dir()):
            left_out.append(child)
    return found, left_out


def _domains_in(folder: Path, children: list[str]) -> _Found:
    """Where a folder holds several formats, they are conversions of each other, so one is read."""
    lacking = [part for part in voc.PARTS if part.lower() not in map(str.lower, children)]
    if not lacking:
        return [("", voc.VocDomain(folder))]
    others = yolo.domains_in(folder) or coco.domains_in(folder)
    # Only VOC's own spelling marks a half-made domain: COCO has an `annotations` folder too.
    if not others and set(children) & set(voc.PARTS):
        raise InputError(f"{folder} lacks {', '.join(lacking)}.")
    return list(others.items())
