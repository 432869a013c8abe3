"""PointNet (Qi et al., 2017) at its published widths, with both learnt transforms."""

import torch
from torch import Tensor, nn

from cdfkd_lib.lidar.clouds import CHANNELS
from cdfkd_lib.lidar.networks.layers import Head, SharedMLP, pooled


class PointNet(nn.Module):
    penalty: Tensor  # of the last call. Training adds it to the loss.

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.turn_points, self.turn_features = _Transform(3), _Transform(64)
        self.first, self.second = SharedMLP(CHANNELS, 64, 64), SharedMLP(64, 64, 128, 1024)
        self.head = Head(classes, 1024, 512, 256, dropout=0.3)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        places = points[..., :3] @ self.turn_points(points[..., :3])
        features = self.first(torch.cat([places.float(), points[..., 3:]], dim=2))
        turn = self.turn_features(features)
        # Eq. 2 of its paper keeps the larger transform near a rotation.
        identity = torch.eye(turn.shape[1], device=turn.device)
        self.penalty = 1e-3 * (turn @ turn.mT - identity).square().sum(dim=(1, 2)).mean()
        return self.head(pooled(self.second(features @ turn)))


class _Transform(nn.Module):
    """A matrix for each object, which starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.each, self.whole = SharedMLP(width, 64, 128, 1024), SharedMLP(1024, 512, 256)
        self.change = nn.Linear(256, width**2)
        for parameter in self.change.parameters():
            nn.init.zeros_(parameter)

    def forward(self, rows: Tensor) -> Tensor:
        width = rows.shape[2]
        change = self.change(self.whole(pooled(self.each(rows)))).view(-1, width, width)
        return change + torch.eye(width, device=rows.device)
