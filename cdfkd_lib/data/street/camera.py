"""Photographs a scene, and labels the picture from the rays that made it."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from cdfkd_lib.errors import InputError, require_choice

from .backdrop import backdrop
from .domains import DOMAINS, WEATHER
from .lens import develop
from .lighting import Lighting
from .raycast import NOTHING, Hits, Rays, cast
from .scene import DEFAULT_SIZE, Camera, Scene
from .shapes import NOBODY

SMALLEST_SIDE = 16
LEAST_VISIBLE = 0.35  # share of an object below which it is difficult
LEAST_BOX = (4, 12)  # pixels on the shorter and the longer side, likewise
EDGE_CONTRAST = 0.07
BATCH = 12_000  # rays shaded at a time, so that the temporaries stay in the cache


@dataclass(frozen=True, eq=False)
class Photo:
    """A picture, and a box for each object that shows in it."""

    pixels: np.ndarray  # (H, W, 3) uint8
    boxes: np.ndarray  # (N, 4) float32 left, top, right, bottom, on pixel edges
    labels: np.ndarray  # (N,) int64, positions in CLASSES
    difficult: np.ndarray  # (N,) bool
    objects: np.ndarray  # (N,) int64, positions in Scene.objects
    mask: np.ndarray  # (2H, 2W) int8, the object that each ray met, or -1


def photograph(scene: Scene, domain: str, size: tuple[int, int] = DEFAULT_SIZE) -> Photo:
    """The scene in a domain's weather, `size` = (width, height), with 2x2 rays a pixel."""
    require_choice("street domain", domain, DOMAINS)
    if len(size) != 2 or not all(isinstance(s, Integral) and s >= SMALLEST_SIDE for s in size):
        raise InputError(f"size is (width, height), each {SMALLEST_SIDE} pixels or more: {size!r}.")
    rng = np.random.default_rng([scene.id, DOMAINS.index(domain)])
    lighting = Lighting(scene, WEATHER[domain], rng, shadow_cells=max(size[0], 96))
    fine, coarse = _rays(scene.camera, size, 2), _rays(scene.camera, size, 1)
    hits = cast(scene.parts, fine, len(scene.objects))
    light = _shade(lighting, fine, hits, backdrop(lighting, coarse))
    pixels = develop(light, hits.depth[::2, ::2], coarse, lighting, rng)
    return _label(scene, hits, pixels)


def _rays(camera: Camera, size: tuple[int, int], per_pixel: int) -> Rays:
    focal, principal = camera.intrinsics(size)
    columns, rows = (
        ((np.arange(side * per_pixel) + 0.5) / per_pixel - middle) / focal
        for side, middle in zip(size, principal, strict=True)
    )
    return Rays(camera.position, camera.axes, columns, rows)


def _shade(lighting: Lighting, rays: Rays, hits: Hits, behind: np.ndarray) -> np.ndarray:
    """(3, H, W) light. One ray a pixel is shaded, and the other three only along edges."""
    _, height, width = behind.shape
    by_column, by_row = rays.terms

    def sample(row: np.ndarray, column: np.ndarray) -> np.ndarray:
        light = behind.reshape(3, -1).take((row >> 1) * width + (column >> 1), axis=1)
        ray = row * (2 * width) + column
        solids = np.flatnonzero(hits.part.take(ray) != NOTHING)
        for start in range(0, len(solids), BATCH):
            batch = solids[start : start + BATCH]
            direction = by_column.take(column[batch], axis=1) + by_row.take(row[batch], axis=1)
            part, depth = hits.part.take(ray[batch]), hits.depth.take(ray[batch])
            shaded = lighting.solids(part, rays.origin, direction, depth)
            for channel in range(3):
                light[channel][batch] = shaded[channel]
        return light

    row, column = np.indices((height, width)).reshape(2, -1) * 2
    light = sample(row, column)
    others = ((0, 1), (1, 0), (1, 1))
    first = hits.part[::2, ::2]
    edge = np.any([hits.part[down::2, right::2] != first for down, right in others], axis=0)
    tone = np.sqrt(np.abs(light.mean(axis=0))).reshape(height, width)
    edge[:, :-1] |= np.abs(np.diff(tone, axis=1)) > EDGE_CONTRAST
    edge[:-1] |= np.abs(np.diff(tone, axis=0)) > EDGE_CONTRAST
    pixel = np.flatnonzero(edge)
    down, right = np.array(others).T[:, :, None]
    extra = sample((row[pixel] + down).ravel(), (column[pixel] + right).ravel())
    for channel, values in zip(light, extra.reshape(3, 3, -1).sum(axis=1), strict=True):
        channel[pixel] = (channel[pixel] + values) / 4
    return light.reshape(behind.shape)


def _label(scene: Scene, hits: Hits, pixels: np.ndarray) -> Photo:
    mask = np.append(scene.parts.owner, NOBODY).astype(np.int8).take(hits.part)  # NOTHING is last
    objects, boxes, difficult = [], [], []
    for index in range(len(scene.objects)):
        seen = mask == index
        rows, columns = np.flatnonzero(seen.any(axis=1)) // 2, np.flatnonzero(seen.any(axis=0)) // 2
        if not len(rows):
            continue
        left, top, right, bottom = columns[0], rows[0], columns[-1] + 1, rows[-1] + 1
        shorter, longer = sorted((right - left, bottom - top))
        visible = np.count_nonzero(seen) / hits.coverage[index]
        objects.append(index)
        boxes.append((left, top, right, bottom))
        difficult.append(visible < LEAST_VISIBLE or shorter < LEAST_BOX[0] or longer < LEAST_BOX[1])
    return Photo(
        pixels=pixels,
        boxes=np.array(boxes, dtype=np.float32).reshape(-1, 4),
        labels=np.array([scene.objects[index].label for index in objects], dtype=np.int64),
        difficult=np.array(difficult, dtype=bool),
        objects=np.array(objects, dtype=np.int64),
        mask=mask,
    )
