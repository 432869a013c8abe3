"""Anchor shapes, and the grid of anchors that they make on a pyramid."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cdfkd_lib.detection.model.pyramid import Pyramid
from cdfkd_lib.runs.device import constant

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


class Places(NamedTuple):
    level: Tensor
    shape: Tensor
    row: Tensor
    column: Tensor


class AnchorGrid:
    """All anchors of one image, ordered by level, shape, row and column."""

    def __init__(self, halves: Tensor, pyramid: Pyramid) -> None:
        self._halves, self._pyramid = halves, pyramid
        counts = (halves.shape[1] * height * width for height, width in pyramid.shapes[:-1])
        self.first_of_level = constant(tuple(accumulate(counts, initial=0)), halves.device)

    def locate(self, anchors: Tensor) -> Places:
        """Of anchors given by position."""
        level = torch.bucketize(anchors.contiguous(), self.first_of_level, right=True) - 1
        within = anchors - self.first_of_level[level]
        heights, widths, *_ = self._pyramid.layout[level].unbind(dim=-1)
        line = within // widths
        return Places(level, line // heights, line % heights, within % widths)

    def boxes(self, places: Places) -> Tensor:
        strides = self._pyramid.layout[places.level, 2:3]
        centres = torch.stack([places.column, places.row], dim=-1) * strides
        halves = self._halves[places.level, places.shape]
        return torch.cat([centres - halves, centres + halves], dim=-1)

    def iou(self, boxes: Tensor) -> Tensor:
        """(G, anchors). On a grid, an overlap is a row's overlap times a column's."""
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(dim=1)
        both = areas[:, None, None] + 4 * self._halves.prod(dim=2)[:, None, :, None]
        by_level = []
        for across, down, own in zip(
            self._overlaps(boxes, 0), self._overlaps(boxes, 1), both, strict=True
        ):
            shared = (down[..., None] * across[..., None, :]).flatten(2)
            by_level.append(shared.div_(own - shared).flatten(1))
        return torch.cat(by_level, dim=1)

    def _overlaps(self, boxes: Tensor, axis: int) -> Sequence[Tensor]:
        """For each level, along x (0) or y (1): (G, A, cells)."""
        counts = tuple(shape[1 - axis] for shape in self._pyramid.shapes)
        levels, centres = _cell_centres(counts, tuple(self._pyramid.strides), boxes.device)
        halves = self._halves[levels, :, axis].T.contiguous()
        start = torch.maximum(boxes[:, axis, None, None], centres - halves)
        end = torch.minimum(boxes[:, axis + 2, None, None], centres + halves)
        return (end - start).clamp_(min=0).split(list(counts), dim=2)


@lru_cache(maxsize=256)
def _cell_centres(
    counts: tuple[int, ...], strides: tuple[int, ...], device: torch.device
) -> tuple[Tensor, ...]:
    """Along one axis, for all levels in turn: each cell's level, and its anchors' centre."""
    cells = [(level, i * strides[level]) for level, n in enumerate(counts) for i in range(n)]
    return torch.tensor(cells).T.contiguous().to(device).unbind()
