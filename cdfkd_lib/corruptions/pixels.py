"""Moving pixels between memory layouts and number types."""

from collections.abc import Callable

import torch
from torch import Tensor

# A blur of a flat 100 can give 99.99999, which must not be cut to 99.
_ROUNDING_SLACK = 1e-3
_VALUES_AT_ONCE = 2**20


def planar(images: Tensor) -> Tensor:
    """(N, C, H, W) with each channel in one block, so that (N, 1, H, W) maps broadcast fast."""
    return images.contiguous()


def interleaved(images: Tensor) -> Tensor:
    """(N, C, H, W) -> contiguous (N, H, W, C), without a copy if the memory is already so."""
    pixels = images.permute(0, 2, 3, 1)
    # On a CPU, stacking takes half as long as `contiguous`.
    return pixels if pixels.is_contiguous() else torch.stack(images.unbind(1), dim=-1)


def channels_last(images: Tensor) -> Tensor:
    """(N, C, H, W) over interleaved memory, which is the layout that resizes fastest."""
    pixels = interleaved(images)
    # Flattening resets the stride of a batch of one, from which torch guesses the layout.
    return pixels.flatten().view(pixels.shape).permute(0, 3, 1, 2)


def map_planes(function: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """Apply a function of contiguous planes (P, H, W) to every channel of every image.

    A CPU takes a few planes at a time. Their float copies then stay in its cache, and are small
    enough that the allocator reuses them rather than asking the system for fresh pages.
    """
    planes = planar(images).flatten(0, 1)
    at_once = max(1, _VALUES_AT_ONCE // planes[0].numel()) if images.is_cpu else len(planes)
    return torch.cat([function(part) for part in planes.split(at_once)]).view(images.shape)


def to_uint8(levels: Tensor) -> Tensor:
    """Clip float levels to 0-255 and round down, as the reference does. Overwrites `levels`."""
    # Both of these casts are vectorised on a CPU, and the direct one is not.
    return levels.add_(_ROUNDING_SLACK).clamp_(0, 255).to(torch.int16).to(torch.uint8)


def luma(levels: Tensor) -> Tensor:
    """The grey level of float RGB: (N, 3, H, W) -> (N, 1, H, W)."""
    red, green, blue = levels.split(1, dim=1)
    return (red * 0.299).add_(green * 0.587).add_(blue * 0.114)


def per_channel(values: tuple[float, float, float], device: torch.device) -> Tensor:
    """One number for each of red, green and blue, shaped (3, 1, 1)."""
    return torch.tensor(values, dtype=torch.float32, device=device).view(3, 1, 1)
