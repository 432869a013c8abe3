from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdfkd_lib.data.street import (
    CLASSES,
    DEVELOPMENT,
    DOMAINS,
    SOURCE,
    TARGETS,
    Camera,
    SceneObject,
    make_scene,
    photograph,
)
from cdfkd_lib.data.street.shadows import Shadows
from cdfkd_lib.data.street.shapes import Model, Parts
from cdfkd_lib.errors import InputError

SMALL = (192, 96)
LEVEL = Camera(height=2, yaw=0, focal=0.5, horizon=0.5)  # 96 pixels of focal length at SMALL


def walls(*spans, colour=(0.5, 0.5, 0.5)):
    """A scene of thin upright boxes, each given as (x, y span, z span) and each an object."""
    objects, parts = [], []
    for index, (x, y, z) in enumerate(spans):
        model = Model()
        model.box((x, x + 0.01), y, z, colour)
        parts.append(model.parts().placed(0, 0, 0, owner=index))
        size = (0.01, y[1] - y[0], z[1] - z[0])
        objects.append(SceneObject(0, (x + 0.005, sum(y) / 2, sum(z) / 2), size, 0))
    return replace(make_scene(0), objects=tuple(objects), camera=LEVEL, parts=Parts.join(parts))


def test_projection_against_worked_values():
    pixels, depth = LEVEL.project(np.array([[12, 3, 0], [-1, 0, 0]]), SMALL)
    assert pixels[0].tolist() == [96 - 24, 48 + 16]
    assert np.isnan(pixels[1]).all()
    assert depth.tolist() == [12, -1]


def test_a_box_against_worked_values():
    photo = photograph(walls((12, (-1, 3), (0, 3))), SOURCE, SMALL)
    assert photo.boxes.tolist() == [[72, 40, 104, 64]]


def test_hidden_and_tiny_objects_are_difficult_and_unseen_ones_have_no_box():
    scene = walls(
        (12, (-3, 3), (0, 4)),
        (13, (-1, 1), (0, 2)),  # wholly behind the first
        (14, (-1, 4.5), (0, 4)),  # 18% shows
        (14, (-6.5, -1), (0, 4)),  # 55% shows
        (40, (25, 28), (0, 3)),  # 7 pixels high
    )
    photo = photograph(scene, SOURCE, SMALL)
    assert photo.objects.tolist() == [0, 2, 3, 4]
    assert photo.difficult.tolist() == [False, True, False, True]


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.integers(0, 10**8), st.sampled_from(DOMAINS), st.integers(16, 200), st.integers(16, 120))
def test_boxes_are_tight_on_the_mask_and_inside_the_projected_3d_boxes(seed, domain, width, height):
    scene = make_scene(seed)
    photo = photograph(scene, domain, (width, height))
    assert (photo.pixels.shape, photo.pixels.dtype) == ((height, width, 3), np.uint8)
    assert (photo.boxes.dtype, photo.labels.dtype) == (np.float32, np.int64)
    assert set(photo.objects) == set(np.unique(photo.mask)) - {-1}
    for box, label, index in zip(photo.boxes, photo.labels, photo.objects, strict=True):
        rays = np.argwhere(photo.mask == index)[:, ::-1]
        assert box.tolist() == [*rays.min(0) // 2, *rays.max(0) // 2 + 1]
        corners, _ = scene.camera.project(scene.objects[index].corners, (width, height))
        assert (box[:2] >= np.floor(corners.min(0))).all()
        assert (box[2:] <= np.ceil(corners.max(0))).all()
        assert label == scene.objects[index].label


def test_the_id_alone_decides_the_picture():
    first, other, again = (photograph(make_scene(i), "night_rainy", SMALL) for i in (5, 6, 5))
    assert np.array_equal(first.pixels, again.pixels)
    assert not np.array_equal(first.pixels, other.pixels)


def test_weather_changes_the_pixels_and_not_the_labels():
    assert sorted((SOURCE, *TARGETS, *DEVELOPMENT)) == sorted(DOMAINS)
    scene = make_scene(3)
    photos = [photograph(scene, domain, SMALL) for domain in DOMAINS]
    assert len(photos[0].boxes) > 3
    for index, photo in enumerate(photos):
        for field in ("boxes", "labels", "difficult", "objects"):
            assert np.array_equal(getattr(photo, field), getattr(photos[0], field))
        for other in photos[:index]:
            assert np.abs(photo.pixels.astype(int) - other.pixels).mean() > 6


def test_fog_grows_with_depth():
    def contrast(domain, x):
        black, white = (
            photograph(walls((x, (-9, 9), (0, 9)), colour=(tone,) * 3), domain, SMALL).pixels
            for tone in (0.1, 0.9)
        )
        return white[44:48, 92:100].mean() - black[44:48, 92:100].mean()

    near, middle, far = (contrast("daytime_foggy", x) for x in (5, 20, 60))
    assert near > 1.5 * middle > 4 * far > 0
    assert contrast(SOURCE, 60) > 0.6 * contrast(SOURCE, 5)


def test_a_shadow_is_as_long_as_the_wall_is_high_under_a_sun_at_45_degrees():
    shadows = Shadows(walls((12, (-3, 3), (0, 4))), np.array([1, 0, 1]) / np.sqrt(2), cells=384)
    ground = np.float32([[7.7, 0, 0], [8.3, 0, 0], [10, 3.3, 0], [13, 0, 0]]).T
    assert shadows.sunlit(ground).tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: photograph(make_scene(0), "night_rain"), "Did you mean 'night_rainy'"),
        (lambda: photograph(make_scene(0), SOURCE, (384, 0)), "16 pixels or more"),
        (lambda: make_scene(-1), "from 0 up"),
        (lambda: make_scene(1.5), "whole number"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.fixture(scope="module")
def sample():
    """Label, longer side in default pixels, area and mean colour of the objects in 80 pictures."""
    rows = []
    for scene_id in range(80):
        photo = photograph(make_scene(scene_id), SOURCE, SMALL)
        for box, label, index in zip(photo.boxes * 2, photo.labels, photo.objects, strict=True):
            sides = box[2:] - box[:2]
            colour = photo.pixels[tuple(np.argwhere(photo.mask == index).T // 2)].mean(0)
            rows.append((label, sides.max(), sides.prod(), *colour))
    table = np.array(rows)
    return {
        "label": table[:, 0].astype(int),
        "side": table[:, 1:2],
        "area": table[:, 2:3],
        "colour": table[:, 3:],
    }


def test_every_class_is_frequent_and_most_boxes_are_of_a_learnable_size(sample):
    shares = np.bincount(sample["label"], minlength=len(CLASSES)) / len(sample["label"])
    assert 6 <= len(sample["label"]) / 80 <= 10
    assert shares.min() > 0.06
    assert CLASSES[shares.argmax()] == "car"
    assert ((sample["side"] >= 16) & (sample["side"] <= 100)).mean() > 0.9


@pytest.mark.parametrize("cue", ["colour", "side", "area"])
def test_one_cue_alone_predicts_the_class_poorly(sample, cue):
    features, labels = np.log(sample[cue]), sample["label"]
    distance = np.linalg.norm(features[:, None] - features, axis=2)
    np.fill_diagonal(distance, np.inf)
    votes = [np.bincount(labels[nearest]).argmax() for nearest in distance.argsort(axis=1)[:, :15]]
    assert np.mean(votes == labels) < 0.42  # always saying "car" scores about 0.27
