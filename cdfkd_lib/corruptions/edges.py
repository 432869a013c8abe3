"""Canny edges and the distance to them, as OpenCV computes both, for shading water drops."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from cdfkd_lib.corruptions import filters

# OpenCV's 5x5 stand-in for Euclidean distance: (down, right, cost) of each move or its reverse.
_MOVES = (
    (0, 1, 1.0),
    (1, 0, 1.0),
    (1, 1, 1.4),
    (1, -1, 1.4),
    (1, 2, 2.1969),
    (1, -2, 2.1969),
    (2, 1, 2.1969),
    (2, -1, 2.1969),
)


def neighbour(padded: Tensor, down: int, right: int) -> Tensor:
    """From planes padded by one pixel, the view that holds each pixel's given neighbour."""
    height, width = padded.shape[-2:]
    return padded[..., 1 + down : height - 1 + down, 1 + right : width - 1 + right]


def canny(planes: Tensor, low: int, high: int) -> Tensor:
    """Mark the ridges of a uint8 image's gradient above `low` that connect to one above `high`."""
    padded = filters.pad(planes, 1, "edge").to(torch.int16)
    across, down = padded[..., 2:] - padded[..., :-2], padded[..., 2:, :] - padded[..., :-2, :]
    # Sobel gradients, with a rim of zeros so that a flat offset always reaches a neighbour.
    dx = F.pad(across[..., :-2, :] + 2 * across[..., 1:-1, :] + across[..., 2:, :], (1, 1, 1, 1))
    dy = F.pad(down[..., :-2] + 2 * down[..., 1:-1] + down[..., 2:], (1, 1, 1, 1))
    shape, row = dx.shape, dx.shape[-1]
    magnitude = (dx.abs() + dy.abs()).flatten()

    steep = (magnitude > low).nonzero().flatten()
    dx, dy, strength = (values.flatten().index_select(0, steep) for values in (dx, dy, magnitude))
    slope = dy.float() / dx.float()
    is_flat, is_upright = (
        slope.abs() < math.tan(math.pi / 8),
        slope.abs() > math.tan(3 * math.pi / 8),
    )
    step = torch.where(is_flat, 1, row + slope.sign().long() * ~is_upright)  # along the gradient
    before, after = magnitude.index_select(0, steep - step), magnitude.index_select(0, steep + step)
    # Of two equal neighbours in a row or a column, the first is the ridge.
    is_ridge = (strength > before) & (strength + (is_flat | is_upright) > after)

    is_edge = torch.zeros_like(magnitude, dtype=torch.bool)
    is_edge[steep] = is_ridge & (strength > high)
    weak = steep[is_ridge & (strength <= high)]
    around = weak.new_tensor([-row - 1, -row, -row + 1, -1, 1, row - 1, row, row + 1])
    while (touches := is_edge[weak[:, None] + around].any(dim=1)).any():
        is_edge[weak[touches]] = True
        weak = weak[~touches]
    return neighbour(is_edge.view(shape), 0, 0)


def distance_to(marked: Tensor, limit: int) -> Tensor:
    """Each pixel's distance to the nearest marked one, up to `limit`."""
    distance = (~marked).float().mul_(limit)
    height, width = marked.shape[-2:]
    # Moves can be made in any order, and runs of 1, 2, 4, ... add up to any number of one move.
    for down, right, cost in _MOVES:
        for run in (2**power for power in range(int(limit / cost).bit_length())):
            rows, columns = height - down * run, width - abs(right) * run
            if min(rows, columns) <= 0:
                break
            upper = distance[..., :rows, :].narrow(-1, max(0, -right * run), columns)
            lower = distance[..., -rows:, :].narrow(-1, max(0, right * run), columns)
            for source, target in ((upper, lower), (lower, upper)):
                torch.minimum(target, source + cost * run, out=target)
    return distance
