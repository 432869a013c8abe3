"""DGCNN (Wang et al., 2019) at its published widths."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cdfkd_lib.lidar.clouds import CHANNELS
from cdfkd_lib.lidar.networks.layers import Head, SharedMLP, pooled, rows_at, squared_distances

NEIGHBOURS = 8
_WIDTHS = (64, 64, 128, 256)


class DGCNN(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.edges = nn.ModuleList(map(EdgeConv, (CHANNELS, *_WIDTHS), _WIDTHS))
        self.each = SharedMLP(sum(_WIDTHS), 1024)
        self.head = Head(classes, 2048, 512, 256, dropout=0.5)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        levels = [points]
        for edge in self.edges:  # the graph is found anew in each layer's features
            levels.append(edge(levels[-1], levels[-1] if len(levels) > 1 else points[..., :3]))
        features = self.each(torch.cat(levels[1:], dim=2))
        return self.head(torch.cat([pooled(features), features.mean(dim=1)], dim=1))


class EdgeConv(nn.Module):
    """The maximum over neighbours j of A (x_j - x_i) + B x_i, which is A x_j + (B - A) x_i.

    So the layers run on points and not on edges. BatchNorm then follows the maximum.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.other, self.own = (nn.Linear(inputs, outputs, bias=False) for _ in range(2))
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, features: Tensor, places: Tensor) -> Tensor:
        neighbours = squared_distances(places, places).topk(NEIGHBOURS, largest=False).indices
        others = self.other(features)
        largest = pooled(rows_at(others, neighbours)) - others + self.own(features)
        return F.leaky_relu(self.norm(largest.flatten(0, 1)), 0.2).view_as(largest)
