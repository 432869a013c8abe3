"""Changes of brightness, contrast and saturation.

Brightness and saturation are defined in HSV. With the hue fixed, each is a linear map of a pixel's
red, green and blue, so no conversion is needed.
"""

import torch
from torch import Tensor

from cdfkd_lib.corruptions.pixels import planar, to_uint8


def brightness(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Raise the HSV value, which is a pixel's largest channel."""
    lift = 255 * (0.1, 0.2, 0.3, 0.4, 0.5)[severity - 1]
    images = planar(images)
    value = images.amax(dim=1, keepdim=True)  # (N, 1, H, W)
    # Scaling cannot lift black, so it is scaled from (1, 1, 1).
    is_black = 1 - value.clamp(max=1)
    gain = value.float().add_(lift).clamp_(max=255).div_(value + is_black)
    return to_uint8((images + is_black).float().mul_(gain))


def contrast(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Pull each channel towards its mean."""
    kept = (0.4, 0.3, 0.2, 0.1, 0.05)[severity - 1]
    levels = planar(images).float()
    # A row's sum is exact in float32 and the total in float64, in whatever order threads add.
    row_sums = levels.sum(dim=3, keepdim=True).double()
    means = row_sums.mean(dim=2, keepdim=True) / images.shape[3]  # (N, 3, 1, 1)
    return to_uint8(levels.mul_(kept).add_((means * (1 - kept)).float()))


def saturate(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Scale the HSV saturation: down at severities 1 and 2, up from 3."""
    scale, lift = ((0.3, 0), (0.1, 0), (2, 0), (5, 0.1), (20, 0.2))[severity - 1]
    images = planar(images)
    value = images.amax(dim=1, keepdim=True)  # (N, 1, H, W)
    chroma = value - images.amin(dim=1, keepdim=True)  # saturation times value
    new_chroma = chroma.float().mul_(scale).add_(value.float().mul_(lift)).clamp_(max=value)
    # Grey has no hue. HSV calls it red, so green and blue are the channels that fall.
    is_grey = 1 - chroma.clamp(max=1)
    below_value = value - images
    below_value[:, 1:] += is_grey
    gain = new_chroma.div_(chroma + is_grey).neg_()
    return to_uint8(below_value.float().mul_(gain).add_(value))
