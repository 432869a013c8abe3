"""Digital distortions: elastic warping, pixelation and JPEG."""

import warnings
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.io import decode_jpeg, encode_jpeg

from cdfkd_lib.corruptions import draws, filters
from cdfkd_lib.corruptions.pixels import channels_last, interleaved, planar, to_uint8


def elastic_transform(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Move each pixel by a smooth random field."""
    strength = 250 * (0.05, 0.065, 0.085, 0.1, 0.12)[severity - 1]
    count, _, height, width = images.shape
    device = images.device
    limit = 0.005 * height * strength
    # Drawn on its side, so that both smoothing passes are vertical with one transpose between.
    shifts = draws.uniform_field((width, count * 2 * height), limit, generator, device)
    shifts = _smooth_vertically(shifts).T.contiguous().view(count, 2, height, width)
    shifts = _smooth_vertically(shifts)

    x, y = shifts.unbind(1)  # views, turned in place into coordinates from -1 to 1
    x.add_(_centred_positions(width, device)).mul_(2 / width)
    y.add_(_centred_positions(height, device)[:, None]).mul_(2 / height)
    grid = shifts.permute(0, 2, 3, 1)
    levels = planar(images).float()
    return to_uint8(F.grid_sample(levels, grid, padding_mode="reflection", align_corners=False))


def pixelate(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Shrink by averaging boxes, and enlarge again by repeating pixels."""
    scale = (0.6, 0.5, 0.4, 0.3, 0.25)[severity - 1]
    count, _, height, width = images.shape
    rows, row_weights, nearest_row = _boxes(height, scale, images.device)
    columns, column_weights, nearest_column = _boxes(width, scale, images.device)

    levels = interleaved(images).view(count, height, width * 3).float()
    # Pillow rounds halves up after each of its two passes.
    short = filters.mix_rows(levels, rows, row_weights).add_(0.5).floor_()  # (N, h, W * 3)
    on_side = short.view(-1, width * 3).T.contiguous().view(width, -1)  # (W, 3 * N * h)
    small = to_uint8(filters.mix_rows(on_side, columns, column_weights).add_(0.5))
    wide = small.index_select(0, nearest_column).view(width * 3, -1).T.contiguous()
    full = wide.view(count, -1, width, 3).index_select(1, nearest_row)  # (N, H, W, 3)
    return full.permute(0, 3, 1, 2)


def jpeg_compression(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Encode and decode at a low quality, always with the CPU's codec."""
    quality = (25, 18, 15, 10, 7)[severity - 1]
    on_cpu = channels_last(images).cpu()
    # torchvision 0.29 deprecates its codec. Pillow's gives the same pixels, but copies them more.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        decoded = [decode_jpeg(encode_jpeg(image, quality)).permute(1, 2, 0) for image in on_cpu]
    return torch.stack(decoded).to(images.device).permute(0, 3, 1, 2)


def _smooth_vertically(field: Tensor) -> Tensor:
    sigma = 0.01 * field.shape[-2]
    kernel = filters.gaussian_kernel(sigma, radius=int(3 * sigma + 0.5))
    return filters.filter_vertically(field, kernel, "symmetric")


def _centred_positions(length: int, device: torch.device) -> Tensor:
    return torch.arange(length, dtype=torch.float32, device=device) - (length - 1) / 2


@lru_cache(maxsize=256)
def _boxes(length: int, scale: float, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Along one axis: each box's pixels and their weights, and each pixel's nearest box.

    The arithmetic follows Pillow's, because a pixel on the line between two boxes goes to the
    side that floating-point rounding picks.
    """
    boxes = max(1, int(length * scale))
    size = length / boxes
    centres = (np.arange(boxes)[:, None] + 0.5) * size
    pixels = (centres - size / 2 + 0.5).astype(np.int64) + np.arange(int(size) + 1)
    ends = np.minimum((centres + size / 2 + 0.5).astype(np.int64), length)
    offsets = (pixels - centres + 0.5) * (1 / size)
    inside = (pixels < ends) & (offsets > -0.5) & (offsets <= 0.5)
    weights = inside / inside.sum(axis=1, keepdims=True)

    strides = np.full(length, boxes / length)
    strides[0] /= 2
    return (
        torch.from_numpy(np.minimum(pixels, length - 1)).to(device),
        torch.from_numpy(weights.astype(np.float32)).to(device),
        torch.from_numpy(strides.cumsum().astype(np.int64)).to(device),
    )
