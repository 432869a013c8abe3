"""The sun's shadows, from a depth picture of the scene as the sun sees it."""

import numpy as np

from .raycast import Rays, cast
from .scene import Scene
from .textures import bilinear, column, dot

DISTANCE = 400.0  # of the sun: far enough for parallel rays, near enough for float32
FOCUS = 11.0  # metres ahead of the camera, where shadows are sharpest
CORE, REACH = 4.0, 100.0  # cells are even within CORE metres of it, and grow out to REACH


class Shadows:
    def __init__(self, scene: Scene, to_sun: np.ndarray, cells: int) -> None:
        right = np.cross(-to_sun, (0, 0, 1))
        right /= np.linalg.norm(right)
        axes = np.stack([-to_sun, right, np.cross(-to_sun, right)])
        origin = scene.camera.axes[0] * FOCUS + to_sun * DISTANCE
        self._limit = float(np.arcsinh(REACH / CORE))
        grid = np.sinh(np.linspace(-self._limit, self._limit, cells)) * CORE / DISTANCE
        self._depth = cast(scene.parts, Rays(origin, axes, grid, grid)).depth.ravel()
        self._origin, self._axes, self._cells = column(origin), axes.astype(np.float32), cells

    def sunlit(self, point: np.ndarray) -> np.ndarray:
        """How much sun, 0-1, reaches each of (3, N) points."""
        offset, cells = point - self._origin, self._cells
        depth, right, down = (dot(axis, offset) for axis in self._axes)
        right, down = (value * (DISTANCE / CORE) / depth for value in (right, down))
        # Larger cells need more slack, or a surface shadows itself.
        depth -= (1 + np.abs(right) + np.abs(down)) * (50 / cells)
        x, y = (
            ((np.arcsinh(value) / self._limit + 1) * ((cells - 1) / 2)).clip(0, cells - 1.001)
            for value in (right, down)
        )

        def is_lit(row: np.ndarray, place: np.ndarray) -> np.ndarray:
            return (self._depth.take(row * cells + place) > depth).astype(np.float32)

        return bilinear(is_lit, x, y)
