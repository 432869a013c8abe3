"""Noise and soft-edged patterns, all in float32."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

SIDE = 256  # of the noise tables; a power of two, so that they wrap with a mask


def column(values: ArrayLike, dimensions: int = 1) -> np.ndarray:
    """A colour or a vector, shaped to broadcast over arrays that have their components first."""
    return np.asarray(values, dtype=np.float32).reshape(-1, *[1] * dimensions)


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def ramp(x: np.ndarray) -> np.ndarray:
    return x.clip(0, 1)


def mix(a: np.ndarray, b: np.ndarray | float, share: np.ndarray | float) -> np.ndarray:
    return a + (b - a) * share


def stripe(offset: np.ndarray, half_width: float, blur: np.ndarray) -> np.ndarray:
    """The share of a pixel, `blur` wide and `offset` from a stripe's middle, that it covers."""
    return ramp(np.minimum((half_width - np.abs(offset)) / blur + 0.5, 2 * half_width / blur))


def repeat(x: np.ndarray, period: float) -> np.ndarray:
    """The offset from the nearest multiple of `period`."""
    return x - period * np.rint(x / period)


@cache
def _table(roughness: float) -> np.ndarray:
    """Tiling noise of mean 0 and deviation 1, whose spectrum falls as frequency ** -roughness."""
    white = np.random.default_rng(0).standard_normal((SIDE, SIDE))
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(SIDE, 1 / SIDE)] * 2))
    noise = np.fft.ifft2(np.fft.fft2(white) * np.hypot(frequency, 4) ** -roughness).real
    return ((noise - noise.mean()) / noise.std()).astype(np.float32).ravel()


def speckle(x: np.ndarray, y: np.ndarray, roughness: float = 0.0) -> np.ndarray:
    """Noise that is constant on unit squares; at roughness 0, independent between them."""
    row, place = (np.floor(v).astype(np.int32) & (SIDE - 1) for v in (y, x))
    return _table(roughness).take(row * SIDE + place)


def billows(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Smooth noise with features of about 30 units."""
    return bilinear(lambda row, place: _table(1.9).take(_wrap(row) * SIDE + _wrap(place)), x, y)


def _wrap(index: np.ndarray) -> np.ndarray:
    return index & (SIDE - 1)


def bilinear(
    look_up: Callable[[np.ndarray, np.ndarray], np.ndarray], x: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """Blends `look_up(row, column)` at the four whole positions around each point."""
    left, top = np.floor(x), np.floor(y)
    place, row, across = left.astype(np.int32), top.astype(np.int32), x - left
    upper, lower = (mix(look_up(r, place), look_up(r, place + 1), across) for r in (row, row + 1))
    return mix(upper, lower, y - top)


def resize(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resamples (C, H, W) floats. Shrinking averages, so shrinking and enlarging blurs."""
    size = (max(width, 1), max(height, 1))
    planes = (Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR) for plane in image)
    return np.stack([np.asarray(plane) for plane in planes])
