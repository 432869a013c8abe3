"""Cases small enough to work on paper."""

from pathlib import Path

import numpy as np
import pytest

from cdfkd_lib.data.records import LabelledImage
from cdfkd_lib.detection.metrics import RULES, Detections, interval, outcomes, score
from cdfkd_lib.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")

CLASSES = ("car", "bus")
A, B, C, NOWHERE = (0, 0, 10, 10), (20, 0, 30, 10), (40, 0, 50, 10), (200, 200, 210, 210)


def labelled(*boxes, labels=None, difficult=()):
    return LabelledImage(
        Path("unread.jpg"),
        640,
        360,
        np.array(boxes, np.float32).reshape(-1, 4),
        np.array(labels or [0] * len(boxes), np.int64),
        np.isin(np.arange(len(boxes)), difficult),
    )


def ranked(*boxes, labels=None, image=0):
    """Detections on one image, best score first."""
    return Detections(
        np.full(len(boxes), image),
        np.array(boxes, np.float32).reshape(-1, 4),
        np.linspace(0.9, 0.6, len(boxes), dtype=np.float32),
        np.array(labels or [0] * len(boxes), np.int64),
    )


def means(image, detections):
    scores = score([image], detections, CLASSES, draws=0)
    return {metric: scores[metric, "all"].item() for metric in RULES}


def test_hit_false_alarm_hit():
    # Precision is 1 up to recall 1/2, then 2/3.
    scores = means(labelled(A, B), ranked(A, NOWHERE, B))
    assert scores["mAP50"] == pytest.approx(100 * (51 + 50 * 2 / 3) / 101)
    assert scores["mAP50_voc07"] == pytest.approx(100 * (6 + 5 * 2 / 3) / 11)


@pytest.mark.parametrize(("height", "thresholds_met"), [(4.9, 0), (5, 1), (7.2, 5), (10, 10)])
def test_map_is_the_share_of_iou_thresholds_met(height, thresholds_met):
    scores = means(labelled(A), ranked((0, 0, 10, height)))
    assert scores["mAP"] == pytest.approx(10 * thresholds_met)
    assert scores["mAP50"] == scores["mAP50_voc07"] == (100 if thresholds_met else 0)


def test_a_duplicate_takes_the_next_box_under_coco_but_not_under_voc07():
    scores = means(labelled(A, (0, 0, 10, 12)), ranked(A, A))
    assert scores["mAP50"] == 100
    assert scores["mAP50_voc07"] == pytest.approx(100 * 6 / 11)


def test_a_difficult_box_excuses_one_detection_under_coco_and_all_under_voc07():
    image = labelled(A, B, difficult=[0])
    assert means(image, ranked(A, B))["mAP50"] == 100
    assert means(image, ranked(A, A, B))["mAP50"] == 50
    assert means(image, ranked(A, A, B))["mAP50_voc07"] == 100


def test_only_coco_stops_at_100_detections_per_image_and_class():
    assert means(labelled(A), ranked(*[NOWHERE] * 99, A))["mAP50"] == pytest.approx(1)
    one_too_many = means(labelled(A), ranked(*[NOWHERE] * 100, A))
    assert one_too_many["mAP50"] == 0
    assert one_too_many["mAP50_voc07"] == pytest.approx(100 / 101)
    assert means(labelled(A), ranked(*[NOWHERE] * 100, A, labels=[1] * 100 + [0]))["mAP50"] == 100


@pytest.mark.parametrize(
    ("side", "sizes"), [(31, {"small"}), (32, {"small", "medium"}), (96, {"medium", "large"})]
)
def test_a_box_on_an_area_edge_has_both_sizes(side, sizes):
    box = (0, 0, side, side)
    scores = means(labelled(box), ranked(box))
    for size in ("small", "medium", "large"):
        np.testing.assert_equal(scores[f"mAP_{size}"], 100 if size in sizes else np.nan)


def test_weighted_ap_weighs_classes_by_their_counted_boxes():
    image = labelled(A, B, C, NOWHERE, labels=[0, 0, 1, 1], difficult=[3])
    scores = means(image, ranked(A, B))
    assert scores["mAP50"] == 50
    assert scores["weighted_AP50"] == pytest.approx(100 * 2 / 3)


def test_no_detections_score_zero_and_a_class_without_boxes_is_nan():
    scores = score([labelled(A)], ranked(), CLASSES, draws=3)
    per_class = ("mAP50", "mAP", "mAP50_voc07")
    assert set(scores) == {(m, "all") for m in RULES} | {(m, c) for m in per_class for c in CLASSES}
    for (metric, name), values in scores.items():
        without_boxes = name == "bus" or metric in ("mAP_medium", "mAP_large")
        assert values.dtype == np.float64
        np.testing.assert_equal(values, np.full(4, np.nan if without_boxes else 0))


@pytest.mark.parametrize(
    ("images", "detections"),
    [([], ranked()), ([labelled()], ranked(A)), ([labelled(A, difficult=[0])], ranked(A))],
)
def test_no_boxes_is_nan(images, detections):
    assert np.isnan(list(score(images, detections, CLASSES, draws=2).values())).all()


def test_interval_leaves_out_the_value_itself_and_nan():
    assert interval(np.array([500, np.nan, *range(101)])) == (500, 2.5, 97.5)
    np.testing.assert_equal(interval(np.array([7.0])), (7, np.nan, np.nan))
    np.testing.assert_equal(interval(np.full(3, np.nan)), (np.nan,) * 3)


def test_outcomes_index_the_given_arrays():
    image = labelled(A, B, C, NOWHERE, difficult=[3])
    boxes = np.array([B, A, A, C, NOWHERE], np.float32)
    scores = np.array([0.4, 0.5, 0.9, 0.8, 0.7], np.float32)
    result = outcomes(image, boxes, scores, np.array([0, 0, 0, 1, 0]))
    assert result.hits.tolist() == [2]
    assert result.false_alarms.tolist() == [1, 3]  # a duplicate, and the wrong class
    assert result.misses.tolist() == [1, 2]


def test_outcomes_with_nothing_confident_or_nothing_labelled():
    found = ranked(A)
    arrays = (found.boxes, found.scores, found.labels)
    assert outcomes(labelled(A), *arrays, min_score=0.95).misses.tolist() == [0]
    assert outcomes(labelled(), *arrays).false_alarms.tolist() == [0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ranked((0, 0, np.nan, 1)), "boxes holds NaN"),
        (lambda: ranked(A, labels=[0, 0]), "labels has shape"),
        (lambda: score([labelled(A)], ranked(A, image=-1), CLASSES), "image holds -1"),
        (lambda: score([labelled(A)], ranked(A, labels=[2]), CLASSES), "Detections.labels holds 2"),
        (lambda: score([labelled(A, labels=[2])], ranked(), CLASSES), "Image.labels holds 2"),
        (lambda: score([labelled(A)], ranked(), ["all"]), "distinct names"),
        (lambda: score([labelled(A)], ranked(), CLASSES, draws=-1), "draws"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
