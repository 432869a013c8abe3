"""Every corruption by name, in the order of the `imagecorruptions` package."""

from collections.abc import Callable

import torch
from torch import Tensor

from cdfkd_lib.corruptions import blur, colour, digital, noise, spatter, weather

# (uint8 images (N, 3, H, W), severity, generator) -> new uint8 images of the same shape
Corruption = Callable[[Tensor, int, torch.Generator], Tensor]

SEVERITIES = (1, 2, 3, 4, 5)

_TRAINING: dict[str, Corruption] = {
    "gaussian_noise": noise.gaussian_noise,
    "shot_noise": noise.shot_noise,
    "impulse_noise": noise.impulse_noise,
    "defocus_blur": blur.defocus_blur,
    "glass_blur": blur.glass_blur,
    "motion_blur": blur.motion_blur,
    "zoom_blur": blur.zoom_blur,
    "snow": weather.snow,
    "frost": weather.frost,
    "fog": weather.fog,
    "brightness": colour.brightness,
    "contrast": colour.contrast,
    "elastic_transform": digital.elastic_transform,
    "pixelate": digital.pixelate,
    "jpeg_compression": digital.jpeg_compression,
}
_HELD_OUT: dict[str, Corruption] = {
    "speckle_noise": noise.speckle_noise,
    "gaussian_blur": blur.gaussian_blur,
    "spatter": spatter.spatter,
    "saturate": colour.saturate,
}

CORRUPTIONS = _TRAINING | _HELD_OUT
TRAINING_CORRUPTIONS = tuple(_TRAINING)
HELD_OUT_CORRUPTIONS = tuple(_HELD_OUT)
