"""The solids that everything is built from. Each is an affine image of a unit shape."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import product

import numpy as np

Vector = tuple[float, float, float]
Span = tuple[float, float]
Colour = tuple[float, float, float]  # sRGB, 0-1

UNIT_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))  # (8, 3)
NOBODY = -1  # the owner of scenery


class Shape(IntEnum):
    BOX = 0  # may narrow towards its top
    BALL = 1
    ROD = 2  # along its third axis; may be hollow
    FOLIAGE = 3  # a ball with a ragged outline


class Material(IntEnum):
    MATTE = 0
    PAINT = 1
    GLASS = 2
    BUS_WINDOW = 3
    FACADE = 4
    LEAVES = 5
    HEADLIGHT = 6
    TAILLIGHT = 7
    LAMP = 8
    SIGNAL = 9


def turn(yaw: float) -> np.ndarray:
    """Rows are the forward, left and up axes of something that heads along `yaw`."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0]])


@dataclass(frozen=True, eq=False)
class Parts:
    """Solids, one a row, so that a whole street is moved, culled and hit as arrays."""

    frame: np.ndarray  # (P, 4, 3) the centre, then the three half-axes
    shape: np.ndarray  # (P,)
    form: np.ndarray  # (P, 2) a box's taper in x and y; a rod's inner radius, and 0
    bevel: np.ndarray  # (P,) metres over which shading rounds an edge
    colour: np.ndarray  # (P, 3)
    material: np.ndarray  # (P,)
    owner: np.ndarray  # (P,) position in Scene.objects, or NOBODY

    @property
    def centre(self) -> np.ndarray:
        return self.frame[:, 0]

    @property
    def axes(self) -> np.ndarray:
        return self.frame[:, 1:]

    @cached_property
    def to_unit(self) -> np.ndarray:
        """(P, 3, 3) matrices that take an offset from the centre into the unit shape's space."""
        return np.linalg.inv(self.axes.transpose(0, 2, 1))

    @cached_property
    def corners(self) -> np.ndarray:
        return self.centre[:, None] + UNIT_CORNERS @ self.axes  # (P, 8, 3)

    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest x, y and z of all the solids together."""
        outline = UNIT_CORNERS * np.ones((len(self.shape), 1, 1))
        outline[:, 1::2, :2] *= 1 - 2 * self.form[:, None]
        box = outline @ self.axes  # (P, 8, 3)
        rod = np.linalg.norm(self.axes[:, :2], axis=1) + np.abs(self.axes[:, 2])
        reach = np.where(self.shape[:, None] == Shape.ROD, rod, np.linalg.norm(self.axes, axis=1))
        is_box = self.shape[:, None] == Shape.BOX
        low = self.centre + np.where(is_box, box.min(1), -reach)
        high = self.centre + np.where(is_box, box.max(1), reach)
        return low.min(0), high.max(0)

    def placed(self, x: float, y: float, yaw: float, owner: int = NOBODY) -> "Parts":
        frame = self.frame @ turn(yaw)
        frame[:, 0, :2] += x, y
        owners = np.full(len(frame), owner)
        return Parts(frame, self.shape, self.form, self.bevel, self.colour, self.material, owners)

    @staticmethod
    def join(groups: Sequence["Parts"]) -> "Parts":
        names = Parts.__dataclass_fields__
        return Parts(*(np.concatenate([getattr(g, name) for g in groups]) for name in names))


class Model:
    """Collects solids in metres: x forward, y left, z up from the ground."""

    def __init__(self) -> None:
        self._rows: list[tuple[float, ...]] = []

    def box(
        self,
        x: Span,
        y: Span,
        z: Span,
        colour: Colour,
        material: Material = Material.MATTE,
        top: Span | None = None,
        narrow: float = 0.0,
        bevel: float = 0.02,
    ) -> None:
        """A box whose lid spans `top` in x, and is narrower in y by the share `narrow`."""
        top = top or x
        length, foot, lid = abs(x[1] - x[0]), (x[0] + x[1]) / 2, (top[0] + top[1]) / 2
        centre = (foot + lid) / 2, (y[0] + y[1]) / 2, (z[0] + z[1]) / 2
        half_width, half_height = abs(y[1] - y[0]) / 2, (z[1] - z[0]) / 2
        axes = length / 2, 0, 0, 0, half_width, 0, (lid - foot) / 2, 0, half_height
        taper = (1 - abs(top[1] - top[0]) / length) / 2, narrow / 2
        self._rows.append((*centre, *axes, Shape.BOX, *taper, bevel, *colour, material))

    def ball(
        self, centre: Vector, radii: Vector, colour: Colour, material: Material = Material.MATTE
    ) -> None:
        shape = Shape.FOLIAGE if material == Material.LEAVES else Shape.BALL
        axes = radii[0], 0, 0, 0, radii[1], 0, 0, 0, radii[2]
        self._rows.append((*centre, *axes, shape, 0, 0, 0, *colour, material))

    def rod(
        self,
        start: Vector,
        end: Vector,
        radius: float,
        colour: Colour,
        material: Material = Material.MATTE,
        hollow: float = 0.0,
    ) -> None:
        """A cylinder, with a bore of `hollow` times its radius."""
        x, y, z = (end[0] - start[0]) / 2, (end[1] - start[1]) / 2, (end[2] - start[2]) / 2
        level, length = math.hypot(x, y), math.hypot(x, y, z)
        a, b = (radius * y / level, -radius * x / level) if level > 1e-9 else (radius, 0.0)
        across = -z * b / length, z * a / length, (x * b - y * a) / length
        centre = start[0] + x, start[1] + y, start[2] + z
        axes = a, b, 0, *across, x, y, z
        self._rows.append((*centre, *axes, Shape.ROD, hollow, 0, 0.01, *colour, material))

    def parts(self, scale: float = 1.0) -> Parts:
        table = np.array(self._rows, dtype=np.float64)
        return Parts(
            frame=table[:, :12].reshape(-1, 4, 3) * scale,
            shape=table[:, 12].astype(np.int64),
            form=table[:, 13:15],
            bevel=table[:, 15],
            colour=table[:, 16:19],
            material=table[:, 19].astype(np.int64),
            owner=np.full(len(table), NOBODY),
        )
