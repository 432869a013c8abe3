"""A detector's output on one split."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cdfkd_lib.errors import InputError


@dataclass(frozen=True, eq=False)
class Detections:
    """One split's detections as flat arrays, in any order. There may be none."""

    image: np.ndarray  # (D,) int64, positions in the split
    boxes: np.ndarray  # (D, 4) float32, (left, top, right, bottom) in the original image's pixels
    scores: np.ndarray  # (D,) float32
    labels: np.ndarray  # (D,) int64, positions in Dataset.classes

    def __post_init__(self) -> None:
        count = self.scores.size
        for name, array in vars(self).items():
            shape = (count, 4) if name == "boxes" else (count,)
            if array.shape != shape:
                raise InputError(f"Detections.{name} has shape {array.shape}; expected {shape}.")
            if not np.isfinite(array).all():
                raise InputError(f"Detections.{name} holds NaN or infinity.")

    def by_image(self, images: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The boxes, scores and labels of each of the split's images."""
        order = np.argsort(self.image, kind="stable")
        for rows in np.split(order, np.bincount(self.image, minlength=images).cumsum()[:-1]):
            yield self.boxes[rows], self.scores[rows], self.labels[rows]
