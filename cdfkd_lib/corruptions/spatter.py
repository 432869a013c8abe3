"""Liquid on the lens: water at severities 1 to 3, mud at 4 and 5."""

import torch
from torch import Tensor

from cdfkd_lib.corruptions import draws, edges, filters
from cdfkd_lib.corruptions.pixels import per_channel, planar, to_uint8

_PALE_TURQUOISE = (175, 238, 238)
_MUD_BROWN = (63, 42, 20)


def spatter(images: Tensor, severity: int, generator: torch.Generator) -> Tensor:
    """Put drops wherever smoothed noise rises above a threshold."""
    mean, std, sigma, threshold = (
        (0.65, 0.3, 4, 0.69),
        (0.65, 0.3, 3, 0.68),
        (0.65, 0.3, 2, 0.68),
        (0.65, 0.3, 1, 0.65),
        (0.67, 0.4, 1, 0.65),
    )[severity - 1]
    count, _, height, width = images.shape
    noise = draws.normal_field((count, 1, height, width), mean, std, generator, images.device)
    liquid = torch.threshold_(filters.gaussian_filter(noise, sigma), threshold, 0)
    levels = planar(images).float()
    if severity <= 3:
        sheen = _water_sheen(to_uint8(liquid.mul_(255))).mul_((0.6, 0.6, 0.5)[severity - 1])
        return to_uint8(levels.add_(sheen * per_channel(_PALE_TURQUOISE, images.device)))
    cover = torch.threshold_(filters.gaussian_filter(liquid.sign_(), 1.5), 0.8, 0)
    return to_uint8(levels.add_((per_channel(_MUD_BROWN, images.device) - levels).mul_(cover)))


def _water_sheen(depth: Tensor) -> Tensor:
    """Shade uint8 drops as if lit from one side. Returns 0 to 1, shaped (N, 1, H, W)."""
    distance = edges.distance_to(edges.canny(depth, low=50, high=150), limit=20)
    relief = _equalise(_mean_3x3(distance).int())
    sheen = _mean_3x3(_emboss(relief)).round_().mul_(depth)
    return sheen.div_(sheen.amax(dim=(2, 3), keepdim=True).clamp_(min=1))


def _mean_3x3(planes: Tensor) -> Tensor:
    padded = filters.pad(planes, 1, "reflect")
    rows = (padded[..., :-2, :] + padded[..., 1:-1, :]).add_(padded[..., 2:, :])
    return (rows[..., :-2] + rows[..., 1:-1]).add_(rows[..., 2:]).div_(9)


def _emboss(planes: Tensor) -> Tensor:
    padded = filters.pad(planes, 1, "reflect")
    embossed = planes.clone()
    for down, right, weight in ((0, 1, 1), (1, 0, 1), (1, 1, 2)):
        rise = edges.neighbour(padded, down, right) - edges.neighbour(padded, -down, -right)
        embossed.add_(rise, alpha=weight)
    return embossed.clamp_(0, 255)


def _equalise(images: Tensor) -> Tensor:
    """Spread the histogram of each image's integer levels evenly over 0-255. Returns floats."""
    equalised = []
    for image in images:
        at_or_below = image.flatten().bincount(minlength=256).cumsum(0)
        above_darkest = (at_or_below - at_or_below[image.amin().long()]).float()
        table = (above_darkest * 255 / above_darkest[-1].clamp(min=1)).round_()
        equalised.append(draws.look_up(table, image))
    return torch.stack(equalised)
