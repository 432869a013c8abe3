"""Noise, drawn apart for every pixel and channel."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from cdfkd_lib.corruptions import draws
from cdfkd_lib.corruptions.pixels import planar, to_uint8

# Shot noise needs a row of quantiles for each of 256 levels; this keeps a table at 4 MB.
_SHOT_OUTCOMES = 2**14


def gaussian_noise(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Add normal noise."""
    std = 255 * (0.08, 0.12, 0.18, 0.26, 0.38)[severity - 1]
    offsets = (draws.normal_quantiles(images.device) * std).floor_().to(torch.int16)
    return _add_random_offsets(images, offsets, generator)


def shot_noise(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Count photons: each level becomes a Poisson draw."""
    photons_at_white = (60, 25, 12, 5, 3)[severity - 1]
    table = _shot_quantiles(photons_at_white, images.device)
    clean = planar(images).flatten()
    noisy = torch.empty_like(clean)
    for place, block in draws.blocks(len(clean), generator, images.device):
        index = block.bitwise_and_(_SHOT_OUTCOMES - 1).int()
        index.add_(clean[place], alpha=_SHOT_OUTCOMES)
        torch.index_select(table, 0, index, out=noisy[place])
    return noisy.view(images.shape)


def impulse_noise(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Salt and pepper: set a share of the values to 0 or 255."""
    share = (0.03, 0.06, 0.09, 0.17, 0.27)[severity - 1]
    each = round(share / 2 * draws.OUTCOMES)
    offsets = torch.zeros(draws.OUTCOMES, dtype=torch.int16, device=images.device)
    offsets[:each] = -255
    offsets[-each:] = 255
    return _add_random_offsets(images, offsets, generator)


def speckle_noise(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Multiply by normal noise."""
    std = (0.15, 0.2, 0.35, 0.45, 0.6)[severity - 1]
    gain = draws.normal_field(images.shape, 1, std, generator, images.device)
    return to_uint8(gain.mul_(planar(images)))


def _add_random_offsets(images: Tensor, offsets: Tensor, generator: torch.Generator) -> Tensor:
    noisy = draws.sample(offsets, images.shape, generator).add_(planar(images))
    return noisy.clamp_(0, 255).to(torch.uint8)


@cache
def _shot_quantiles(photons_at_white: int, device: torch.device) -> Tensor:
    """For each clean level in turn, `_SHOT_OUTCOMES` equally likely noisy levels."""
    rates = np.arange(256)[:, None] / 255 * photons_at_white
    counts = np.arange(photons_at_white + 1)  # any higher count is white too
    factorials = np.maximum(counts, 1.0).cumprod()
    cumulative = (np.exp(-rates) * rates**counts / factorials).cumsum(axis=1)  # (256, counts)
    cumulative[:, -1] = 1
    repeats = np.diff(np.round(cumulative * _SHOT_OUTCOMES).astype(int), prepend=0)
    levels = (counts * 255 // photons_at_white).astype(np.uint8)
    return torch.from_numpy(np.tile(levels, 256).repeat(repeats.ravel())).to(device)
