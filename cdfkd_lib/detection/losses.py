"""Equations 1 to 3 of CD-FKD.

The paper writes sums. Means keep alpha and beta independent of the batch size and of how crowded
the images are.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from cdfkd_lib.detection.model import Features
from cdfkd_lib.detection.model.pyramid import Pyramid, flatten_boxes

_ROI_SAMPLES = 2


def global_loss(teacher: Features, student: Features) -> Tensor:
    """Eq. 1: one minus the cosine of the flattened maps, with the student's enlarged to match."""
    distances = []
    for wanted, own in zip(teacher.unpadded(), student.unpadded(), strict=True):
        enlarged = F.interpolate(own[None].float(), wanted.shape[1:], mode="bilinear")
        distances.append(1 - _cosines(wanted[None].float(), enlarged))
    return torch.cat(distances).mean()


def instance_loss(teacher: Features, student: Features) -> Tensor:
    """Eq. 2: one minus the cosine of each object's 7x7 RoIAlign features; 0 without objects."""
    distances = 1 - instance_cosines(teacher, student)
    return distances.sum() / max(len(distances), 1)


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
    pooled = []
    for maps, own_boxes in zip(features.unpadded(), features.boxes, strict=True):
        boxes, zeros = flatten_boxes([own_boxes])
        level = Pyramid([maps[None].float()], [features.stride])
        pooled.append(level.roi_align(boxes, zeros, zeros, _ROI_SAMPLES))
    return torch.cat(pooled)


def _cosines(teacher: Tensor, student: Tensor) -> Tensor:
    wanted, own = teacher.flatten(1), student.flatten(1)
    lengths = wanted.norm(dim=1) * own.norm(dim=1)
    return (wanted * own).sum(dim=1) / lengths.clamp(min=1e-8)
