"""Equations 1-3 on values worked by hand."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import roi_align

from cdfkd_lib.detection.losses import _enlarged, global_loss, instance_loss, total_loss
from cdfkd_lib.detection.model import Features

NO_BOXES = torch.zeros(0, 4)


def features(maps, boxes=None, stride=1, sizes=None):
    maps = torch.as_tensor(maps, dtype=torch.float32)
    whole = (maps.shape[2] * stride, maps.shape[3] * stride)
    boxes = [torch.tensor(own).view(-1, 4).float() for own in boxes or [[]] * len(maps)]
    return Features(maps, stride, sizes or [whole] * len(maps), boxes)


def test_global_loss_is_one_minus_the_cosine_of_the_whole_maps():
    # (3, 4) . (4, 3) = 24, and both lengths are 5.
    assert global_loss(features([[[[3, 4]]]]), features([[[[4, 3]]]])) == pytest.approx(1 / 25)


def test_global_loss_is_a_mean_over_images():
    teacher = features([[[[1, 0]]], [[[1, 0]]]])
    student = features([[[[0, 5]]], [[[-2, 0]]]])  # at a right angle, and opposite
    assert global_loss(teacher, student) == pytest.approx((1 + 2) / 2)


def test_the_students_map_is_enlarged_bilinearly():
    # (0, 4) becomes (0, 1, 3, 4); against ones, the cosine is 8 / (2 * sqrt(26)).
    loss = global_loss(features([[[[1, 1, 1, 1]]]]), features([[[[0, 4]]]]))
    assert loss == pytest.approx(1 - 4 / math.sqrt(26))


def test_instance_loss_is_a_mean_over_objects_each_read_at_its_own_scale():
    teacher = torch.zeros(2, 2, 8, 8)
    teacher[:, 0] = 1  # (1, 0) everywhere
    student = torch.zeros(2, 2, 4, 4)
    student[0, :, :, :2] = torch.tensor([3.0, 4.0])[:, None, None]  # left: cosine 0.6
    student[0, 1, :, 2:] = 1  # right: cosine 0
    student[1, 0] = 7  # cosine 1
    boxes = [[[0, 0, 2, 8], [6, 0, 8, 8]], [[1, 1, 7, 7]]]
    halved = [[[side / 2 for side in box] for box in own] for own in boxes]
    loss = instance_loss(features(teacher, boxes), features(student, halved))
    assert loss == pytest.approx((0.4 + 1 + 0) / 3, abs=1e-6)


def test_instance_loss_without_objects_is_zero_and_can_be_differentiated():
    student = torch.ones(1, 2, 3, 3, requires_grad=True)
    loss = instance_loss(features(torch.ones(1, 2, 4, 4)), features(student))
    loss.backward()
    assert loss == 0
    assert not student.grad.any()


def test_total_loss():
    assert total_loss(torch.tensor(2.0), 0.5, 0.25, alpha=0.5, beta=3.0) == 2 + 0.25 + 0.75


def test_an_all_zero_map_gives_a_finite_loss_and_gradient():
    student = torch.zeros(1, 2, 3, 3, requires_grad=True)
    pair = (features(maps, [[[0, 0, 2, 2]]]) for maps in (torch.ones(1, 2, 3, 3), student))
    teacher, own = pair
    loss = global_loss(teacher, own) + instance_loss(teacher, own)
    loss.backward()
    assert loss == 2
    assert student.grad.isfinite().all()


@given(seed=st.integers(0, 1000), scale=st.floats(0.1, 10), padding=st.integers(0, 3))
def test_neither_scale_nor_padding_counts(seed, scale, padding):
    generator = torch.Generator().manual_seed(seed)
    teacher, student = (torch.randn(1, 4, h, w, generator=generator) for h, w in ((5, 6), (3, 4)))
    wanted = features(teacher, [[[40, 30, 192, 160]]], stride=32)
    boxes = [[[26, 18, 128, 96]]]
    padded = torch.nn.functional.pad(student * scale, (0, padding, 0, padding), value=99.0)
    plain, changed = features(student, boxes, 32), features(padded, boxes, 32, sizes=[(96, 128)])
    for loss in (global_loss, instance_loss):
        assert 0 <= loss(wanted, plain) <= 2
        assert loss(wanted, changed) == pytest.approx(loss(wanted, plain).item(), abs=1e-5)

    pooled = (roi_align(f.maps, f.boxes, 7, 1 / 32, 2, True).flatten(1) for f in (wanted, plain))
    assert instance_loss(wanted, plain) == pytest.approx(
        1 - torch.cosine_similarity(*pooled).item(), abs=1e-5
    )


@given(height=st.integers(116, 192), width=st.integers(231, 384))
def test_the_global_loss_compares_the_same_places_at_every_scale(height, width):
    def places(height, width):
        """Each cell holds where in its image it lies."""
        rows, columns = ((torch.arange(-(-n // 32)) + 0.5) * 32 / n for n in (height, width))
        maps = torch.stack(torch.meshgrid(rows - 0.5, columns - 0.5, indexing="ij"))
        return features(maps[None], stride=32, sizes=[(height, width)])

    teacher, student = places(192, 384), places(height, width)
    enlarged = _enlarged(student.maps[0], (height, width), (6, 12), (192, 384))
    torch.testing.assert_close(enlarged[..., 1:-1, 1:-1], teacher.maps[..., 1:-1, 1:-1])
    assert global_loss(teacher, student) < 0.005  # the rim has no cell beyond it to read
