"""Feature maps as one table of cells, so that RoIAlign and patch reads are table look-ups."""

from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

ROI_SIZE = 7


class Pyramid:
    """Maps of shape (N, C, H, W), finest first, each with its stride in pixels."""

    def __init__(self, maps: list[Tensor], strides: list[int]) -> None:
        self.maps, self.strides = maps, strides
        shapes = torch.tensor([level.shape[2:] for level in maps], device=maps[0].device)
        self._heights, self._widths = shapes.T
        cells = len(maps[0]) * self._heights * self._widths
        self._first_cells = cells.cumsum(0) - cells

    @cached_property
    def _table(self) -> Tensor:
        """(cells, C). Many gradients add up in one cell, which takes float32."""
        table = torch.cat([level.permute(0, 2, 3, 1).flatten(0, 2) for level in self.maps])
        return table.float() if table.requires_grad else table

    def _cells(self, image: Tensor, level: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        """Table positions of every row (R, Y) with every column (R, X), as (R, Y, X)."""
        heights, widths = self._heights[level], self._widths[level]
        first = self._first_cells[level] + image * heights * widths
        return (first[:, None] + rows * widths[:, None])[:, :, None] + columns[:, None, :]

    def patches(self, image: Tensor, level: Tensor, row: Tensor, column: Tensor) -> Tensor:
        """The zero-padded 3x3 cells around each place, as (R, 3, 3, C)."""
        steps = torch.arange(-1, 2, device=row.device)
        rows, columns = row[:, None] + steps, column[:, None] + steps
        inner_rows = rows.clamp(min=0).minimum(self._heights[level, None] - 1)
        inner_columns = columns.clamp(min=0).minimum(self._widths[level, None] - 1)
        inside = (rows == inner_rows)[:, :, None] & (columns == inner_columns)[:, None, :]
        cells = self._cells(image, level, inner_rows, inner_columns)
        return (
            self._table.index_select(0, cells.flatten()).unflatten(0, cells.shape)
            * inside[..., None]
        )

    def roi_align(self, boxes: Tensor, image: Tensor, level: Tensor, samples: int) -> Tensor:
        """torchvision's `roi_align` with `aligned=True`, as (R, 7, 7, C).

        A bin is a weighted sum of cells, which `embedding_bag` computes for all levels at once,
        with a far quicker backward pass. Cell i's centre is at pixel (i + 0.5) * stride: at stride
        8, pixel 16 lies halfway between cells 1 and 2.
        """
        x0, y0, x1, y1 = (boxes / boxes.new_tensor(self.strides)[level, None] - 0.5).T
        rows, row_weights = _taps(y0, y1, self._heights[level], samples)
        columns, column_weights = _taps(x0, x1, self._widths[level], samples)

        def by_bin(grid: Tensor) -> Tensor:  # (R, 7 * taps, 7 * taps) -> (R * 49, taps * taps)
            taps = 2 * samples
            return (
                grid.view(-1, ROI_SIZE, taps, ROI_SIZE, taps).transpose(2, 3).reshape(-1, taps**2)
            )

        weights = by_bin(row_weights[:, :, None] * column_weights[:, None, :])
        bins = F.embedding_bag(
            by_bin(self._cells(image, level, rows, columns)),
            self._table,
            per_sample_weights=weights.to(self._table.dtype),
            mode="sum",
        )
        return bins.view(len(boxes), ROI_SIZE, ROI_SIZE, self._table.shape[1])


def _taps(start: Tensor, end: Tensor, cells: Tensor, samples: int) -> tuple[Tensor, Tensor]:
    """On one axis, the two cells beside each sample, and their weights: (R, 14 * samples)."""
    count = ROI_SIZE * samples
    shares = (torch.arange(count, device=start.device) + 0.5) / count
    places, last = start[:, None] + shares * (end - start)[:, None], cells[:, None] - 1
    inside = (places >= -1) & (places <= last + 1)
    places = places.clamp(min=0).minimum(last)
    before = places.long()
    beyond = places - before
    taps = torch.stack([before, (before + 1).minimum(last)], dim=2)
    weights = torch.stack([1 - beyond, beyond], dim=2) * inside[..., None] / samples
    return taps.flatten(1), weights.flatten(1)


def flatten_boxes(boxes: list[Tensor]) -> tuple[Tensor, Tensor]:
    """All images' boxes as (R, 4), and the image that each belongs to."""
    owners = [torch.full((len(own),), i, device=own.device) for i, own in enumerate(boxes)]
    return torch.cat(boxes), torch.cat(owners)
