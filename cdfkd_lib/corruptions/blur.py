"""Blurs: out of focus, frosted glass, camera shake, zoom and plain Gaussian."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from cdfkd_lib.corruptions import draws, filters
from cdfkd_lib.corruptions.pixels import interleaved, planar, to_uint8


def defocus_blur(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Average over a disc."""
    radius, softness = ((3, 0.1), (4, 0.5), (6, 0.5), (8, 0.5), (10, 0.5))[severity - 1]
    columns = _disc_columns(radius, softness)
    reach, width = len(columns) - 1, images.shape[-1]
    padded = filters.pad(planar(images), reach, "reflect", dims=(-1,)).float()
    blurred = padded.new_zeros(images.shape)
    # The disc is symmetric, so one vertical pass serves a column on each side of its centre.
    for distance, column in enumerate(columns):
        filtered = filters.filter_vertically(padded, column, "reflect")
        for left in sorted({reach - distance, reach + distance}):
            blurred += filtered[..., left : left + width]
    return to_uint8(blurred)


def glass_blur(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Blur, replace each pixel by a random neighbour a few times over, and blur again."""
    sigma, reach, passes = (
        (0.7, 1, 2),
        (0.9, 2, 1),
        (1.0, 2, 3),
        (1.1, 3, 2),
        (1.5, 4, 2),
    )[severity - 1]
    count, _, height, width = images.shape
    # Channels first, so that a flat position means the same pixel in each: (3, N, H, W).
    channels = _blur_levels(images.transpose(0, 1), sigma)
    if min(height, width) > 2 * reach:
        steps = _neighbour_steps(reach, width, images.device)
        origins = None
        for _ in range(passes):
            offsets = steps.new_zeros(count, height, width)
            moved = offsets[:, reach + 1 : height - reach + 1, reach + 1 : width - reach + 1]
            moved.copy_(draws.sample(steps, moved.shape, generator))
            sources = _trace_copies(offsets.flatten())
            origins = sources if origins is None else draws.look_up(origins, sources)
        assert origins is not None
        shuffled = [draws.look_up(channel.flatten(), origins) for channel in channels]
        channels = torch.stack(shuffled).view(channels.shape)
    return _blur_levels(channels, sigma).transpose(0, 1)


def motion_blur(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Smear along a line within 45 degrees of the horizontal."""
    length, sigma = ((21, 3), (31, 5), (31, 8), (31, 12), (41, 15))[severity - 1]
    degrees = draws.uniform_numbers(len(images), -45, 45, generator)
    return to_uint8(filters.streak(planar(images), length, sigma, degrees))


def zoom_blur(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Average the image with ever closer zooms on its centre."""
    stop, step = ((1.11, 0.01), (1.16, 0.01), (1.21, 0.02), (1.26, 0.02), (1.31, 0.03))[
        severity - 1
    ]
    factors = np.arange(1, stop, step).tolist()
    height, width = images.shape[-2:]
    images = interleaved(images).permute(0, 3, 1, 2)  # the layout that resizes fastest
    total = images.to(torch.int16)
    for factor in factors:
        kept_rows, rows = filters.zoom_sizes(height, factor)
        kept_columns, columns = filters.zoom_sizes(width, factor)
        top, left = (height - kept_rows) // 2, (width - kept_columns) // 2
        centre = images[..., top : top + kept_rows, left : left + kept_columns]
        zoomed = filters.resize(centre, (rows, columns), "bilinear", align_corners=True)
        total += zoomed[..., :height, :width]
    return to_uint8(total.float().div_(len(factors) + 1))


def gaussian_blur(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Average under a Gaussian."""
    return _blur_levels(images, sigma=(1, 2, 3, 4, 6)[severity - 1])


def _blur_levels(images: Tensor, sigma: float) -> Tensor:
    return to_uint8(filters.gaussian_filter(planar(images).float(), sigma))


@cache
def _disc_columns(radius: int, softness: float) -> list[np.ndarray]:
    """The columns of a soft-edged disc from its centre outwards, each without its zero ends."""
    half_side, soft_radius = (8, 1) if radius <= 8 else (radius, 2)
    squares = np.arange(-half_side, half_side + 1) ** 2
    inside = squares[:, None] + squares <= radius**2
    # The reference softens with a mirrored border and does not normalise again. So the discs
    # that touch the border (severities 4 and 5) brighten the image by 1%.
    disc = np.pad(inside / inside.sum(), soft_radius, mode="reflect")
    soften = filters.gaussian_kernel(softness, soft_radius)
    for axis in (0, 1):
        disc = np.apply_along_axis(np.convolve, axis, disc, soften, mode="valid")
    columns = [column[column > 1e-12] for column in disc[half_side:]]
    return [column for column in columns if len(column)]


def _neighbour_steps(reach: int, width: int, device: torch.device) -> Tensor:
    """A table of flat offsets to a neighbour at -reach <= dx, dy < reach."""
    shifts = torch.arange(-reach, reach, dtype=torch.int32, device=device)
    steps = (shifts[:, None] * width + shifts).flatten()
    return steps.repeat(draws.OUTCOMES // len(steps) + 1)[: draws.OUTCOMES]


def _trace_copies(offsets: Tensor) -> Tensor:
    """Where each value comes from after `x[i] = x[i + offsets[i]]`, for i from last to first.

    That is what the reference's "swap" of two NumPy views does. A positive offset reads a value
    that was already replaced, so copies form chains: offsets [1, 1, -2] give sources [0, 0, 0].
    """
    positions = torch.arange(len(offsets), dtype=offsets.dtype, device=offsets.device)
    chain_ends = offsets.clamp(min=0).add_(positions)
    # Each round doubles the distance followed.
    while not torch.equal(further := draws.look_up(chain_ends, chain_ends), chain_ends):
        chain_ends = further
    return draws.look_up(positions.add_(offsets), chain_ends)
