"""A spinning 32-beam LiDAR, mounted where the camera is."""

from dataclasses import dataclass

import numpy as np

from .raycast import NOTHING, Rays, cast
from .road import ground_colour
from .scene import Scene
from .shapes import NOBODY, turn
from .surfaces import Surfaces
from .textures import column, dot

ELEVATIONS = np.radians(np.linspace(6, -22, 32))  # from the top beam down
STEPS = 1440  # in a turn
MAX_RANGE = 80.0
RANGE_NOISE = 0.015  # metres, one deviation; cut off at three


@dataclass(frozen=True, eq=False)
class Scan:
    """One turn of the LiDAR, in the scene's frame."""

    points: np.ndarray  # (N, 4) float32 x, y, z, and intensity 0-1
    objects: np.ndarray  # (N,) int64, positions in Scene.objects, or -1
    beams: np.ndarray  # (N,) int64, 0 for the top one
    origin: np.ndarray  # (3,)


def scan(scene: Scene) -> Scan:
    origin = scene.camera.position
    # A quarter turn at a time, since solids are culled on a plane in front of the sensor.
    columns = np.tan(((np.arange(STEPS // 4) + 0.5) / STEPS - 1 / 8) * 2 * np.pi)
    quarters = [
        Rays(origin, turn(yaw) * [[1], [-1], [-1]], columns, -np.tan(ELEVATIONS), sweep=True)
        for yaw in np.arange(4) * -np.pi / 2
    ]
    hits = [cast(scene.parts, rays) for rays in quarters]
    direction = np.concatenate([rays.directions() for rays in quarters], axis=2).reshape(3, -1)
    depth = np.hstack([hit.depth for hit in hits]).ravel()
    part = np.hstack([hit.part for hit in hits]).ravel()
    to_ground = np.where(direction[2] < 0, scene.camera.height / -direction[2], np.inf)
    part[to_ground < depth] = NOTHING
    length = np.sqrt(dot(direction, direction))
    distance = np.minimum(depth, to_ground) * length
    returned = np.flatnonzero(distance < MAX_RANGE)
    direction, distance, part = (
        (direction / length)[:, returned],
        distance[returned],
        part[returned],
    )

    rng = np.random.default_rng([scene.id, len(ELEVATIONS)])
    intensity = _intensity(scene, part, column(origin) + direction * distance, direction)
    intensity = (intensity + rng.normal(0, 0.02, len(part))).clip(0, 1)
    distance = distance + RANGE_NOISE * rng.standard_normal(len(part)).clip(-3, 3)
    points = np.column_stack([origin + (direction * distance).T, intensity]).astype(np.float32)
    owners = np.where(part == NOTHING, NOBODY, scene.parts.owner[part])
    return Scan(points, owners.astype(np.int64), returned.astype(np.int64) // STEPS, origin)


def _intensity(
    scene: Scene, part: np.ndarray, point: np.ndarray, direction: np.ndarray
) -> np.ndarray:
    """Brighter surfaces, and those that face the beam, return more."""
    spot = np.full_like(point[0], 0.03)
    colour = ground_colour(scene, point[0], point[1], (spot, spot), snow=False)
    facing, solid = np.abs(direction[2]), part != NOTHING
    surface = Surfaces(scene.parts).at(part[solid], point[:, solid])
    colour[:, solid] = surface.colour
    facing[solid] = np.abs(dot(surface.normal, direction[:, solid]))
    return np.sqrt(colour.mean(axis=0).clip(0)) * (0.5 + 0.5 * facing)
