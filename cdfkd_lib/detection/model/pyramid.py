"""Feature maps as one table of cells, so that RoIAlign and patch reads are table look-ups."""

from functools import cached_property
from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor

from cdfkd_lib.runs.device import constant

ROI_SIZE = 7


class Pyramid:
    """Maps of shape (N, C, H, W), finest first, each with its stride in pixels."""

    def __init__(self, maps: list[Tensor], strides: list[int]) -> None:
        self.maps, self.strides = maps, strides
        self.shapes = [(level.shape[2], level.shape[3]) for level in maps]
        firsts = accumulate((len(maps[0]) * h * w for h, w in self.shapes[:-1]), initial=0)
        layout = tuple(zip(*zip(*self.shapes, strict=True), strides, firsts, strict=True))
        self.layout = constant(layout, maps[0].device)  # rows of height, width, stride, first cell

    @cached_property
    def _table(self) -> Tensor:
        """(cells, C). Many gradients add up in one cell, which takes float32."""
        table = torch.cat([level.permute(0, 2, 3, 1).flatten(0, 2) for level in self.maps])
        return table.float() if table.requires_grad else table

    def patches(self, image: Tensor, level: Tensor, row: Tensor, column: Tensor) -> Tensor:
        """The zero-padded 3x3 cells around each place, as (R, 3, 3, C)."""
        sides, _, first = self._locate(image, level)
        around = torch.stack([row, column], dim=1)[..., None] + constant((-1, 0, 1), row.device)
        inner = around.clamp(min=0).minimum(sides[..., None] - 1)  # (R, 2, 3)
        rows_inside, columns_inside = (around == inner).unbind(dim=1)
        inside = rows_inside[:, :, None, None] & columns_inside[:, None, :, None]
        cells = _cells(first, sides, inner)
        return self._table.index_select(0, cells.flatten()).unflatten(0, cells.shape) * inside

    def roi_align(self, boxes: Tensor, image: Tensor, level: Tensor, samples: int) -> Tensor:
        """torchvision's `roi_align` with `aligned=True`, as (R, 7, 7, C).

        A bin is a weighted sum of cells, which `embedding_bag` computes for all levels at once,
        with a far quicker backward pass. Cell i's centre is at pixel (i + 0.5) * stride: at stride
        8, pixel 16 lies halfway between cells 1 and 2.
        """
        sides, strides, first = self._locate(image, level)
        start, end = (boxes / strides - 0.5).view(-1, 2, 2, 1).flip(2).unbind(dim=1)
        taps, weights = _taps(start, end, sides[..., None] - 1, samples)

        def by_bin(grid: Tensor) -> Tensor:  # (R, 7 * taps, 7 * taps) -> (R * 49, taps * taps)
            each = 2 * samples
            return (
                grid.view(-1, ROI_SIZE, each, ROI_SIZE, each).transpose(2, 3).reshape(-1, each**2)
            )

        weights = by_bin(weights[:, 0, :, None] * weights[:, 1, None, :])
        bins = F.embedding_bag(
            by_bin(_cells(first, sides, taps)),
            self._table,
            per_sample_weights=weights.to(self._table.dtype),
            mode="sum",
        )
        return bins.view(len(boxes), ROI_SIZE, ROI_SIZE, self._table.shape[1])

    def _locate(self, image: Tensor, level: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each map's height and width (R, 2), its stride (R, 1) and its first cell (R, 1)."""
        sides, strides, first = self.layout[level].split([2, 1, 1], dim=1)
        return sides, strides, first.addcmul(image[:, None], sides.prod(dim=1, keepdim=True))


def _cells(first: Tensor, sides: Tensor, places: Tensor) -> Tensor:
    """Table positions (R, K, K) of every row with every column, both given as (R, 2, K)."""
    rows, columns = places.unbind(dim=1)
    return first.addcmul(rows, sides[:, 1:])[:, :, None] + columns[:, None, :]


def _taps(start: Tensor, end: Tensor, last: Tensor, samples: int) -> tuple[Tensor, Tensor]:
    """On both axes, the two cells beside each sample, and their weights: (R, 2, 14 * samples)."""
    count = ROI_SIZE * samples
    shares = constant(tuple((i + 0.5) / count for i in range(count)), start.device, start.dtype)
    places = start + shares * (end - start)
    inside = (places >= -1) & (places <= last + 1)
    places = places.clamp(min=0).minimum(last)
    before = places.long()
    beyond = places - before
    taps = torch.stack([before, (before + 1).minimum(last)], dim=3)
    weights = torch.stack([1 - beyond, beyond], dim=3) * inside[..., None] / samples
    return taps.flatten(2), weights.flatten(2)


def flatten_boxes(boxes: list[Tensor]) -> tuple[Tensor, Tensor]:
    """All images' boxes as (R, 4), and the image that each belongs to."""
    owners = [torch.full((len(own),), i, device=own.device) for i, own in enumerate(boxes)]
    return torch.cat(boxes), torch.cat(owners)
