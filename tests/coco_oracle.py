"""pycocotools' answer to `cdfkd_lib.detection.metrics.score`."""

import contextlib
import io

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def pycocotools_scores(images, detections, classes):
    """(metric, class name or "all") -> a float in percent, for every metric but VOC07's."""
    with contextlib.redirect_stdout(io.StringIO()):
        evaluator = coco_evaluator(images, detections, classes)
        evaluator.evaluate()
        evaluator.accumulate()
    precision = evaluator.eval["precision"][..., -1]  # (IoU, recall, class, area), -1 if no boxes

    scores = {}
    for metric, values in {"mAP50": precision[:1, ..., 0], "mAP": precision[..., 0]}.items():
        scores[metric, "all"] = _percent(values)
        scores.update({(metric, name): _percent(values[..., k]) for k, name in enumerate(classes)})
    for area, size in enumerate(("small", "medium", "large"), start=1):
        scores[f"mAP_{size}", "all"] = _percent(precision[..., area])
    per_box = [scores["mAP50", classes[k]] for i in images for k in i.labels[~i.difficult]]
    scores["weighted_AP50", "all"] = float(np.mean(per_box)) if per_box else np.nan
    return scores


def coco_evaluator(images, detections, classes):
    """A COCOeval that is ready for evaluate() and accumulate()."""
    truth = []
    for position, image in enumerate(images):
        crowds = np.zeros(len(image.boxes)) if image.crowd is None else image.crowd
        for box, label, difficult, crowd in zip(
            image.boxes, image.labels, image.difficult, crowds, strict=True
        ):
            # COCOeval overwrites "ignore" with "iscrowd", but ignores an area outside every range.
            marks = {"iscrowd": 1} if crowd else {"area": -1} if difficult else {}
            truth.append(_annotation(position, box, label) | marks)
    found = [
        _annotation(position, box, label) | {"score": float(score)}
        for position, box, label, score in zip(
            detections.image, detections.boxes, detections.labels, detections.scores, strict=True
        )
    ]
    return COCOeval(_coco(truth, images, classes), _coco(found, images, classes), "bbox")


def _annotation(position, box, label):
    left, top, right, bottom = box.tolist()
    width, height = right - left, bottom - top
    return {
        "image_id": int(position),
        "category_id": int(label),
        "bbox": [left, top, width, height],
        "area": width * height,
        "iscrowd": 0,
    }


def _coco(annotations, images, classes):
    coco = COCO()
    coco.dataset = {
        "images": [{"id": position} for position in range(len(images))],
        "categories": [{"id": label} for label in range(len(classes))],
        # COCOeval reads id 0 as "unmatched".
        "annotations": [a | {"id": number} for number, a in enumerate(annotations, start=1)],
    }
    coco.createIndex()
    return coco


def _percent(precision):
    valid = precision[precision > -1]
    return 100 * float(valid.mean()) if len(valid) else np.nan
