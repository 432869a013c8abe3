from pathlib import Path

import numpy as np
import pytest
from coco_oracle import pycocotools_scores
from hypothesis import given
from hypothesis import strategies as st

from cdfkd_lib.data.records import LabelledImage
from cdfkd_lib.detection.metrics import KINDS, Detections, errors, map50, precision_recall, ratio


def squares(lefts):
    return np.float32([[left, 0, left + 10, 10] for left in lefts]).reshape(-1, 4)


def image_of(lefts, labels):
    return LabelledImage(
        Path(), 999, 99, squares(lefts), np.int64(labels), np.zeros(len(lefts), bool)
    )


def test_one_error_of_each_kind():
    image = image_of([0, 100, 200, 300], [0, 0, 1, 1])
    # A hit, its duplicate, a wrong class, an IoU of 0.25, background, and a timid hit.
    found = Detections(
        np.zeros(6, np.int64),
        squares([0, 1, 100, 206, 500, 300]),
        np.float32([0.9, 0.8, 0.7, 0.7, 0.7, 0.4]),
        np.int64([0, 0, 1, 1, 0, 1]),
    )
    own = errors([image, image_of([], [])], found, classes=2)
    assert own.counts.tolist() == [[1] * len(KINDS), [0] * len(KINDS)]
    assert own.confusion.tolist() == [[1, 1, 0], [0, 0, 2], [2, 1, 0]]


@given(st.integers(0, 1000))
def test_the_matrix_holds_every_box_once_and_the_curves_have_pycocotools_area(seed):
    rng = np.random.default_rng(seed)
    images = [image_of(rng.integers(80, size=n), rng.integers(3, size=n)) for n in (4, 0, 7)]
    scores = rng.random(30, np.float32)
    found = Detections(
        rng.integers(3, size=30),
        squares(rng.integers(80, size=30)),
        scores,
        rng.integers(3, size=30),
    )

    confusion = errors(images, found, classes=3).confusion
    labels = np.concatenate([image.labels for image in images])
    assert confusion[:3].sum(axis=1).tolist() == np.bincount(labels, minlength=3).tolist()
    assert (
        confusion[:, :3].sum(axis=0).tolist()
        == np.bincount(found.labels[scores >= 0.5], minlength=3).tolist()
    )

    wanted = pycocotools_scores(images, found, "abc")
    assert map50(images, found, "abc", draws=0)[0] == pytest.approx(wanted["mAP50", "all"])
    for name, curve in precision_recall(images, found, "abc").items():
        assert 100 * curve.mean() == pytest.approx(wanted["mAP50", name])


def test_a_ratio_of_sums_and_its_resamples():
    samples = ratio(np.array([1, 6]), np.array([2, 8]), draws=50, seed=0)
    assert samples[0] == 0.7
    assert set(samples[1:]) == {0.5, 0.7, 0.75}
