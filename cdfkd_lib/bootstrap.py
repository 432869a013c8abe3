"""Resamples of a test's images or scenes, and the interval that their scores give."""

from collections.abc import Iterator

import numpy as np

# A block of resamples this large keeps the arrays made from it near the processor's cache.
COUNTS_PER_BLOCK = 2**17
MIN_BLOCK, MAX_BLOCK = 16, 512


def resample_counts(image_count: int, draws: int, seed: int) -> Iterator[np.ndarray]:
    """How often each image is drawn: (images, B) float32 blocks, 1 + draws columns in all.

    The first column is the split as it is.
    """
    rng = np.random.default_rng(seed)
    width = min(max(COUNTS_PER_BLOCK // max(image_count, 1), MIN_BLOCK), MAX_BLOCK)
    for start in range(0, 1 + draws, width):
        block = np.ones((image_count, min(width, 1 + draws - start)), np.float32)
        for column in range(1 if start == 0 else 0, block.shape[1]):
            drawn = rng.integers(image_count, size=image_count)
            block[:, column] = np.bincount(drawn, minlength=image_count)
        yield block


def ratio(above: np.ndarray, below: np.ndarray, draws: int, seed: int) -> np.ndarray:
    """The sum of `above` (..., images) over that of `below` (images,), as (..., 1 + draws)."""
    blocks = resample_counts(len(below), draws, seed)
    with np.errstate(invalid="ignore"):  # nothing below gives NaN
        return np.concatenate([above @ counts / (below @ counts) for counts in blocks], axis=-1)


def interval(values: np.ndarray) -> tuple[float, float, float]:
    """(value, low, high): element 0, and the central 95% of the resamples that are not NaN."""
    resamples = values[1:][~np.isnan(values[1:])]
    low, high = np.percentile(resamples, [2.5, 97.5]) if len(resamples) else (np.nan, np.nan)
    return float(values[0]), float(low), float(high)
