import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cdfkd_lib.detection.config import Method
from cdfkd_lib.detection.rows import make_experiment
from cdfkd_lib.detection.sampling import CleanBatches
from cdfkd_lib.detection.views import as_batch, student_views, teacher_view


def white_box_on_black(left, top, width, height):
    pixels = torch.zeros(3, 90, 140, dtype=torch.uint8)
    pixels[:, top : top + height, left : left + width] = 255
    return (
        pixels,
        torch.tensor([[left, top, left + width, top + height]]).float(),
        torch.tensor([0]),
    )


def white_extent(pixels):
    rows, columns = (pixels[0] > 127).nonzero().T
    return torch.stack([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]).tolist()


@given(
    seed=st.integers(0, 1000),
    left=st.integers(0, 110),
    top=st.integers(0, 60),
    side=st.integers(6, 30),
    crop=st.sampled_from([None, (48, 64), (200, 64)]),
)
def test_boxes_follow_their_pixels_through_crop_flip_and_downscale(seed, left, top, side, crop):
    rng = np.random.default_rng(seed)
    view = teacher_view(white_box_on_black(left, top, side, side), crop, np.ones(1), rng)
    assert view[1][0].tolist() == white_extent(view[0])

    seen = student_views(as_batch([view]), Method(min_scale=0.6), rng)
    assert seen.boxes[0][0].tolist() == pytest.approx(white_extent(seen.images[0]), abs=1)
    assert 0.59 <= seen.sizes[0][1] / view[0].shape[2] <= 1


def test_the_student_draws_every_corruption_and_severity_and_leaves_the_clean_view_alone():
    drawn = []

    def first(images, severity, generator):
        drawn.append(("first", severity))
        return images.zero_()

    def second(images, severity, generator):
        drawn.append(("second", severity))
        return images.zero_()

    clean = as_batch([white_box_on_black(5, 5, 9, 9)] * 100)
    seen = student_views(clean, Method((first, second)), np.random.default_rng(0))
    assert set(drawn) == {(name, level) for name in ("first", "second") for level in range(1, 6)}
    assert not any(image.any() for image in seen.images)
    assert clean.images[0].sum() == 3 * 81 * 255


def test_all_students_see_the_same_clean_batches(smoke, street):
    control, student = (
        CleanBatches(make_experiment(smoke, name), street)[1]
        for name in ("baseline_longer", "cdfkd")
    )
    assert all(map(torch.equal, control.images, student.images))


def test_an_epoch_without_a_boost_shows_every_image_once(smoke, street):
    preset = smoke.changed(rare_class_boost=0, epoch_size=None)
    batches = CleanBatches(make_experiment(preset, "baseline"), street)
    orders = [batches.epoch_order(epoch).flatten().tolist() for epoch in (0, 1)]
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(len(street.train.images)))
    assert orders[0] != orders[1]
