"""Where rays meet the unit shapes.

Every function takes `origin`, `direction` and `form` with their components first, and returns t
such that origin + t * direction is the first hit: infinity for a miss.
"""

from collections.abc import Callable

import numpy as np

from .shapes import Shape

MISS = np.float32(np.inf)
TINY = np.float32(1e-20)  # spares 0 / 0 for an origin in a face's plane, or a ray along a rod


def hit_box(origin: np.ndarray, direction: np.ndarray, form: np.ndarray) -> np.ndarray:
    """The cube from -1 to 1, whose half-width in x or y is 1 - form * (z + 1)."""
    faces = [(1 - origin[2], direction[2]), (1 + origin[2], -direction[2])]
    for axis in (0, 1):
        room, slope = 1 - form[axis] * (1 + origin[2]), form[axis] * direction[2]
        faces.append((room - origin[axis], slope + direction[axis]))
        faces.append((room + origin[axis], slope - direction[axis]))
    # In terms of 1 / t, whether a face is an entry or an exit depends on the origin alone.
    entry, leave = np.full_like(direction[0], np.inf), np.zeros_like(direction[0])
    for gap, rate in faces:
        inverse, outside = rate * (1 / (gap + TINY)), gap < 0
        np.minimum(entry, inverse + np.where(outside, np.float32(0), MISS), out=entry)
        np.maximum(leave, inverse - np.where(outside, MISS, np.float32(0)), out=leave)
    return np.where((entry > leave) & (entry < MISS), 1 / entry, MISS)


def hit_ball(origin: np.ndarray, direction: np.ndarray, form: np.ndarray) -> np.ndarray:
    middle, closest, speed = _closest_approach(origin, direction)
    return _ahead(middle - np.sqrt((1 - _square(closest)) / speed))


def hit_foliage(origin: np.ndarray, direction: np.ndarray, form: np.ndarray) -> np.ndarray:
    """A ball whose radius ripples from ray to ray, which opens gaps like those between leaves."""
    middle, (x, y, z), speed = _closest_approach(origin, direction)
    ripple = np.sin(13 * (x + y) + 2 * np.sin(9 * z)) * np.sin(14 * z + 2 * np.sin(11 * (x - y)))
    return _ahead(middle - np.sqrt((0.75 + 0.25 * ripple - _square([x, y, z])) / speed))


def hit_rod(origin: np.ndarray, direction: np.ndarray, form: np.ndarray) -> np.ndarray:
    """The cylinder of radius 1 from z = -1 to 1, with a bore of radius form[0]."""
    middle, closest, speed = _closest_approach(origin[:2], direction[:2])
    miss_by = _square(closest)
    wall, bore = np.sqrt((1 - miss_by) / speed), np.sqrt((form[0] ** 2 - miss_by) / speed)
    low, high = (-1 - origin[2]) / direction[2], (1 - origin[2]) / direction[2]
    entry = np.maximum(middle - wall, np.minimum(low, high))
    entry = np.where(np.abs(entry - middle) < bore, middle + bore, entry)
    leave = np.minimum(middle + wall, np.maximum(low, high))
    return np.where((entry <= leave) & (entry > 0), entry, MISS)


def _closest_approach(
    origin: np.ndarray, direction: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """When and where a ray is nearest the centre, and its squared speed.

    The usual quadratic formula loses thin, far rods to rounding in float32; this form does not.
    """
    speed = _square(list(direction)) + TINY
    middle = -sum(o * d for o, d in zip(origin, direction, strict=True)) / speed
    return middle, [o + middle * d for o, d in zip(origin, direction, strict=True)], speed


def _square(vector: list[np.ndarray]) -> np.ndarray:
    return sum((component * component for component in vector[1:]), vector[0] * vector[0])


def _ahead(t: np.ndarray) -> np.ndarray:
    return np.where(t > 0, t, MISS)  # NaN, from the root of a miss, fails the test too


HIT: dict[Shape, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    Shape.BOX: hit_box,
    Shape.BALL: hit_ball,
    Shape.ROD: hit_rod,
    Shape.FOLIAGE: hit_foliage,
}
