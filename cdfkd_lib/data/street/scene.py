"""A scene, in metres: x along the street, y to the left, z up. The sensors stand over (0, 0)."""

from dataclasses import dataclass

import numpy as np

from .shapes import UNIT_CORNERS, Parts, Span, Vector, turn

CLASSES = ("bike", "bus", "car", "motor", "person", "rider", "truck")
DEFAULT_SIZE = (384, 192)
LANE_WIDTH = 3.3
PARKING_WIDTH = 2.2


@dataclass(frozen=True)
class Camera:
    """A level pinhole camera. Its picture is shifted, not tilted, to place the horizon."""

    height: float
    yaw: float
    focal: float  # in picture widths
    horizon: float  # in picture heights from the top

    @property
    def position(self) -> np.ndarray:
        return np.array([0.0, 0.0, self.height])

    @property
    def axes(self) -> np.ndarray:
        """Rows: forward, right, down."""
        return turn(self.yaw) * [[1], [-1], [-1]]

    def intrinsics(self, size: tuple[int, int] = DEFAULT_SIZE) -> tuple[float, np.ndarray]:
        """The focal length and the principal point, in pixels."""
        return self.focal * size[0], np.array([size[0] / 2, size[1] * self.horizon])

    def project(
        self, points: np.ndarray, size: tuple[int, int] = DEFAULT_SIZE
    ) -> tuple[np.ndarray, np.ndarray]:
        """(N, 2) pixel positions and (N,) depths. Points that are not in front get NaN pixels."""
        seen = (np.asarray(points)[..., :3] - self.position) @ self.axes.T
        focal, principal = self.intrinsics(size)
        depth = seen[..., :1]
        return principal + focal * seen[..., 1:] / np.where(depth > 0, depth, np.nan), depth[..., 0]


@dataclass(frozen=True)
class SceneObject:
    """A labelled object and its tight 3D box."""

    label: int  # position in CLASSES
    centre: Vector
    size: Vector  # length, width, height
    yaw: float  # radians from +x towards +y

    @property
    def name(self) -> str:
        return CLASSES[self.label]

    @property
    def corners(self) -> np.ndarray:
        return self.centre + (UNIT_CORNERS * self.size / 2) @ turn(self.yaw)  # (8, 3)

    def contains(self, points: np.ndarray, margin: float = 0.0) -> np.ndarray:
        """Which of (N, 3 or more) points lie in the box, grown by `margin` on every side."""
        local = (points[:, :3] - self.centre) @ turn(self.yaw).T
        return (np.abs(local) <= np.array(self.size) / 2 + margin).all(axis=1)


@dataclass(frozen=True)
class Street:
    """The ground plan: a road with a parking strip and a pavement on each side, and a side road."""

    middle: float  # y of the centre line
    lanes: int  # each way
    pavement: float  # width
    crossing: Span  # x of the side road's two kerbs

    @property
    def kerb(self) -> float:
        """Distance from the centre line."""
        return self.lanes * LANE_WIDTH + PARKING_WIDTH

    def in_crossing(self, x: float, margin: float = 0.0) -> bool:
        return self.crossing[0] - margin < x < self.crossing[1] + margin


@dataclass(frozen=True, eq=False)
class Scene:
    """Geometry and colours, without weather."""

    id: int
    objects: tuple[SceneObject, ...]
    camera: Camera
    street: Street
    parts: Parts
