"""Boxes as a reader found them, in columns, and the one place that clips and drops them."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cdfkd_lib.data.records import LabelledImage, Split
from cdfkd_lib.errors import InputError

CROWD = 2  # among the values of `difficult`
_MIN_SIDE = 1.0  # pixels
_FEW_SWAPPED = 10  # fewer boxes than this are slips, whatever their share of a list


class WrittenBoxes(NamedTuple):
    """One image's boxes as its label file has them."""

    width: int
    height: int
    corners: list[float]  # left, top, right and bottom of one box after the other, in pixels
    names: list[str]
    difficult: list[int]  # 0, 1 or CROWD


@dataclass(frozen=True, eq=False)
class BoxTable:
    """The N boxes of M images. Columns let one NumPy call handle a whole list."""

    sizes: np.ndarray  # (M, 2) int64: width, height
    counts: np.ndarray  # (M,) int64: boxes in each image
    corners: np.ndarray  # (N, 4) float64
    name_positions: np.ndarray  # (N,) int64, into `names`
    difficult: np.ndarray  # (N,) int8
    names: tuple[str, ...]  # distinct and sorted


def tabulate(images: Iterable[WrittenBoxes]) -> BoxTable:
    sizes, counts, corners, spellings, difficult = [], [], [], [], []
    for image in images:
        sizes.append((image.width, image.height))
        counts.append(len(image.names))
        corners += image.corners
        spellings += image.names
        difficult += image.difficult
    names = sorted(set(map(_class_name, set(spellings))))
    positions = {spelling: names.index(_class_name(spelling)) for spelling in set(spellings)}
    return BoxTable(
        np.array(sizes, dtype=np.int64).reshape(-1, 2),
        np.array(counts, dtype=np.int64),
        np.array(corners, dtype=np.float64).reshape(-1, 4),
        np.array([positions[spelling] for spelling in spellings], dtype=np.int64),
        np.array(difficult, dtype=np.int8),
        tuple(names),
    )


def _class_name(spelling: str) -> str:
    return unicodedata.normalize("NFC", " ".join(spelling.lower().split()))


def make_split(
    domain: str,
    name: str,
    paths: Sequence[Path],
    table: BoxTable,
    classes: tuple[str, ...],
    missing_images: int = 0,
) -> Split:
    """Clip and filter here, once, so that every view and every score has the same boxes."""
    owners = np.repeat(np.arange(len(paths)), table.counts)
    starts, ends = table.corners[:, :2], table.corners[:, 2:]
    swapped = np.flatnonzero((starts > ends).any(axis=1))
    if len(swapped) >= _FEW_SWAPPED and 2 * len(swapped) > len(owners):
        raise InputError(
            f"{len(swapped)} of the {len(owners)} {name} boxes of {domain} end before they start, "
            f"such as {table.corners[swapped[0]].tolist()} in the labels of "
            f"{paths[owners[swapped[0]]]}. Are widths and heights given where the right and "
            "bottom edges belong?"
        )
    boxes = np.hstack([np.minimum(starts, ends), np.maximum(starts, ends)])
    boxes = boxes.clip(0, np.tile(table.sizes, 2)[owners])

    positions = [classes.index(n) if n in classes else -1 for n in table.names]
    labels = np.array(positions, dtype=np.int64)[table.name_positions]
    # The margin keeps a box from 3.1 to 4.1, which is 0.9999 wide in floating point.
    keep = (boxes[:, 2:] - boxes[:, :2] > _MIN_SIDE - 1e-6).all(axis=1) & (labels >= 0)
    clipped = int(((boxes != table.corners).any(axis=1) & keep).sum())

    marks = table.difficult[keep]
    columns = boxes[keep].astype(np.float32), labels[keep], marks > 0, marks == CROWD
    bounds = pairwise(np.searchsorted(owners[keep], np.arange(len(paths) + 1)).tolist())
    images = tuple(
        LabelledImage(path, width, height, *(column[i:j] for column in columns))
        for path, (width, height), (i, j) in zip(paths, table.sizes.tolist(), bounds, strict=True)
    )
    unknown = tuple(n for n in table.names if n not in classes)
    return Split(domain, name, images, clipped, int((~keep).sum()), missing_images, unknown)
