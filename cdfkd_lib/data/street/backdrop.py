"""The picture without its solids: the sky, and the ground with its shadows and reflections."""

from dataclasses import replace

import numpy as np

from .lighting import Lighting
from .raycast import NOTHING, Rays, cast
from .road import ground_colour, open_sky
from .textures import column, dot, mix, ramp, resize, speckle

FARTHEST = 400.0  # metres of ground


def backdrop(lighting: Lighting, rays: Rays) -> np.ndarray:
    """(3, H, W) light along a camera's `rays`."""
    horizon, width = int(np.searchsorted(rays.rows, 0, side="right")), len(rays.columns)
    # The sky is smooth, so half as many rays each way will do.
    above = replace(rays, columns=rays.columns[::2], rows=rays.rows[:horizon:2]).directions()
    sky = resize(lighting.sky(above.reshape(3, -1)).reshape(above.shape), width, horizon)
    return np.concatenate([sky, _ground(lighting, replace(rays, rows=rays.rows[horizon:]))], axis=1)


def _ground(lighting: Lighting, rays: Rays) -> np.ndarray:
    scene, weather, direction = lighting.scene, lighting.weather, rays.directions()
    depth = np.minimum(scene.camera.height / -direction[2], FARTHEST)
    x, y, _ = point = column(rays.origin, 2) + direction * depth
    blur_x, blur_y = (np.abs(np.gradient(v)).sum(axis=0) * 0.8 + 1e-4 for v in (x, y))
    colour = ground_colour(scene, x, y, (blur_x, blur_y), weather.snow > 0)
    shade = open_sky(scene, x, y)
    light = lighting.ground(point.reshape(3, -1), colour.reshape(3, -1), shade.ravel())
    if weather.wet:
        puddles = ramp(speckle(x * 4 + scene.id % 256, y * 9, 1.9) * 0.45 + 0.45)
        mirror = (0.2 + 0.3 * puddles) * ramp(1.2 + 2 * direction[2]) * shade
        ripples = speckle(x * 9, y * 5)
        reflection = _reflection(lighting, rays, ripples * (1.2 - puddles))
        light = mix(light * 0.7, reflection.reshape(3, -1), mirror.ravel())
    distance = depth * np.sqrt(dot(direction, direction))
    return lighting.through_fog(light, distance.ravel()).reshape(point.shape)


def _reflection(lighting: Lighting, rays: Rays, ripples: np.ndarray) -> np.ndarray:
    """What a wet road mirrors: the view from as far below it, smeared downwards and rippled."""
    flip = np.array([1, 1, -1])
    below = Rays(rays.origin * flip, rays.axes * flip, rays.columns[::2], rays.rows[::2])
    hits, direction = cast(lighting.scene.parts, below), below.directions().reshape(3, -1)
    light, part = lighting.sky(direction), hits.part.ravel()
    solid = np.flatnonzero(part != NOTHING)
    depth = hits.depth.ravel()[solid]
    light[:, solid] = lighting.solids(part[solid], below.origin, direction[:, solid], depth)
    light = light.reshape(3, *hits.part.shape)
    height, width = ripples.shape
    smeared = resize(resize(light, light.shape[2], height // 16), *light.shape[:0:-1])
    light = resize(mix(light, smeared, 0.85), width, height)
    columns = (
        (np.arange(width) + np.rint(ripples * (width / 420))).astype(np.int64).clip(0, width - 1)
    )
    return light.reshape(3, -1).take(columns + np.arange(height)[:, None] * width, axis=1)
