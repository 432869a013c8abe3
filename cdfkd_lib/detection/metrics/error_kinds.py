"""What kind of error each mistake is, and which classes are taken for which."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torchvision.ops import box_iou

from cdfkd_lib.data.records import LabelledImage
from cdfkd_lib.detection.metrics.detections import Detections
from cdfkd_lib.detection.metrics.image_outcomes import SHOWN_SCORE, outcomes
from cdfkd_lib.detection.metrics.matching import MIN_IOU

KINDS = ("missed", "wrong_class", "badly_placed", "duplicate", "background")
_NEAR_IOU = 0.1


@dataclass(frozen=True, eq=False)
class Errors:
    counts: np.ndarray  # (images, kinds)
    # (true class, found class). The last line is "no free box", and the last column "not found".
    confusion: np.ndarray


def errors(
    images: Sequence[LabelledImage],
    detections: Detections,
    classes: int,
    min_score: float = SHOWN_SCORE,
) -> Errors:
    """Of the detections that score at least `min_score`. docs/metrics.md defines the kinds."""
    counts = np.zeros((len(images), len(KINDS)), np.int64)
    confusion = np.zeros((classes + 1, classes + 1), np.int64)
    for position, (boxes, scores, labels) in enumerate(detections.by_image(len(images))):
        image = images[position]
        judged = outcomes(image, boxes, scores, labels, min_score)
        np.add.at(confusion, (labels[judged.hits], labels[judged.hits]), 1)
        unnamed, unexplained = set(judged.misses), set(judged.misses)
        iou = box_iou(torch.tensor(boxes), torch.tensor(image.boxes)).numpy()
        for alarm in judged.false_alarms[np.argsort(-scores[judged.false_alarms], kind="stable")]:
            kind, box = _kind(iou[alarm], image.labels == labels[alarm])
            counts[position, KINDS.index(kind)] += 1
            unexplained.discard(box)
            names_box = kind == "wrong_class" and box in unnamed
            confusion[image.labels[box] if names_box else -1, labels[alarm]] += 1
            if names_box:
                unnamed.discard(box)
        counts[position, KINDS.index("missed")] = len(unexplained)
        np.add.at(confusion[:, -1], image.labels[list(unnamed)], 1)
    return Errors(counts, confusion)


def _kind(iou: np.ndarray, same_class: np.ndarray) -> tuple[str, int]:
    """A false alarm's kind, and the box that it was aimed at, or -1."""
    for kind, candidates, least in (
        ("wrong_class", ~same_class, MIN_IOU),
        ("duplicate", same_class, MIN_IOU),
        ("badly_placed", same_class, _NEAR_IOU),
    ):
        if (overlaps := iou * candidates).max(initial=0) >= least:
            return kind, int(overlaps.argmax())
    return "background", -1
