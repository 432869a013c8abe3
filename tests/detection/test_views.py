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
    top_scale=st.sampled_from([1, 1.5]),
)
def test_boxes_follow_their_pixels_through_crop_flip_and_scale(
    seed, left, top, side, crop, top_scale
):
    rng = np.random.default_rng(seed)
    view = teacher_view(white_box_on_black(left, top, side, side), crop, np.ones(1), rng)
    assert view[1][0].tolist() == white_extent(view[0])

    seen = student_views(as_batch([view]), Method(min_scale=0.6, max_scale=top_scale), rng)
    assert seen.boxes[0][0].tolist() == pytest.approx(white_extent(seen.images[0]), abs=1)
    assert 0.59 <= seen.sizes[0][1] / view[0].shape[2] <= top_scale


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


def test_corruption_and_light_each_reach_their_share_of_the_images(monkeypatch):
    monkeypatch.setattr("cdfkd_lib.detection.views.relit", lambda pixels, seed: pixels + 2)

    def marked(images, severity, generator):
        return images + 1

    clean = as_batch([white_box_on_black(5, 5, 9, 9)] * 1000)
    method = Method((marked,), corrupted_share=0.2, relit_share=0.6)
    seen = student_views(clean, method, np.random.default_rng(0))
    shares = np.bincount([int(image[0, 0, 0]) for image in seen.images]) / 1000
    assert shares == pytest.approx([0.8 * 0.4, 0.2 * 0.4, 0.8 * 0.6, 0.2 * 0.6], abs=0.04)


def test_torchruns_processes_see_the_views_of_one_process(smoke, street, monkeypatch):
    experiment = make_experiment(smoke.changed(batch_size=8), "cdfkd_plus")

    def seen():
        clean = CleanBatches(experiment, street)[0]
        return student_views(clean, experiment.method, np.random.default_rng(0)).images

    whole = seen()
    monkeypatch.setattr("cdfkd_lib.runs.ranks.count", 2)
    monkeypatch.setattr("cdfkd_lib.runs.ranks.rank", 1)
    assert torch.equal(torch.stack(seen()), torch.stack(whole[4:]))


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
