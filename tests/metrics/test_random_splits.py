"""Seeded random splits: against pycocotools, against the VOC07 devkit's loop, and properties."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from coco_oracle import pycocotools_scores
from hypothesis import given, settings
from hypothesis import strategies as st

from cdfkd_lib import bootstrap
from cdfkd_lib.data.records import LabelledImage
from cdfkd_lib.detection.metrics import Detections, matching, score

pytestmark = pytest.mark.filterwarnings("error")

CLASSES = ("car", "person", "rare", "absent")
quick = settings(max_examples=10, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 2**32)


def random_split(seed, image_count=12, per_image=25, ties=True, crowds=False):
    """Crowded boxes. With `ties`, a grid makes scores, IoUs and areas tie and sit on edges."""
    rng = np.random.default_rng(seed)

    def random_boxes(count):
        corner = 8 * rng.integers(0, 4, (count, 2))
        sides = rng.choice([24, 32, 88, 96], (count, 1)) + 8 * rng.integers(0, 2, (count, 2))
        return np.hstack([corner, corner + sides]).astype(np.float32)

    images, found = [], []
    for position in range(image_count):
        count = rng.integers(0, 14)
        boxes, labels = random_boxes(count), rng.choice(3, count, p=[0.78, 0.2, 0.02])
        difficult = rng.random(count) < 0.15
        crowd = difficult & (rng.random(count) < 0.5) & crowds
        images.append(LabelledImage(Path("unread.jpg"), 160, 160, boxes, labels, difficult, crowd))

        picked = rng.integers(count + 4, size=rng.integers(0, per_image))
        guesses = np.vstack([boxes, random_boxes(4)])[picked]
        guesses += (
            4 * rng.integers(-1, 2, guesses.shape) if ties else rng.normal(0, 2, guesses.shape)
        )
        scores = rng.random(len(picked), np.float32).round(1 if ties else 7)
        guessed_labels = np.append(labels, range(4))[picked]
        found.append((np.full(len(picked), position), guesses, scores, guessed_labels))
    detections = Detections(*map(np.concatenate, zip(*found, strict=True)))
    return images, select(detections, rng.permutation(len(detections.scores)))


def select(detections, rows):
    return Detections(**{name: array[rows] for name, array in vars(detections).items()})


def repeated(images, detections, counts):
    sources = np.repeat(np.arange(len(images)), counts.astype(int))
    position, rows = np.nonzero(sources[:, None] == detections.image)
    return [images[i] for i in sources], replace(select(detections, rows), image=position)


def iou(a, b):
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def devkit_ap(images, detections, label):
    box_count = sum(((i.labels == label) & ~i.difficult).sum() for i in images)
    if not box_count:
        return np.nan
    rows = np.flatnonzero(detections.labels == label)
    taken, judged, curve = set(), 0, []
    for row in sorted(rows, key=lambda row: (-detections.scores[row], detections.image[row])):
        position = detections.image[row]
        image = images[position]
        best, best_iou = None, 0
        for box in np.flatnonzero(image.labels == label):
            overlap = iou(detections.boxes[row].tolist(), image.boxes[box].tolist())
            if overlap > best_iou:
                best, best_iou = box, overlap
        if best_iou >= 0.5:
            if image.difficult[best]:
                continue
            taken.add((position, best))
        judged += 1
        curve.append((len(taken) / box_count, len(taken) / judged))
    points = np.arange(0, 1.1, 0.1)
    return 100 * np.mean([max((p for r, p in curve if r >= t), default=0) for t in points])


def devkit_scores(images, detections):
    ap = {name: devkit_ap(images, detections, label) for label, name in enumerate(CLASSES)}
    ap["all"] = np.nanmean(list(ap.values()))
    return {("mAP50_voc07", name): value for name, value in ap.items()}


def assert_equals_references(scores, element, images, detections):
    expected = pycocotools_scores(images, detections, CLASSES) | devkit_scores(images, detections)
    actual = {key: values[element] for key, values in scores.items()}
    assert actual == pytest.approx(expected, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("ties", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_the_split_scores_as_in_the_references(seed, ties):
    split = random_split(seed, ties=ties)
    assert_equals_references(score(*split, CLASSES, draws=0), 0, *split)


def test_more_than_100_detections_per_image_and_class():
    images, detections = random_split(0, image_count=5, per_image=400)
    assert np.bincount(detections.image[detections.labels == 0]).max() > 100
    assert_equals_references(score(images, detections, CLASSES, draws=0), 0, images, detections)


def test_a_resample_scores_as_really_repeated_images():
    images, detections = random_split(0, ties=False)
    scores = score(images, detections, CLASSES, draws=12, seed=5)
    assert 0 < np.isnan(scores["mAP", "rare"]).sum() < 12, "some draws should lose a class"
    for element, counts in enumerate(np.hstack(list(bootstrap.resample_counts(12, 12, 5))).T):
        assert counts.sum() == len(images)
        assert_equals_references(scores, element, *repeated(images, detections, counts))


def test_chunk_sizes_change_nothing(monkeypatch):
    split = random_split(0)
    whole = score(*split, CLASSES, draws=40)
    monkeypatch.setattr(bootstrap, "COUNTS_PER_BLOCK", 1)
    monkeypatch.setattr(matching, "PAIRS_PER_CHUNK", 3)
    np.testing.assert_equal(score(*split, CLASSES, draws=40), whole)


def test_the_seed_moves_only_the_resamples():
    split = random_split(0)
    first, second = (score(*split, CLASSES, 5, seed)["mAP", "all"] for seed in (0, 1))
    assert first[0] == second[0]
    assert (first[1:] != second[1:]).all()


@quick
@given(seeds)
def test_resamples_are_paired_across_methods(seed):
    images, detections = random_split(seed)
    cars_only = select(detections, detections.labels == 0)
    first, second = (score(images, d, CLASSES, draws=8) for d in (detections, cars_only))
    np.testing.assert_equal(first["mAP", "car"], second["mAP", "car"])


@quick
@given(seeds)
def test_only_the_order_of_scores_matters(seed):
    images, detections = random_split(seed)
    shifted = replace(detections, scores=3 * detections.scores - 2)
    np.testing.assert_equal(*(score(images, d, CLASSES, draws=4) for d in (detections, shifted)))


@quick
@given(seeds)
def test_the_labels_themselves_score_100_in_every_resample(seed):
    images, _ = random_split(seed)
    images = [replace(image, difficult=np.zeros_like(image.difficult)) for image in images]
    truth = matching.Truth.of(images)
    perfect = Detections(truth.image, truth.boxes, np.ones(len(truth.image)), truth.labels)
    scores = score(images, perfect, CLASSES, draws=4)
    for metric in ("mAP50", "mAP", "weighted_AP50"):
        np.testing.assert_allclose(scores[metric, "all"], 100)


@quick
@given(seeds, st.booleans())
def test_crowds_count_as_in_pycocotools(seed, ties):
    images, detections = random_split(seed, ties=ties, crowds=True)
    scores, wanted = (
        score(images, detections, CLASSES, 0),
        pycocotools_scores(images, detections, CLASSES),
    )
    assert {key: scores[key][0] for key in wanted} == pytest.approx(wanted, abs=1e-9, nan_ok=True)
