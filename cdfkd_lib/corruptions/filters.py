"""Linear filters and resizing over the last two dimensions.

Most are built on `embedding_bag`, which sums weighted rows. Unlike a convolution it is fast with
few channels, and neither autocast nor TF32 lowers its precision.
"""

import math
from collections import defaultdict
from functools import lru_cache
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cdfkd_lib.corruptions.pixels import channels_last

# NumPy's names. Left of `a b c` comes: edge `a a`, reflect `c b`, symmetric `b a`.
Border = Literal["edge", "reflect", "symmetric"]


@lru_cache(maxsize=256)
def _padded_positions(length: int, radius: int, border: Border, device: torch.device) -> Tensor:
    return torch.from_numpy(np.pad(np.arange(length), radius, mode=border)).to(device)


def pad(planes: Tensor, radius: int, border: Border) -> Tensor:
    """Add `radius` pixels on every side. Unlike `F.pad`, it takes any size and dtype."""
    for dim in (-1, -2):
        positions = _padded_positions(planes.shape[dim], radius, border, planes.device)
        before = planes.index_select(dim, positions[:radius])
        after = planes.index_select(dim, positions[-radius:])
        planes = torch.cat([before, planes, after], dim)
    return planes


def mix_rows(planes: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """Row i of the result is the sum over k of `weights[i, k] * planes[..., rows[i, k], :]`."""
    *leading, height, width = planes.shape
    first_rows = torch.arange(0, math.prod(leading) * height, height, device=planes.device)
    bags = first_rows.view(-1, 1, 1) + rows  # (planes, new height, taps)
    mixed = F.embedding_bag(
        bags.flatten(0, 1),
        planes.reshape(-1, width),
        mode="sum",
        per_sample_weights=weights.expand_as(bags).flatten(0, 1).contiguous(),
    )
    return mixed.view(*leading, len(rows), width)


def filter_vertically(planes: Tensor, kernel: np.ndarray, border: Border) -> Tensor:
    """Correlate every column with a centred kernel of odd length."""
    positions = _padded_positions(planes.shape[-2], len(kernel) // 2, border, planes.device)
    weights = torch.from_numpy(kernel.astype(np.float32)).to(planes.device)
    return mix_rows(planes, positions.unfold(0, len(kernel), 1), weights)


def filter_horizontally(planes: Tensor, kernel: np.ndarray, border: Border) -> Tensor:
    # As one matrix, because torch transposes in cache-sized blocks only in two dimensions.
    columns = planes.reshape(-1, planes.shape[-1]).T.contiguous()
    return filter_vertically(columns, kernel, border).T.contiguous().view(planes.shape)


def gaussian_kernel(sigma: float, radius: int) -> np.ndarray:
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return kernel / kernel.sum()


def gaussian_filter(planes: Tensor, sigma: float) -> Tensor:
    """Blur as scikit-image does by default: out to four sigmas, repeating the edge."""
    kernel = gaussian_kernel(sigma, radius=int(4 * sigma + 0.5))
    return filter_horizontally(filter_vertically(planes, kernel, "edge"), kernel, "edge")


def streak(images: Tensor, length: int, sigma: float, degrees: list[float]) -> Tensor:
    """Smear each uint8 image along its own angle, fading as half a Gaussian. Returns floats."""
    fade = gaussian_kernel(sigma, radius=length - 1)[length - 1 :]
    # Multiples of 2**-16 that add up to 1: float32 sums of 8-bit pixels are then exact.
    weights = np.diff(np.round(fade.cumsum() / fade.sum() * 2**16), prepend=0) / 2**16
    height, width = images.shape[-2:]
    padded = pad(images, length, "edge")
    smeared = torch.zeros(images.shape, dtype=torch.float32, device=images.device)
    for image, target, angle in zip(padded, smeared, map(math.radians, degrees), strict=True):
        source = image.float()
        taps: defaultdict[tuple[int, int], float] = defaultdict(float)
        for step in np.flatnonzero(weights).tolist():
            top = length + math.ceil(step * math.sin(angle) - 0.5)
            left = length + math.ceil(step * math.cos(angle) - 0.5)
            taps[top, left] += weights[step]
        for (top, left), weight in taps.items():
            target.add_(source[:, top : top + height, left : left + width], alpha=weight)
    return smeared


def resize(
    images: Tensor, size: tuple[int, int], mode: Literal["bilinear", "bicubic"], align_corners: bool
) -> Tensor:
    """`F.interpolate` for uint8, which only the CPU does directly, and much faster."""
    if images.is_cpu:
        return F.interpolate(channels_last(images), size, mode=mode, align_corners=align_corners)
    levels = F.interpolate(images.float(), size, mode=mode, align_corners=align_corners)
    return levels.round_().clamp_(0, 255).to(torch.uint8)


def zoom_sizes(length: int, factor: float) -> tuple[int, int]:
    """How many pixels stay in view when zooming in, and how many (>= `length`) they become."""
    kept = math.ceil(length / factor)
    return kept, round(kept * factor)
