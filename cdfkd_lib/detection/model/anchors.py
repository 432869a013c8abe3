"""Anchor shapes, and the grid of anchors that they make on a pyramid."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cdfkd_lib.detection.model.pyramid import Pyramid

_HEIGHT_TO_WIDTH = (0.5, 1.0, 2.0)
_FITTED_SIZES_PER_LEVEL = 2


def standard_sizes(strides: Sequence[int]) -> np.ndarray:
    """(levels, 1): 32 pixels at stride 4, up to 512 at stride 64."""
    return 8.0 * np.array(strides)[:, None]


def fitted_sizes(strides: Sequence[int], box_sizes: np.ndarray) -> np.ndarray:
    """(levels, 2): even steps on a log scale, from small training boxes to the largest."""
    smallest = max(np.percentile(box_sizes, 10), strides[0])
    largest = max(np.percentile(box_sizes, 99.5), 4 * smallest)
    sizes = np.geomspace(smallest, largest, len(strides) * _FITTED_SIZES_PER_LEVEL)
    return sizes.reshape(len(strides), -1)


def half_shapes(sizes: np.ndarray) -> Tensor:
    """(levels, A, 2): half the width and height of each anchor of a cell, in whole pixels."""
    stretch = np.sqrt(_HEIGHT_TO_WIDTH)[:, None]
    shapes = np.stack([sizes[:, None] / stretch, sizes[:, None] * stretch], axis=-1)
    return torch.tensor(shapes / 2, dtype=torch.float32).round().flatten(1, 2)


class AnchorGrid:
    """All anchors of one image, ordered by level, shape, row and column."""

    def __init__(self, halves: Tensor, pyramid: Pyramid) -> None:
        self._halves = halves
        self._strides = halves.new_tensor(pyramid.strides)
        self._shapes = [(level.shape[2], level.shape[3]) for level in pyramid.maps]
        self._heights, self._widths = torch.tensor(self._shapes, device=halves.device).T
        counts = halves.shape[1] * self._heights * self._widths
        self.first_of_level = counts.cumsum(0) - counts

    def locate(self, anchors: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The level, shape, row and column of anchors given by position."""
        level = torch.bucketize(anchors.contiguous(), self.first_of_level, right=True) - 1
        within = anchors - self.first_of_level[level]
        heights, widths = self._heights[level], self._widths[level]
        return level, within // (heights * widths), within // widths % heights, within % widths

    def boxes(self, anchors: Tensor) -> Tensor:
        level, shape, row, column = self.locate(anchors)
        centres = torch.stack([column, row], dim=-1) * self._strides[level, None]
        halves = self._halves[level, shape]
        return torch.cat([centres - halves, centres + halves], dim=-1)

    def iou(self, boxes: Tensor) -> Tensor:
        """(G, anchors). On a grid, an overlap is a row's overlap times a column's."""
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(dim=1)
        by_level = []
        for halves, stride, shape in zip(self._halves, self._strides, self._shapes, strict=True):
            overlaps = []
            for axis, cells in enumerate(reversed(shape)):
                centres, half = (
                    torch.arange(cells, device=boxes.device) * stride,
                    halves[:, axis, None],
                )
                start = torch.maximum(boxes[:, axis, None, None], centres - half)
                end = torch.minimum(boxes[:, axis + 2, None, None], centres + half)
                overlaps.append((end - start).clamp_(min=0))  # (G, A, cells)
            shared = (overlaps[1][..., None] * overlaps[0][..., None, :]).flatten(2)
            both = areas[:, None] + 4 * halves.prod(dim=1)
            by_level.append(shared.div_(both[..., None] - shared).flatten(1))
        return torch.cat(by_level, dim=1)
