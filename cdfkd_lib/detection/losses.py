"""Equations 1 to 3 of CD-FKD.

The paper writes sums. Means keep alpha and beta independent of the batch size and of how crowded
the images are.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from cdfkd_lib.detection.model import Features
from cdfkd_lib.detection.model.pyramid import Pyramid, flatten_boxes
from cdfkd_lib.runs import ranks

_ROI_SAMPLES = 2


def global_loss(teacher: Features, student: Features) -> Tensor:
    """Eq. 1: one minus the cosine of the flattened maps, with the student's enlarged to match."""
    distances = []
    for wanted, own, size, own_size in zip(
        teacher.unpadded(), student.unpadded(), teacher.sizes, student.sizes, strict=True
    ):
        enlarged = _enlarged(own, own_size, wanted.shape[1:], size)
        distances.append(1 - _cosines(wanted[None].float(), enlarged))
    return torch.cat(distances).mean()


def instance_loss(teacher: Features, student: Features) -> Tensor:
    """Eq. 2: one minus the cosine of each object's 7x7 RoIAlign features; 0 without objects."""
    distances = 1 - instance_cosines(teacher, student)
    return distances.sum() / ranks.mean_count(len(distances))


def total_loss(
    detection: Tensor,
    global_term: Tensor | float,
    instance_term: Tensor | float,
    alpha: float,
    beta: float,
) -> Tensor:
    """Eq. 3."""
    return detection + alpha * global_term + beta * instance_term


def instance_cosines(teacher: Features, student: Features) -> Tensor:
    """(objects,)."""
    return _cosines(instance_features(teacher), instance_features(student))


def instance_features(features: Features) -> Tensor:
    """(objects, 7, 7, C). Each view is read with the boxes at its own scale."""
    # One level for each image: a box at the border then reads the last own cell, not padding.
    levels = [maps[None].float() for maps in features.unpadded()]
    boxes, owners = flatten_boxes(features.boxes)
    pyramid = Pyramid(levels, [features.stride] * len(levels))
    return pyramid.roi_align(boxes, torch.zeros_like(owners), owners, _ROI_SAMPLES)


def _enlarged(
    maps: Tensor, size: Sequence[int], cells: Sequence[int], wanted_size: Sequence[int]
) -> Tensor:
    """Bilinear, by the ratio of the images and not of the maps, whose last cells hold padding.

    At stride 32, heights of 131 and 192 give 5 and 6 rows. The 5 span 160 pixels, so stretching
    them over the 6 would put the last a whole cell out of place.
    """
    rows, columns = (
        (torch.arange(count, device=maps.device) + 0.5) * (2 * own / wanted / own_count) - 1
        for count, own, wanted, own_count in zip(
            cells, size, wanted_size, maps.shape[1:], strict=True
        )
    )
    grid = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1)
    return F.grid_sample(maps[None].float(), grid[None], padding_mode="border", align_corners=False)


def _cosines(teacher: Tensor, student: Tensor) -> Tensor:
    wanted, own = teacher.flatten(1), student.flatten(1)
    lengths = wanted.norm(dim=1) * own.norm(dim=1)
    return (wanted * own).sum(dim=1) / lengths.clamp(min=1e-8)
