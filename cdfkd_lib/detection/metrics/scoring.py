"""Every metric of one split, on the split itself and on its resamples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cdfkd_lib.bootstrap import resample_counts
from cdfkd_lib.data.records import LabelledImage
from cdfkd_lib.detection.metrics.curves import Curve
from cdfkd_lib.detection.metrics.detections import Detections
from cdfkd_lib.detection.metrics.matching import HIT, IGNORED, SIZES, Matcher, Matches, Truth
from cdfkd_lib.errors import InputError

RULES = {
    "mAP50": "COCO rule, IoU 0.5, 101 recall points",
    "mAP": "COCO rule, IoU 0.5 to 0.95, 101 recall points",
    "mAP_small": "COCO rule, IoU 0.5 to 0.95, boxes up to 32 x 32 pixels in area",
    "mAP_medium": "COCO rule, IoU 0.5 to 0.95, boxes from 32 x 32 to 96 x 96 pixels in area",
    "mAP_large": "COCO rule, IoU 0.5 to 0.95, boxes from 96 x 96 pixels in area",
    "mAP50_voc07": "VOC07 rule, IoU 0.5, 11 recall points",
    "weighted_AP50": "COCO rule, IoU 0.5, classes weighted by their box counts",
}
COCO_POINTS, VOC07_POINTS = 101, 11


def score(
    images: Sequence[LabelledImage],
    detections: Detections,
    classes: Sequence[str],
    draws: int = 1000,
    seed: int = 0,
) -> dict[tuple[str, str], np.ndarray]:
    """(metric, class name or "all") -> (1 + draws,) scores in percent, NaN without boxes.

    Element 0 is the split as it is; the rest are bootstrap resamples of its images. These depend
    only on `len(images)`, `draws` and `seed`, so two methods' arrays subtract into a paired gain.
    """
    scorer = _Scorer(images, detections, classes, draws, seed)
    coco, boxes = scorer.measure(scorer.matcher.coco(), COCO_POINTS)
    voc07, _ = scorer.measure(scorer.matcher.voc07(), VOC07_POINTS)
    per_class = {"mAP50": coco[:, 0], "mAP": coco.mean(axis=1), "mAP50_voc07": voc07[:, 0]}

    scores = {}
    for metric, ap in per_class.items():
        scores[metric, "all"] = _class_mean(ap, boxes > 0)
        scores.update({(metric, name): row for name, row in zip(classes, ap, strict=True)})
    scores["weighted_AP50", "all"] = _class_mean(per_class["mAP50"], boxes)
    for size in SIZES:
        ap, boxes = scorer.measure(scorer.matcher.coco(size), COCO_POINTS)
        scores[f"mAP_{size}", "all"] = _class_mean(ap.mean(axis=1), boxes > 0)
    return scores


def map50(
    images: Sequence[LabelledImage],
    detections: Detections,
    classes: Sequence[str],
    draws: int = 1000,
    seed: int = 0,
) -> np.ndarray:
    """`score(...)["mAP50", "all"]` alone, which is far less work."""
    scorer = _Scorer(images, detections, classes, draws, seed)
    matches = scorer.matcher.coco()
    ap, boxes = scorer.measure(replace(matches, verdicts=matches.verdicts[:, :1]), COCO_POINTS)
    return _class_mean(ap[:, 0], boxes > 0)


def precision_recall(
    images: Sequence[LabelledImage], detections: Detections, classes: Sequence[str]
) -> dict[str, np.ndarray]:
    """Class with boxes -> the best precision still to come at COCO's 101 recalls, at IoU 0.5."""
    scorer, curves = _Scorer(images, detections, classes, draws=0, seed=0), {}
    matches = scorer.matcher.coco()
    boxes = np.bincount(scorer.truth.labels[matches.counted], minlength=len(classes))
    for name, rows, count in zip(classes, scorer.ranked, boxes, strict=True):
        if count:
            verdicts = matches.verdicts[rows, 0]
            hits = (verdicts[verdicts != IGNORED] == HIT).cumsum()
            precision = np.append(hits / np.arange(1, len(hits) + 1), 0)
            best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
            curves[name] = best_from_here[
                (hits / count).searchsorted(np.linspace(0, 1, COCO_POINTS))
            ]
    return curves


class _Scorer:
    def __init__(
        self,
        images: Sequence[LabelledImage],
        detections: Detections,
        classes: Sequence[str],
        draws: int,
        seed: int,
    ) -> None:
        self.truth = Truth.of(images)
        if draws < 0:
            raise InputError(f"draws must be 0 or more, not {draws}.")
        if not classes or "all" in classes or len(set(classes)) < len(classes):
            raise InputError(f"Classes need distinct names other than 'all', not {list(classes)}.")
        _require_positions("Detections.image", detections.image, len(images), "images")
        _require_positions("Detections.labels", detections.labels, len(classes), "classes")
        _require_positions("LabelledImage.labels", self.truth.labels, len(classes), "classes")

        self.matcher = Matcher(self.truth, detections)
        # Tied scores go by image, then as given, as in pycocotools.
        order = np.lexsort((detections.image, -detections.scores))
        self.ranked = [order[detections.labels[order] == label] for label in range(len(classes))]
        self._owners, self._images, self._draws, self._seed = (
            detections.image,
            len(images),
            draws,
            seed,
        )

    def measure(self, matches: Matches, points: int) -> tuple[np.ndarray, np.ndarray]:
        """AP in percent (classes, thresholds, 1 + draws) and box counts (classes, 1 + draws)."""
        curves = []
        for rows in self.ranked:
            image = self._owners[rows]
            curves.append([Curve.of(image, verdicts) for verdicts in matches.verdicts[rows].T])
        boxes_per_image = np.zeros((len(self.ranked), self._images))
        np.add.at(boxes_per_image, (self.truth.labels, self.truth.image), matches.counted)

        ap_blocks, box_blocks = [], []
        for counts in resample_counts(self._images, self._draws, self._seed):
            boxes = boxes_per_image @ counts  # (classes, B)
            box_blocks.append(boxes)
            ap_blocks.append(
                [
                    [curve.average_precision(counts, class_boxes, points) for curve in class_curves]
                    for class_curves, class_boxes in zip(curves, boxes, strict=True)
                ]
            )
        return 100 * np.concatenate(ap_blocks, axis=-1), np.concatenate(box_blocks, axis=-1)


def _class_mean(ap: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Over axis 0. A class without boxes has NaN AP and no weight; with no boxes at all, NaN."""
    with np.errstate(invalid="ignore"):
        return np.nansum(ap * weights, axis=0) / weights.sum(axis=0)


def _require_positions(what: str, positions: np.ndarray, count: int, things: str) -> None:
    outside = positions[(positions < 0) | (positions >= count)]
    if len(outside):
        raise InputError(
            f"{what} holds {outside[0]}, but there are {count} {things}, numbered from 0."
        )
