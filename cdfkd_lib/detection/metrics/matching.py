"""Which detections are hits, under the COCO rule and under the VOC07 rule.

A detection competes only within its group, the same image and class. So a resample of the images
never changes a verdict, and matching runs once, on all groups side by side.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cdfkd_lib.data.records import LabelledImage
from cdfkd_lib.detection.metrics.detections import Detections

FALSE_ALARM, HIT, IGNORED = 0, 1, 2

MIN_IOU = 0.5
COCO_IOUS = np.linspace(MIN_IOU, 0.95, 10)
COCO_MAX_PER_GROUP = 100
# Both ends count, so a box of exactly 32 x 32 is small and medium.
COCO_AREAS = {
    "all": (0, 1e10),
    "small": (0, 32**2),
    "medium": (32**2, 96**2),
    "large": (96**2, 1e10),
}
SIZES = ("small", "medium", "large")
PAIRS_PER_CHUNK = 2**15


def size_masks(boxes: np.ndarray) -> np.ndarray:
    """(sizes, boxes)."""
    area, (low, high) = _area(boxes), np.transpose([COCO_AREAS[size] for size in SIZES])
    return (low[:, None] <= area) & (area <= high[:, None])


@dataclass(frozen=True, eq=False)
class Truth:
    """One split's labelled boxes as flat arrays."""

    image: np.ndarray  # (G,)
    boxes: np.ndarray  # (G, 4)
    labels: np.ndarray  # (G,)
    difficult: np.ndarray  # (G,)
    crowd: np.ndarray  # (G,)

    @classmethod
    def of(cls, images: Sequence[LabelledImage]) -> "Truth":
        crowds = (np.zeros(len(i.boxes), bool) if i.crowd is None else i.crowd for i in images)
        return cls(
            np.repeat(np.arange(len(images)), [len(image.boxes) for image in images]),
            np.concatenate([np.empty((0, 4)), *(image.boxes for image in images)]),
            np.concatenate([np.empty(0, np.int64), *(image.labels for image in images)]),
            np.concatenate([np.empty(0, bool), *(image.difficult for image in images)]),
            np.concatenate([np.empty(0, bool), *crowds]),
        )


@dataclass(frozen=True, eq=False)
class Matches:
    """One rule's result, at each of its T IoU thresholds."""

    verdicts: np.ndarray  # (D, T) int8: FALSE_ALARM, HIT or IGNORED
    counted: np.ndarray  # (G,) bool: the boxes that recall is measured on
    found: np.ndarray  # (G, T) bool: a detection took this box


class Matcher:
    """Finds the (detection, box) pairs with IoU >= 0.5, the only ones that any rule can match."""

    def __init__(self, truth: Truth, detections: Detections) -> None:
        self.truth = truth
        self.group = _group(detections.image, detections.labels)  # (D,)
        self.area = _area(detections.boxes)  # (D,)
        # Tied scores keep the order in which they were given, as in pycocotools.
        order = np.lexsort((-detections.scores, self.group))
        self.rank = np.empty_like(order)  # (D,), 0 for the best score of a group
        self.rank[order] = _position_in_run(self.group[order])
        self.pairs = _overlapping_pairs(truth, detections.boxes, self.group)

    def coco(self, size: str = "all") -> Matches:
        """By falling score, each detection takes the best box that is still free, or a crowd."""
        low, high = COCO_AREAS[size]
        box_area = _area(self.truth.boxes)
        counted = ~self.truth.difficult & (low <= box_area) & (box_area <= high)
        kept = self.rank < COCO_MAX_PER_GROUP
        detection, box, iou = (column[kept[self.pairs[0]]] for column in self.pairs)

        # A detection prefers a counted box, then the higher IoU, then the later box.
        order = np.lexsort((-box, -iou, ~counted[box], self.rank[detection], self.group[detection]))
        # Turn n tries every group's n-th pair: no two of them share a detection or a box.
        turn = _position_in_run(self.group[detection[order]])
        turns = np.split(order[np.argsort(turn, kind="stable")], np.bincount(turn).cumsum()[:-1])

        verdicts = np.full((len(kept), len(COCO_IOUS)), FALSE_ALARM, np.int8)
        found = np.zeros((len(counted), len(COCO_IOUS)), bool)
        for pairs in turns:
            d, b = detection[pairs], box[pairs]
            is_free = ~found[b] | self.truth.crowd[b, None]
            takes = (iou[pairs, None] >= COCO_IOUS) & is_free & (verdicts[d] == FALSE_ALARM)
            found[b] |= takes
            verdicts[d] = np.where(takes, np.where(counted[b, None], HIT, IGNORED), verdicts[d])

        excused = ~kept | (self.area < low) | (self.area > high)
        verdicts[excused[:, None] & (verdicts == FALSE_ALARM)] = IGNORED
        return Matches(verdicts, counted, found)

    def voc07(self) -> Matches:
        """Each detection claims the box that it overlaps most, free or not; the best score wins."""
        detection, box, iou = self.pairs
        order = np.lexsort((box, -iou, self.truth.crowd[box], detection, self.rank[detection]))
        claims = order[_position_in_run(detection[order]) == 0]  # by rank
        detection, box = detection[claims], box[claims]
        claimed, first_claim = np.unique(box, return_index=True)

        verdicts = np.full((len(self.rank), 1), FALSE_ALARM, np.int8)
        verdicts[detection[first_claim]] = HIT
        verdicts[detection[self.truth.difficult[box]]] = IGNORED
        found = np.zeros((len(self.truth.boxes), 1), bool)
        found[claimed] = True
        return Matches(verdicts, ~self.truth.difficult, found)


def _overlapping_pairs(
    truth: Truth, boxes: np.ndarray, group: np.ndarray
) -> tuple[np.ndarray, ...]:
    """(detection, box, IoU) of each pair within a group that reaches MIN_IOU."""
    box_group = _group(truth.image, truth.labels)
    by_group = np.argsort(box_group, kind="stable")
    first = np.searchsorted(box_group[by_group], group, "left")  # (D,)
    rivals = np.searchsorted(box_group[by_group], group, "right") - first  # (D,)
    cuts = np.searchsorted(rivals.cumsum(), range(PAIRS_PER_CHUNK, rivals.sum(), PAIRS_PER_CHUNK))

    chunks = []
    for start, stop in pairwise([0, *cuts, len(group)]):
        detection = np.repeat(np.arange(start, stop), rivals[start:stop])
        box = by_group[first[detection] + _position_in_run(detection)]
        iou = _iou(boxes.take(detection, axis=0), truth.boxes.take(box, axis=0), truth.crowd[box])
        close = iou >= MIN_IOU
        chunks.append((detection[close], box[close], iou[close]))
    return tuple(np.concatenate(column) for column in zip(*chunks, strict=True))


def _iou(a: np.ndarray, b: np.ndarray, is_crowd: np.ndarray) -> np.ndarray:
    """Row by row, in float64: an IoU on a threshold must fall on pycocotools' side of it."""
    width, height = (
        np.minimum(a[:, axis + 2], b[:, axis + 2], dtype=np.float64)
        - np.maximum(a[:, axis], b[:, axis])
        for axis in (0, 1)
    )
    shared = width.clip(min=0) * height.clip(min=0)
    own = _area(a)
    union = np.where(is_crowd, own, own + _area(b) - shared)  # a crowd need only cover a detection
    return np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0)


def _area(boxes: np.ndarray) -> np.ndarray:
    left, top, right, bottom = boxes.astype(np.float64, copy=False).T
    return (right - left) * (bottom - top)


def _group(image: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return (image.astype(np.int64) << 32) + labels


def _position_in_run(values: np.ndarray) -> np.ndarray:
    """[7, 7, 7, 2, 5, 5] -> [0, 1, 2, 0, 0, 1]"""
    index = np.arange(len(values))
    starts_run = values != np.roll(values, 1)
    return index - np.maximum.accumulate(index * starts_run)
