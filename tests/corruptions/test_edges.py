"""Canny and the distance transform against OpenCV."""

import cv2
import numpy as np
import pytest
import torch

from cdfkd_lib.corruptions.edges import canny, distance_to


def test_canny_is_opencvs(make_picture):
    planes = make_picture(90, 131).transpose(2, 0, 1).copy()
    expected = np.stack([cv2.Canny(plane, 50, 150) > 0 for plane in planes])
    assert np.array_equal(canny(torch.from_numpy(planes), 50, 150).numpy(), expected)


@pytest.mark.parametrize("size", [(90, 131), (5, 60)])
def test_distance_is_opencvs(size):
    marked = np.random.default_rng(0).random(size) < 0.001
    marked[0, 0] = True
    expected = cv2.distanceTransform((~marked).astype(np.uint8), cv2.DIST_L2, 5).clip(max=20)
    assert distance_to(torch.from_numpy(marked), 20).numpy() == pytest.approx(expected, abs=1e-3)
