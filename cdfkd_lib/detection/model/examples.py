"""Draw a stage's training examples, for all images at once."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cdfkd_lib.runs import ranks


class Examples(NamedTuple):
    """Ordered by image, with each image's objects first."""

    image: Tensor  # (R,)
    candidate: Tensor  # (R,): the position among its image's candidates
    is_object: Tensor  # (R,)
    objects: Tensor  # where `is_object` holds. Indexing by a mask would wait for the GPU.
    divisor: float  # of summed losses: R, or its mean over torchrun's processes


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
    available = ranks.gathered(masks.count_nonzero(dim=2)).tolist()
    # Each of torchrun's processes draws for the whole batch, and so as a single one would.
    picks = []
    for positives, negatives in available:
        objects = _draw(positives, int(count * positive_share), rng)
        picks.append(np.append(objects, positives + _draw(negatives, count - len(objects), rng)))
    own = ranks.share(len(picks))
    firsts = accumulate(map(sum, available[own]), initial=0)
    drawn = [first + pick for first, pick in zip(firsts, picks[own], strict=False)]
    chosen = torch.from_numpy(np.concatenate(drawn)).to(places.device)
    image, kind, candidate = places[chosen].unbind(dim=1)
    is_object = kind == 0
    return Examples(
        image, candidate, is_object, is_object.nonzero()[:, 0], sum(map(len, picks)) / ranks.count
    )


def _draw(available: int, count: int, rng: np.random.Generator) -> np.ndarray:
    # NumPy picks the same on every device, and without shuffling all of 100,000 anchors.
    return rng.choice(available, min(count, available), replace=False)
