"""What the two stages share: drawing training examples, and keeping boxes inside the image."""

import torch
from torch import Tensor

BOX_LOSS_KNEE = 1 / 9  # where smooth L1 turns from a square into a line


def draw_examples(
    positive: Tensor,
    negative: Tensor,
    count: int,
    positive_share: float,
    generator: torch.Generator,
) -> tuple[Tensor, Tensor]:
    """Positions of up to `count` candidates, by their masks. Negatives fill the rest."""
    positives = _draw(positive, int(count * positive_share), generator)
    return positives, _draw(negative, count - len(positives), generator)


def _draw(mask: Tensor, count: int, generator: torch.Generator) -> Tensor:
    candidates = mask.nonzero()[:, 0]
    # Drawn on the CPU, so that a seed picks the same examples on every device.
    order = torch.randperm(len(candidates), generator=generator)[:count]
    return candidates[order.to(mask.device)]


def clip(boxes: Tensor, size: tuple[int, int], min_side: float) -> tuple[Tensor, Tensor]:
    """The boxes inside an image of (height, width), and a mask of those with something left."""
    height, width = size
    boxes = boxes.clamp(min=0).minimum(boxes.new_tensor([width, height, width, height]))
    return boxes, (boxes[..., 2:] - boxes[..., :2] >= min_side).all(dim=-1)
