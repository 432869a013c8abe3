"""What every reader of scans yields. Lengths are metres in the LiDAR's own frame, with z up."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from pathlib import Path

import numpy as np
from PIL import Image

from cdfkd_lib.data.headers import header_size
from cdfkd_lib.data.images import read_image
from cdfkd_lib.errors import InputError

_SIGNS = np.array(list(product((-1.0, 1.0), repeat=3)))
EDGES = np.array([ends for ends in combinations(range(8), 2) if ends[0] ^ ends[1] in (1, 2, 4)])
_NEAREST = 0.1  # metres in front of a camera


@dataclass(frozen=True, eq=False)
class Boxes:
    names: tuple[str, ...]  # of their classes
    centres: np.ndarray  # (N, 3)
    sizes: np.ndarray  # (N, 3): length, width, height
    rotations: np.ndarray  # (N, 3, 3): the columns point forward, left and up

    @cached_property
    def corners(self) -> np.ndarray:
        """(N, 8, 3). `EDGES` joins them."""
        local = _SIGNS * self.sizes[:, None] / 2
        return self.centres[:, None] + local @ self.rotations.swapaxes(1, 2)

    def where(self, positions: np.ndarray) -> "Boxes":
        parts = (part[positions] for part in (self.centres, self.sizes, self.rotations))
        return Boxes(tuple(self.names[position] for position in positions), *parts)

    def members(self, points: np.ndarray) -> list[np.ndarray]:
        """For each box, the positions of the points (P, 3 or more) in it or on it."""
        x, y = np.ascontiguousarray(points[:, :2].T)
        reaches = np.linalg.norm(self.sizes, axis=1) / 2 + 1e-3
        members = []
        for centre, size, rotation, reach in zip(
            self.centres, self.sizes, self.rotations, reaches, strict=True
        ):
            near = np.flatnonzero(np.abs(x - np.float32(centre[0])) <= reach)
            near = near[np.abs(y[near] - centre[1]) <= reach]
            local = (points[near, :3] - centre) @ rotation
            members.append(near[(np.abs(local) <= size / 2).all(axis=1)])
        return members


@dataclass(frozen=True, eq=False)
class Camera:
    """Positions lie on pixel edges: the top-left pixel's centre is (0.5, 0.5)."""

    name: str
    matrix: np.ndarray  # (3, 4): a point to (column, row, 1) times its depth
    size: tuple[int, int]  # width, height
    photo: Callable[[], Image.Image]  # in RGB

    @classmethod
    def of_file(cls, name: str, calibration: np.ndarray, path: Path) -> "Camera":
        """A calibration puts pixel centres on whole numbers."""
        to_edges = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
        return cls(name, to_edges @ calibration, header_size(str(path)), lambda: read_image(path))

    def pixels(self) -> np.ndarray:
        """(H, W, 3) uint8."""
        return np.array(self.photo())

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions (..., 2) and depths. What is not in front of the camera gets NaN positions."""
        scaled = self._scaled(points)
        return _divided(scaled), scaled[..., 2]

    def sees(self, positions: np.ndarray) -> np.ndarray:
        return ((positions >= 0) & (positions < self.size)).all(axis=-1)

    def outlines(self, boxes: Boxes) -> np.ndarray:
        """(N, 4) left, top, right and bottom, cut to the image: 0 wide or high out of view."""
        ends = self.edges(boxes).reshape(-1, EDGES.size, 2)
        low, high = np.fmin.reduce(ends, axis=1), np.fmax.reduce(ends, axis=1)
        return np.nan_to_num(np.hstack([low, high])).clip(0, self.size * 2)

    def edges(self, boxes: Boxes) -> np.ndarray:
        """(N, 12, 2, 2): the positions of each edge's ends, NaN if it is behind the camera."""
        ends = self._scaled(boxes.corners)[:, EDGES]
        others = ends[:, :, ::-1]
        depth, other_depth = ends[..., 2:], others[..., 2:]
        # An end behind the camera would project to the wrong side, so it slides to the front.
        slides = (depth < _NEAREST) & (other_depth > _NEAREST)
        shares = slides * (_NEAREST - depth) / np.where(slides, other_depth - depth, 1)
        return _divided(ends + shares * (others - ends))

    def _scaled(self, points: np.ndarray) -> np.ndarray:
        return points[..., :3] @ self.matrix[:, :3].T + self.matrix[:, 3]


@dataclass(frozen=True, eq=False)
class Frame:
    points: np.ndarray  # (P, 4) float32: x, y, z, and intensity from 0 to 1
    boxes: Boxes
    cameras: tuple[Camera, ...]


@dataclass(frozen=True, eq=False)
class Recording:
    """Frames by their numbers. Each is read when it is asked for."""

    name: str
    classes: tuple[str, ...]  # those that the study uses by default
    all_classes: tuple[str, ...]
    scenes: dict[int, str]  # the frames of one scene or drive show the same objects
    read: Callable[[int], Frame]
    files: Callable[[int], list[Path]]  # all that a frame is read from
    synthetic: bool = False


def read_scan(path: Path, columns: int, top_intensity: float) -> np.ndarray:
    """A file of float32 points with x, y, z and intensity first, as (P, 4)."""
    content = path.read_bytes()
    if len(content) % (4 * columns):
        raise InputError(
            f"The scan {path} is truncated: its {len(content):,} bytes are no whole number of "
            f"points of {4 * columns} bytes."
        )
    points = np.frombuffer(content, "<f4").reshape(-1, columns)[:, :4]
    points = points / np.array([1, 1, 1, top_intensity], np.float32)
    is_number = np.isfinite(points)  # drivers write NaN for a beam that did not return
    return points if is_number.all() else points[is_number.all(axis=1)]


def _divided(scaled: np.ndarray) -> np.ndarray:
    depth = scaled[..., 2:]
    return scaled[..., :2] / np.where(depth > _NEAREST / 2, depth, np.nan)
