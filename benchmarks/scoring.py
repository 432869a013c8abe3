"""Every metric with 1,000 bootstrap draws, against one pycocotools pass without any."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import inputs
from benchmarks.timing import Line, line, medians, seconds
from cdfkd_lib.data.records import LabelledImage
from cdfkd_lib.detection.metrics import Detections, score
from tests.coco_oracle import coco_evaluator

CLASSES = "abcdefg"
SHARES = (0.8, 0.1, 0.04, 0.03, 0.01, 0.01, 0.01)  # as skewed as driving data


def measure() -> Iterator[Line]:
    yield _compared("map_bootstrap", images=350, boxes=14, repeats=2)
    larger = _made_up_split(images=3500, boxes=14)
    yield line("map_bootstrap_3500_images", seconds(lambda: score(*larger, CLASSES, draws=1000)))
    yield _compared("map_bootstrap_200_boxes", images=25, boxes=200, repeats=1)


def _compared(name: str, images: int, boxes: int, repeats: int) -> Line:
    labelled, found = _made_up_split(images, boxes)
    evaluator = []

    def pycocotools() -> None:
        evaluator[0].evaluate()
        evaluator[0].accumulate()

    with inputs.quietly():
        evaluator.append(coco_evaluator(labelled, found, CLASSES))  # building it is not timed
        ours, theirs = medians(
            lambda: score(labelled, found, CLASSES, draws=1000),
            pycocotools,
            repeats=repeats,
            warm_ups=int(repeats > 1),
        )
    return line(name, ours, "pycocotools, one pass", theirs)


def _made_up_split(images: int, boxes: int) -> tuple[list[LabelledImage], Detections]:
    """100 detections an image. The better one fits its box, the higher it tends to score."""
    rng = np.random.default_rng(0)
    corners, sides = (
        rng.uniform(0, 500, (images, boxes, 2)),
        rng.lognormal(3, 0.8, (images, boxes, 2)),
    )
    truth = np.concatenate([corners, corners + sides], axis=2).astype(np.float32)
    labels = rng.choice(len(CLASSES), (images, boxes), p=SHARES)
    owner, box = np.repeat(np.arange(images), 100), rng.integers(boxes, size=100 * images)
    error = rng.exponential(0.5, len(box))
    shift = rng.normal(size=(len(box), 2)) * error[:, None] * sides[owner, box]
    found = Detections(
        owner,
        (truth[owner, box] + np.tile(shift, 2)).astype(np.float32),
        (np.exp(-error) * rng.random(len(box))).astype(np.float32),
        labels[owner, box],
    )
    counted = np.zeros(boxes, bool)
    return [
        LabelledImage(Path(), 999, 999, *own, counted) for own in zip(truth, labels, strict=True)
    ], found
