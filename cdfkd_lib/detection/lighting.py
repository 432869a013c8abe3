"""Other light on the same scene. None of the 15 corruptions imitates dusk or night."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cdfkd_lib.corruptions.draws import normal_field, seeded_generator
from cdfkd_lib.corruptions.filters import gaussian_filter
from cdfkd_lib.corruptions.pixels import luma, per_channel, planar, to_uint8

_DISPLAY_GAMMA = 2.2
_POOL_PIXELS = 96  # the width of a pool of light
_PIXELS_A_LAMP = 12_000
_WARM = np.array([1.0, 0.1, -1.1])  # log gains of red, green and blue
_LAMP_COLOURS = np.array([[1, 1, 1], [1, 0.6, 0.2], [1, 0.08, 0.05], [0.2, 1, 0.7], [0.6, 0.8, 1]])


def relit(pixels: Tensor, seed: int) -> Tensor:
    """(3, H, W) uint8 under light drawn from `seed`, between dull day and night. Nothing moves."""
    rng = np.random.default_rng(seed)
    levels = planar(pixels) / 255
    darkness = rng.uniform() ** 0.5
    light = levels**_DISPLAY_GAMMA * _illumination(levels, darkness, rng)
    light += darkness * (_glowing_reds(levels, rng) + _lamps(levels, rng))
    return _photographed(light, darkness, rng)


def _illumination(levels: Tensor, darkness: float, rng: np.random.Generator) -> Tensor:
    """(3, H, W) gains: the daylight taken out, and dim, coloured pools of light put in."""
    height, width = levels.shape[1:]
    # Wide bright areas, such as the sky, lose the most.
    daylight = gaussian_filter(F.avg_pool2d(luma(levels[None]), 4, ceil_mode=True), 3)
    evened = (daylight.clamp(min=0.35) / 0.35) ** (-4 * darkness * rng.uniform())
    cells = (1, 1, height // _POOL_PIXELS + 2, width // _POOL_PIXELS + 2)
    pools = levels.new_tensor(rng.normal(0, darkness, cells))
    pools = F.interpolate(pools, evened.shape[2:], mode="bicubic", align_corners=True).exp()
    gains = F.interpolate(evened * pools, (height, width), mode="bilinear")[0]
    cast = np.exp(_WARM * rng.normal(0.2, 0.3) + rng.normal(0, 0.1, 3))
    return gains * per_channel(tuple(2 ** (-4.5 * darkness) * cast), levels.device)


def _glowing_reds(levels: Tensor, rng: np.random.Generator) -> Tensor:
    """Small red things in traffic are mostly lamps, which shine in the dark."""
    red, green, blue = levels
    redness = (red - 1.45 * torch.maximum(green, blue) - 0.02).clamp(min=0)[None]
    spots = (redness - 1.5 * gaussian_filter(redness, 6)).clamp(min=0)
    glow = gaussian_filter(spots, 1.2) + gaussian_filter(spots, 4)
    return rng.uniform(0, 40) * glow * per_channel((1, 0.15, 0.08), levels.device)


def _lamps(levels: Tensor, rng: np.random.Generator) -> Tensor:
    """Points of light anywhere, each a bright core in a faint halo."""
    height, width = levels.shape[1:]
    count = rng.poisson(rng.uniform(0, 2) * height * width / _PIXELS_A_LAMP)
    radii = np.exp(rng.uniform(0, 1.6, (count, 1))) * np.exp(rng.normal(0, 0.2, (count, 2)))
    centres = rng.random((count, 2)) * (height, width)
    colours = rng.choice(_LAMP_COLOURS, count) * rng.uniform(0.5, 3, (count, 1))
    light = torch.zeros_like(levels)
    for spread, strength in ((1, 1), (2.5, 0.08), (8, 0.012)):
        rows, columns = (
            np.exp(-(((np.arange(side) - centres[:, [axis]]) / (spread * radii[:, [axis]])) ** 2))
            for axis, side in enumerate((height, width))
        )
        factors = (levels.new_tensor(part.round(6)) for part in (strength * colours, rows, columns))
        light += torch.einsum("lc,lh,lw->chw", *factors)
    return light


def _photographed(light: Tensor, darkness: float, rng: np.random.Generator) -> Tensor:
    """A camera in poor light: another tone curve, grain, and the blur that hides the grain."""
    levels = light.clamp(0, 1) ** (rng.uniform(0.85, 1.2) / _DISPLAY_GAMMA)
    generator = seeded_generator(int(rng.integers(2**62)), torch.device("cpu"))
    grain = darkness * rng.uniform(0, 0.025)
    levels += normal_field(tuple(levels.shape), 0, grain, generator, levels.device)
    return to_uint8(255 * gaussian_filter(levels, 0.3 + darkness * rng.uniform(0, 0.9)))
