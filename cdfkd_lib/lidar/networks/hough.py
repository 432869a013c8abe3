"""A Hough-voting classifier: points vote for the lines through them, and a CNN reads the votes."""

import math

import torch
from torch import Tensor, nn

from cdfkd_lib.lidar.clouds import CHANNELS
from cdfkd_lib.lidar.networks.layers import Head

ANGLES, BINS = 16, 32
_PLANES = ((0, 1), (0, 2), (1, 2))  # from above, from the side, and from the LiDAR
_REACH = 6.0  # metres
_FINE = 0.5  # metres; bins widen beyond it, so that a pedestrian and a bus both fit


class HoughNet(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.read = nn.Sequential()
        for inputs, outputs, stride in ((len(_PLANES), 32, 1), (32, 64, 2), (64, 128, 2)):
            conv = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
            self.read.extend([conv, nn.BatchNorm2d(outputs), nn.ReLU()])
        width = 128 * ANGLES * BINS // 16 + CHANNELS - 3
        self.head = Head(classes, width, 256, dropout=0.3)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        votes = accumulate(points[..., :3]).sqrt().contiguous(memory_format=torch.channels_last)
        # Votes hold only the shape. Intensity, height, range and count join as means.
        others = points[..., 3:].mean(dim=1)
        return self.head(torch.cat([self.read(votes).flatten(1).float(), others], dim=1))


def accumulate(places: Tensor) -> Tensor:
    """(B, 3, ANGLES, BINS): in each plane, the share of points on u cos a + v sin a = offset."""
    angles = torch.arange(ANGLES, device=places.device)[:, None] * (math.pi / ANGLES)
    u, v = places.mT[:, _PLANES, None].unbind(dim=2)  # each (B, 3, 1, P)
    offsets = (u * angles.cos() + v * angles.sin()).div(_FINE).asinh() / math.asinh(_REACH / _FINE)
    bins = ((offsets + 1) * (BINS / 2)).long().clamp(0, BINS - 1)
    votes = places.new_zeros(*bins.shape[:3], BINS).scatter_add_(3, bins, torch.ones_like(offsets))
    return votes / places.shape[1]
