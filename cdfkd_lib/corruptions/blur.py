"""Blurs: out of focus, frosted glass, camera shake, zoom and plain Gaussian."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from cdfkd_lib.corruptions import draws, filters
from cdfkd_lib.corruptions.pixels import channels_last, map_planes, planar, to_uint8


def defocus_blur(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Average over a disc, as a weighted sum of ever wider horizontal runs of pixels."""
    radius, softness = ((3, 0.1), (4, 0.5), (6, 0.5), (8, 0.5), (10, 0.5))[severity - 1]
    runs = _disc_runs(radius, softness, images.device)
    return map_planes(lambda planes: _sum_runs(planes, runs), images)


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
    images = channels_last(images)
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
    return map_planes(
        lambda planes: to_uint8(filters.gaussian_filter(planes.float(), sigma)), images
    )


def _sum_runs(planes: Tensor, runs: list[tuple[Tensor, Tensor]]) -> Tensor:
    reach = len(runs) - 1
    height, width = planes.shape[-2:]
    padded = filters.pad(planes, reach, "reflect").to(torch.int16)
    top_rows = torch.arange(height, device=planes.device)[:, None]
    run_sums = padded[..., reach : reach + width].clone()
    blurred = torch.zeros(planes.shape, dtype=torch.float32, device=planes.device)
    levels = torch.empty_like(run_sums, dtype=torch.float32)
    for half_width, (rows, weights) in enumerate(runs):
        if half_width:
            run_sums += padded.narrow(-1, reach - half_width, width)
            run_sums += padded.narrow(-1, reach + half_width, width)
        if len(rows):
            blurred += filters.mix_rows(levels.copy_(run_sums), top_rows + rows, weights)
    return to_uint8(blurred)


@cache
def _disc_runs(radius: int, softness: float, device: torch.device) -> list[tuple[Tensor, Tensor]]:
    """For each half-width from 0: the disc's rows with a centred run that wide, and its weights.

    A row [1, 3, 3, 3, 1] is 2 times the run of half-width 1 plus the run of half-width 2.
    """
    disc = _soft_disc(radius, softness)
    reach = len(disc) // 2
    steps = -np.diff(disc[reach:], axis=0, append=0)  # (half-width, row); the disc is symmetric
    # Fold the faintest steps into the others, which moves no result by a tenth of a level.
    steps[np.abs(steps) < 1e-5] = 0
    steps *= disc.sum() / (steps.sum(axis=1) @ (2 * np.arange(reach + 1) + 1))
    return [
        (torch.from_numpy(rows).to(device), torch.from_numpy(step[rows]).to(device, torch.float32))
        for step, rows in zip(steps, map(np.flatnonzero, steps), strict=True)
    ]


def _soft_disc(radius: int, softness: float) -> np.ndarray:
    half_side, soft_radius = (8, 1) if radius <= 8 else (radius, 2)
    squares = np.arange(-half_side, half_side + 1) ** 2
    inside = squares[:, None] + squares <= radius**2
    # The reference softens with a mirrored border and does not normalise again. So the discs
    # that touch the border (severities 4 and 5) brighten the image by 1%.
    disc = np.pad(inside / inside.sum(), soft_radius, mode="reflect")
    soften = filters.gaussian_kernel(softness, soft_radius)
    for axis in (0, 1):
        disc = np.apply_along_axis(np.convolve, axis, disc, soften, mode="valid")
    is_used = disc[half_side] > 1e-5
    return disc[is_used][:, is_used]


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
