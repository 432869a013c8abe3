"""A teacher: a backbone, pooled over the crop's middle, and a linear head."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cdfkd_lib.data.scans.objects import Objects
from cdfkd_lib.lidar.backbones import create_backbone
from cdfkd_lib.lidar.config import Teacher

_BANDS = 3
_MIDDLE_GREY = 0.45
_GAMMAS = 0.35, 1.5


def crops(objects: Objects, positions: np.ndarray, rng: np.random.Generator | None) -> Tensor:
    """(B, 3, H, W) uint8. For training, half are mirrored."""
    pixels = np.stack([objects.crop(position) for position in positions])
    if rng:
        mirrored = rng.random(len(pixels)) < 0.5
        pixels[mirrored] = pixels[mirrored, :, ::-1]
    return torch.from_numpy(pixels).permute(0, 3, 1, 2)


class Encoder(nn.Module):
    """Crops to embeddings. The object is in the middle, and its neighbours around it."""

    def __init__(self, config: Teacher, load_weights: bool = True) -> None:
        super().__init__()
        self.side = config.crop_side
        weights = config.weights if load_weights else None
        self.backbone, channels = create_backbone(config.teacher, weights, self.side)
        self.width = _BANDS * channels

    def forward(self, pixels: Tensor) -> Tensor:
        levels = F.interpolate(
            (pixels.float() + 1) / 256, self.side, mode="bilinear", antialias=True
        )
        # Many objects stand in deep shade, so each crop gets the gamma that makes its middle grey.
        middle = levels[..., self.side // 4 : -self.side // 4, self.side // 4 : -self.side // 4]
        brightness = middle.mean(dim=(1, 2, 3), keepdim=True).clamp(max=0.99)
        maps = self.backbone(levels ** (math.log(_MIDDLE_GREY) / brightness.log()).clamp(*_GAMMAS))
        # Head, body and feet, or roof, doors and wheels: three bands of the middle quarter.
        cells = F.interpolate(maps.float(), 8, mode="bilinear")[..., 1:7, 3:5]
        return cells.unflatten(2, (_BANDS, -1)).mean(dim=(3, 4)).flatten(1)


class TeacherNetwork(nn.Module):
    """Without an encoder, it reads a frozen one's stored embeddings."""

    def __init__(self, encoder: Encoder | None, width: int, classes: int) -> None:
        super().__init__()
        self.encoder = encoder or nn.Identity()
        self.standardise = nn.BatchNorm1d(width, affine=False)
        self.dropout, self.head = nn.Dropout(0.5), nn.Linear(width, classes)
        nn.init.zeros_(self.head.weight)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        embeddings = self.standardise(self.encoder(inputs).float())
        # So that one learning rate suits backbones of every width.
        return self.head(self.dropout(embeddings) * embeddings.shape[1] ** -0.5), embeddings
