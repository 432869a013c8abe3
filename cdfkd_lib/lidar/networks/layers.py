"""The pieces that the point networks share. Channels are last."""

from itertools import pairwise

import torch
from torch import Tensor, nn


class SharedMLP(nn.Sequential):
    """Linear, BatchNorm and ReLU for each width after the first, on every row alike."""

    def __init__(self, *widths: int) -> None:
        layers = [
            (nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(inplace=True))
            for inputs, outputs in pairwise(widths)
        ]
        super().__init__(*(layer for group in layers for layer in group))

    def forward(self, rows: Tensor) -> Tensor:
        return super().forward(rows.flatten(0, -2)).unflatten(0, rows.shape[:-1])


class Head(nn.Module):
    """Its last hidden layer is the network's embedding."""

    def __init__(self, classes: int, *widths: int, dropout: float) -> None:
        super().__init__()
        self.hidden, self.width = SharedMLP(*widths), widths[-1]
        self.classify = nn.Sequential(nn.Dropout(dropout), nn.Linear(widths[-1], classes))

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        embeddings = self.hidden(pooled)
        return self.classify(embeddings), embeddings


def pooled(rows: Tensor) -> Tensor:
    """(..., P, C) -> (..., C), the maximum. On a CPU, this is several times quicker than `max`."""
    as_images = rows.flatten(0, -3)[:, None].permute(0, 3, 1, 2)  # channels-last (B, C, 1, P)
    largest = nn.functional.max_pool2d(as_images, (1, rows.shape[-2]))
    return largest.flatten(1).unflatten(0, rows.shape[:-2])


@torch.no_grad()
def squared_distances(first: Tensor, second: Tensor) -> Tensor:
    """(B, M, C) and (B, P, C) -> (B, M, P), in float32: bfloat16 cannot rank neighbours."""
    with torch.autocast(first.device.type, enabled=False):
        first, second = first.float(), second.float()
        lengths = first.square().sum(2)[:, :, None] + second.square().sum(2)[:, None]
        return lengths.baddbmm_(first, second.mT, alpha=-2)


def rows_at(rows: Tensor, positions: Tensor) -> Tensor:
    """(B, P, C) at each object's positions (B, ...) -> (B, ..., C)."""
    firsts = torch.arange(len(rows), device=rows.device)[:, None] * rows.shape[1]
    chosen = rows.flatten(0, 1).index_select(0, (positions.flatten(1) + firsts).flatten())
    return chosen.unflatten(0, positions.shape)
