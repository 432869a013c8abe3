"""Box arithmetic that the two stages share, in few operations: a GPU pays for each launch."""

import math

import torch
from torch import Tensor

from cdfkd_lib.runs.device import constant

BOX_LOSS_KNEE = 1 / 9  # where smooth L1 turns from a square into a line
_MAX_LOG_GROWTH = math.log(1000 / 16)

Weights = tuple[float, float]  # of a box's shift, and of its growth


def encode(boxes: Tensor, references: Tensor, weights: Weights) -> Tensor:
    """Faster R-CNN's deltas (..., 4): the centre's shift in sides, and the sides' log growth."""
    (centres, sides), (old_centres, old_sides) = map(_centres_and_sides, (boxes, references))
    shift = weights[0] * (centres - old_centres) / old_sides
    return torch.cat([shift, weights[1] * (sides / old_sides).log()], dim=-1)


def decode(deltas: Tensor, references: Tensor, weights: Weights) -> Tensor:
    """The inverse of `encode`."""
    (shift, growth), (old_centres, old_sides) = deltas.chunk(2, -1), _centres_and_sides(references)
    centres = shift / weights[0] * old_sides + old_centres
    halves = (growth / weights[1]).clamp(max=_MAX_LOG_GROWTH).exp() * old_sides / 2
    return torch.cat([centres - halves, centres + halves], dim=-1)


def _centres_and_sides(boxes: Tensor) -> tuple[Tensor, Tensor]:
    start, end = boxes.chunk(2, dim=-1)
    sides = end - start
    return start.add(sides, alpha=0.5), sides


def pick(outputs: Tensor, choice: Tensor, width: int) -> Tensor:
    """(R, K * width) -> (R, width): of each row's K groups, the chosen one."""
    index = choice.view(-1, 1, 1).expand(-1, 1, width)
    return outputs.unflatten(1, (-1, width)).gather(1, index).squeeze(1)


def far_corners(sizes: list[tuple[int, int]], device: torch.device) -> Tensor:
    """(N, 4): the largest coordinates in images of (height, width)."""
    return constant(tuple((width, height) * 2 for height, width in sizes), device, torch.float32)


def clip(boxes: Tensor, limits: Tensor, min_side: float) -> tuple[Tensor, Tensor]:
    """The boxes inside their images' `far_corners`, and a mask of those with something left."""
    boxes = boxes.clamp(min=0).minimum(limits)
    return boxes, (boxes[..., 2:] - boxes[..., :2] >= min_side).all(dim=-1)
