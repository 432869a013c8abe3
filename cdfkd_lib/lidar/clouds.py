"""What every point network reads: a fixed number of an object's points, in metres."""

import numpy as np
import torch
from torch import Tensor

CHANNELS = 7  # away, left, up, intensity, height over the LiDAR, range, and the number of points


def sample_points(
    points: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    size: int,
    rng: np.random.Generator | None = None,
) -> Tensor:
    """(B, size, CHANNELS) from objects that are runs of `points`. `rng` makes training views.

    The frame is the beam's, around the points' mean. It comes from the points alone, so the box's
    heading and size stay unknown. Nothing is normalised: a van differs from a car by its metres.
    """
    if rng:
        chosen, counts = _partly_hidden(points, starts, counts, size, rng)
    else:
        chosen = points[starts[:, None] + _spread(counts, size, 0.5)]
    x, y, z, intensity = np.moveaxis(chosen, 2, 0)  # each (B, size)
    centre_x, centre_y, centre_z = (axis.mean(axis=1, keepdims=True) for axis in (x, y, z))
    x, y = x - centre_x, y - centre_y
    bearing = np.arctan2(centre_y, centre_x) + (
        rng.uniform(-0.3, 0.3, centre_x.shape) if rng else 0
    )
    cos, sin = np.cos(bearing), np.sin(bearing)
    own = x * cos + y * sin, y * cos - x * sin, z - centre_z, intensity, z + 1
    whole = np.log1p(np.hypot(centre_x, centre_y)) - 3, np.log(counts[:, None]) / 2 - 2
    cloud = np.stack(np.broadcast_arrays(*own, *whole), axis=2, dtype=np.float32)
    return torch.from_numpy(_shaken(cloud, rng) if rng else cloud)


def _spread(counts: np.ndarray, size: int, offsets: np.ndarray | float) -> np.ndarray:
    """(B, size): one position from each of `size` equal stretches. Few points are repeated."""
    return ((np.arange(size) + offsets) * (counts[:, None] / size)).astype(int)


def _partly_hidden(
    points: np.ndarray, starts: np.ndarray, counts: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Half of the objects lose up to half of their points from one side, as behind another."""
    batch = len(starts)
    drawn = points[starts[:, None] + _spread(counts, 2 * size, rng.random((batch, 2 * size)))]
    x, y = drawn[..., 0], drawn[..., 1]
    sideways = (y * x[:, :1] - x * y[:, :1]) * rng.choice([-1, 1], (batch, 1))
    visible = rng.uniform(0.5, 1.5, batch).clip(max=1)
    kept = _spread(2 * size * visible, size, rng.random((batch, size)))
    order = np.take_along_axis(sideways.argsort(axis=1, kind="stable"), kept, axis=1)
    return drawn[np.arange(batch)[:, None], order], counts * visible


def _shaken(cloud: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mirrored, a little stretched, brighter or darker, on a slope, and with the sensor's noise."""
    batch = len(cloud)
    cloud[..., 1] *= rng.choice([-1, 1], (batch, 1))
    cloud[..., :4] *= 1 + rng.uniform(-1, 1, (batch, 1, 4)) * (0.07, 0.07, 0.07, 0.3)
    cloud[..., :4] += 0.02 * rng.standard_normal((*cloud.shape[:2], 4), np.float32)
    cloud[..., 4] += rng.uniform(-0.2, 0.2, (batch, 1))
    return cloud
