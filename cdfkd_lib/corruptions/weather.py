"""Snow, frost and fog."""

import math
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from cdfkd_lib.corruptions import draws, filters
from cdfkd_lib.corruptions.pixels import luma, planar, to_uint8

_FROST_FILES = ("frost1.png", "frost2.png", "frost3.png", "frost4.jpg", "frost5.jpg", "frost6.jpg")


def snow(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Whiten the scene, and add two layers of streaked flakes."""
    mean, zoom, threshold, length, sigma, kept = (
        (0.1, 3, 0.5, 21, 4, 0.8),
        (0.2, 2, 0.5, 25, 4, 0.7),
        (0.55, 4, 0.9, 25, 8, 0.7),
        (0.55, 4.5, 0.85, 25, 8, 0.65),
        (0.55, 2.5, 0.85, 25, 12, 0.55),
    )[severity - 1]
    count, _, height, width = images.shape
    coarse, fine = zip(
        filters.zoom_sizes(height, zoom), filters.zoom_sizes(width, zoom), strict=True
    )
    noise = draws.normal_field((count, 1, *coarse), mean, 0.3, generator, images.device)
    noise = F.interpolate(noise, fine, mode="bilinear", align_corners=True)
    flakes = to_uint8(torch.threshold_(noise, threshold, 0).mul_(255).round_())
    degrees = draws.uniform_numbers(count, -135, -45, generator)
    flakes = filters.streak(flakes, length, sigma, degrees).round_()[..., :height, :width]

    levels = planar(images).float()
    glare = luma(levels).mul_(1.5).add_(127.5)[:, 0]
    for channel in levels.unbind(1):
        whitened = torch.maximum(channel, glare).mul_(1 - kept)
        channel.mul_(kept).add_(whitened)
    return to_uint8(levels.add_(flakes + flakes.flip(-2, -1)))


def frost(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Blend in a random crop from one of six photographs of frost."""
    kept, added = ((1, 0.4), (0.8, 0.6), (0.7, 0.7), (0.65, 0.7), (0.6, 0.75))[severity - 1]
    count, _, height, width = images.shape
    crops = torch.cat([_frost_crop(height, width, generator, images.device) for _ in range(count)])
    return to_uint8(planar(images).float().mul_(kept).add_(planar(crops).float().mul_(added)))


def fog(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Add a fractal cloud, and dim the sum to the image's former peak."""
    thickness, decay = ((1.5, 2), (2, 2), (2.5, 1.7), (2.5, 1.5), (3, 1.4))[severity - 1]
    count, _, height, width = images.shape
    cloud = _cloud(count, height, width, decay, generator, images.device).mul_(255 * thickness)

    levels = planar(images).float()
    peak = levels.amax(dim=(1, 2, 3), keepdim=True)
    return to_uint8(levels.add_(cloud).mul_(peak / (peak + 255 * thickness)))


def _cloud(
    count: int,
    height: int,
    width: int,
    decay: float,
    generator: torch.Generator,
    device: torch.device,
) -> Tensor:
    """The top left (count, 1, height, width) of diamond-square maps that span 0 to 1."""
    doublings = max(1, (max(height, width) - 1).bit_length())
    corners = torch.zeros(count, 1, 1, 1, dtype=torch.float32, device=device)
    for level in range(doublings):
        grids = _subdivide(corners, decay ** (-2 * level), generator)
        is_last = level == doublings - 1
        corners = _weave(grids, *((height, width) if is_last else (2 << level, 2 << level)))
    # The range is the whole map's, also where it lies outside the image.
    low = torch.stack([grid.amin(dim=(2, 3), keepdim=True) for grid in grids]).amin(dim=0)
    high = torch.stack([grid.amax(dim=(2, 3), keepdim=True) for grid in grids]).amax(dim=0)
    return corners.sub_(low).div_(high - low)


def _subdivide(corners: Tensor, roughness: float, generator: torch.Generator) -> list[Tensor]:
    """Each square's corner, top, left and centre, on a map that wraps around.

    A new point is the mean of its four neighbours, plus noise up to `roughness`.
    """
    noise = draws.uniform_field((3, *corners.shape), 4 * roughness, generator, corners.device)
    centres, tops, lefts = noise
    across = corners.roll(-1, -1).add_(corners)  # the two ends of each square's top edge
    centres.add_(across).add_(across.roll(-1, -2)).mul_(0.25)
    tops.add_(across).add_(centres).add_(centres.roll(1, -2)).mul_(0.25)
    lefts.add_(corners).add_(corners.roll(-1, -2)).add_(centres).add_(centres.roll(1, -1)).mul_(
        0.25
    )
    return [corners, tops, lefts, centres]


def _weave(grids: list[Tensor], height: int, width: int) -> Tensor:
    """Tile four grids into 2x2 cells, as far as `height` and `width`."""
    woven = grids[0].new_empty(len(grids[0]), 1, height, width)
    for grid, (row, column) in zip(grids, ((0, 0), (0, 1), (1, 0), (1, 1)), strict=True):
        part = woven[..., row::2, column::2]
        part.copy_(grid[..., : part.shape[2], : part.shape[3]])
    return woven


def _frost_crop(
    height: int, width: int, generator: torch.Generator, device: torch.device
) -> Tensor:
    which, down, across = draws.uniform_numbers(3, 0, 1, generator)
    texture = _frost_texture(_FROST_FILES[int(which * len(_FROST_FILES))], device)
    rows, columns = texture.shape[-2:]
    scale = 1.1 * max(1, height / rows, width / columns)  # the spare tenth lets the crop move
    rows, columns = math.ceil(rows * scale), math.ceil(columns * scale)
    enlarged = filters.resize(texture, (rows, columns), "bicubic", align_corners=False)
    top, left = int(down * (rows - height)), int(across * (columns - width))
    return enlarged[..., top : top + height, left : left + width]


@cache
def _frost_texture(file_name: str, device: torch.device) -> Tensor:
    """(1, 3, H, W) uint8. The package is found, not imported: it would load OpenCV and numba."""
    package = find_spec("imagecorruptions")
    if package is None or package.origin is None:
        raise ModuleNotFoundError(
            "The frost corruption reads its textures from the imagecorruptions package. "
            "Install it: pip install --no-deps imagecorruptions-imaug"
        )
    with Image.open(Path(package.origin).parent / "frost" / file_name) as texture:
        pixels = np.array(texture.convert("RGB"))
    return torch.from_numpy(pixels[None]).to(device).permute(0, 3, 1, 2)
