"""PointNet++ (Qi et al., 2017), single-scale, at its published widths. Radii are metres."""

import torch
from torch import Tensor, nn

from cdfkd_lib.lidar.clouds import CHANNELS
from cdfkd_lib.lidar.networks.layers import Head, SharedMLP, pooled, rows_at, squared_distances

_NEIGHBOURS = 8


class PointNet2(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.fine = _Abstraction(2, 0.5, SharedMLP(3 + CHANNELS, 64, 64, 128))
        self.coarse = _Abstraction(4, 1.5, SharedMLP(3 + 128, 128, 128, 256))
        self.whole = SharedMLP(3 + 256, 256, 512, 1024)
        self.head = Head(classes, 1024, 512, 256, dropout=0.5)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        places, features = self.coarse(*self.fine(points[..., :3], points))
        return self.head(pooled(self.whole(torch.cat([places, features.float()], dim=2))))


class _Abstraction(nn.Module):
    """One point in `thinning` becomes a centre, and sums up the nearest in its ball."""

    def __init__(self, thinning: int, radius: float, layers: SharedMLP) -> None:
        super().__init__()
        self.thinning, self.radius, self.layers = thinning, radius, layers

    def forward(self, places: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        distances = squared_distances(places, places)
        centres = farthest_points(distances, places.shape[1] // self.thinning)
        nearness, members = rows_at(distances, centres).topk(_NEIGHBOURS, largest=False)
        members = members.where(nearness <= self.radius**2, centres[..., None])
        kept = rows_at(places, centres)
        offsets = (rows_at(places, members) - kept[:, :, None]) / self.radius
        groups = torch.cat([offsets.to(features.dtype), rows_at(features, members)], dim=3)
        return kept, pooled(self.layers(groups))


def farthest_points(distances: Tensor, count: int) -> Tensor:
    """(B, count): from the first point on, always the one farthest from those chosen."""
    each = torch.arange(len(distances), device=distances.device)
    chosen, nearest = [torch.zeros_like(each)], distances[:, 0]
    for _ in range(count - 1):
        chosen.append(nearest.argmax(dim=1))
        nearest = nearest.minimum(distances[each, chosen[-1]])
    return torch.stack(chosen, dim=1)
