"""Draw a stage's training examples, for all images at once."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Examples(NamedTuple):
    """Ordered by image, with each image's objects first."""

    image: Tensor  # (R,)
    candidate: Tensor  # (R,): the position among its image's candidates
    is_object: Tensor  # (R,)
    objects: Tensor  # where `is_object` holds. Indexing by a mask would wait for the GPU.


def draw_examples(
    positive: Tensor,
    negative: Tensor,
    count: int,
    positive_share: float,
    rng: np.random.Generator,
) -> Examples:
    """Up to `count` of each image's candidates, by masks (N, M). Negatives fill the rest."""
    masks = torch.stack([positive, negative], dim=1)
    places = masks.nonzero()  # rows of (image, 0 for positive or 1, candidate)
    first, drawn = 0, []
    for positives, negatives in masks.count_nonzero(dim=2).tolist():
        objects = _draw(positives, int(count * positive_share), rng)
        background = _draw(negatives, count - len(objects), rng)
        drawn += [first + objects, first + positives + background]
        first += positives + negatives
    chosen = torch.from_numpy(np.concatenate(drawn)).to(places.device)
    image, kind, candidate = places[chosen].unbind(dim=1)
    is_object = kind == 0
    return Examples(image, candidate, is_object, is_object.nonzero()[:, 0])


def _draw(available: int, count: int, rng: np.random.Generator) -> np.ndarray:
    # NumPy picks the same on every device, and without shuffling all of 100,000 anchors.
    return rng.choice(available, min(count, available), replace=False)
