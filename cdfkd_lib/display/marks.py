"""Boxes to draw on a picture, each with its kind and its text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cdfkd_lib.data.records import LabelledImage
from cdfkd_lib.detection.metrics import SHOWN_SCORE, outcomes


class Mark(NamedTuple):
    box: np.ndarray
    kind: str = "found"  # a key of BOX_COLOURS
    text: str = ""


def plain_marks(boxes: np.ndarray) -> list[Mark]:
    return [Mark(box) for box in boxes]


def named_marks(
    boxes: np.ndarray, scores: np.ndarray, labels: np.ndarray, classes: Sequence[str]
) -> list[Mark]:
    """The best last, so that it lies on top."""
    return [
        Mark(boxes[i], text=f"{classes[labels[i]]} {scores[i]:.2f}")
        for i in np.argsort(scores)
        if scores[i] >= SHOWN_SCORE
    ]


def judged_marks(
    image: LabelledImage, boxes: np.ndarray, scores: np.ndarray, labels: np.ndarray
) -> tuple[list[Mark], str]:
    """Hits, false alarms and misses, and their counts in words."""
    judged = outcomes(image, boxes, scores, labels)
    kinds = {
        "found": boxes[judged.hits],
        "false alarm": boxes[judged.false_alarms],
        "missed": image.boxes[judged.misses],
    }
    hits, false, missed = map(len, kinds.values())
    marks = [Mark(box, kind) for kind, own in kinds.items() for box in own]
    return marks, f"{hits} found, {missed} missed, {false} false"
