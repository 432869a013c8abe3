"""Casts a grid of rays at a scene's solids. The camera, the sun and the LiDAR all use it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .intersect import HIT, MISS
from .shapes import NOBODY, Parts

NOTHING = -1  # the part of a ray that meets the ground or the sky
TILE = 8  # rays along a tile's side
BATCH = 384  # tiles at a time, so that the temporaries stay in the cache
NEAR = 0.05
EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]).T  # (2, 12)


@dataclass(frozen=True, eq=False)
class Rays:
    """Rays from one point, along forward + column * right + row * down.

    With `sweep`, each column is scaled to unit length before the row is added, so that a row keeps
    its elevation, like one beam of a spinning LiDAR.
    """

    origin: np.ndarray  # (3,)
    axes: np.ndarray  # (3, 3) forward, right, down
    columns: np.ndarray  # (W,) ascending
    rows: np.ndarray  # (H,) ascending
    sweep: bool = False

    @cached_property
    def terms(self) -> tuple[np.ndarray, np.ndarray]:
        """(3, W) and (3, H): a ray's direction is the sum of its column's and its row's."""
        forward, right, down = self.axes[:, :, None]
        by_column = forward + right * self.columns
        if self.sweep:
            by_column = by_column / np.hypot(1, self.columns)
        return by_column.astype(np.float32), (down * self.rows).astype(np.float32)

    def directions(self) -> np.ndarray:
        by_column, by_row = self.terms
        return by_column[:, None, :] + by_row[:, :, None]  # (3, H, W)


@dataclass(frozen=True, eq=False)
class Hits:
    depth: np.ndarray  # (H, W) float32, in lengths of the ray's direction; infinity for no solid
    part: np.ndarray  # (H, W) position in Parts, or NOTHING
    coverage: np.ndarray  # (objects,) the rays that each object would stop, if nothing hid it


def cast(parts: Parts, rays: Rays, objects: int = 0) -> Hits:
    """The nearest solid along every ray. Give the number of `objects` to count coverage."""
    height, width = len(rays.rows), len(rays.columns)
    depth = np.full(height * width, MISS)
    nearest = np.full(height * width, NOTHING)
    silhouettes = np.zeros((objects, height * width), dtype=bool)
    by_column, by_row = rays.terms
    origins = np.einsum("pij,pj->ip", parts.to_unit, rays.origin - parts.centre).astype(np.float32)
    to_unit = np.ascontiguousarray(parts.to_unit.transpose(1, 2, 0), dtype=np.float32)
    forms = parts.form.T.astype(np.float32)
    tile_part, tile_row, tile_column = _tiles(parts, rays)
    steps = np.arange(TILE)[:, None]
    for shape, hit in HIT.items():
        chosen = np.flatnonzero(parts.shape[tile_part] == shape)
        for start in range(0, len(chosen), BATCH):
            # Tiles run along the last axis, so that a solid's numbers broadcast over long rows.
            batch = chosen[start : start + BATCH]
            part = tile_part[batch]  # (T,)
            rows = np.minimum(tile_row[batch] + steps, height - 1)  # (TILE, T)
            columns = np.minimum(tile_column[batch] + steps, width - 1)
            matrix = to_unit.take(part, axis=2)
            across = np.einsum("ijt,jct->ict", matrix, by_column.take(columns, axis=1))
            down = np.einsum("ijt,jrt->irt", matrix, by_row.take(rows, axis=1))
            direction = down[:, :, None] + across[:, None]  # (3, TILE, TILE, T)
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                t = hit(origins.take(part, axis=1), direction, forms.take(part, axis=1))
            ray = (rows * width)[:, None] + columns
            owner = parts.owner[part]
            if objects and owner.max() > NOBODY:
                owned = (t < MISS) & (owner > NOBODY)
                silhouettes.ravel()[(ray + owner * depth.size)[owned]] = True
            closer = t < depth.take(ray)
            t, ray, part = t[closer], ray[closer], np.broadcast_to(part, closer.shape)[closer]
            np.minimum.at(depth, ray, t)
            won = t == depth.take(ray)
            nearest[ray[won]] = part[won]
    coverage = np.array([np.count_nonzero(silhouette) for silhouette in silhouettes])
    return Hits(depth.reshape(height, width), nearest.reshape(height, width), coverage)


def outlines(parts: Parts, rays: Rays) -> tuple[np.ndarray, np.ndarray]:
    """(2, P) lowest and highest column and row values of each solid; crossed if it is behind."""
    seen = np.einsum("ij,pcj->icp", rays.axes, parts.corners - rays.origin, order="C")  # (3, 8, P)
    start, end = seen[:, EDGES[0]], seen[:, EDGES[1]]
    with np.errstate(divide="ignore", invalid="ignore"):
        # Corners behind the sensor give way to the points where their edges pass it.
        cuts = start + (end - start) * (NEAR - start[0]) / (end[0] - start[0])
        points = np.concatenate([seen[1:] / seen[0], cuts[1:] / NEAR], axis=1)
    valid = np.concatenate([seen[0] >= NEAR, (start[0] < NEAR) != (end[0] < NEAR)])
    return np.where(valid, points, np.inf).min(1), np.where(valid, points, -np.inf).max(1)


def _tiles(parts: Parts, rays: Rays) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The solid, first row and first column of tiles that cover each solid's rectangle."""
    low, high = outlines(parts, rays)
    if rays.sweep:  # a beam curves across the picture plane, so all are tried
        low[1], high[1] = -np.inf, np.inf
    left, right = np.searchsorted(rays.columns, [low[0], high[0]])
    top, bottom = np.searchsorted(rays.rows, [low[1], high[1]])
    across, down = (np.maximum(-(-span // TILE), 0) for span in (right - left, bottom - top))
    counts = across * down
    part = np.repeat(np.arange(len(counts)), counts)
    position = np.arange(len(part)) - np.repeat(np.cumsum(counts) - counts, counts)
    row, column = np.divmod(position, across[part])
    return part, top[part] + row * TILE, left[part] + column * TILE
