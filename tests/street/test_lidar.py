import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdfkd_lib.data.street import SOURCE, make_scene, photograph, scan
from cdfkd_lib.data.street.lidar import MAX_RANGE, RANGE_NOISE


@pytest.fixture(scope="module")
def scene():
    return make_scene(1)


@pytest.fixture(scope="module")
def sweep(scene):
    return scan(scene)


def test_32_beams_sweep_a_full_turn(sweep):
    x, y, z = (sweep.points[:, :3] - sweep.origin).T
    elevation = np.degrees(np.arctan2(z, np.hypot(x, y)))
    assert np.unique(sweep.beams).tolist() == list(range(32))
    np.testing.assert_allclose(elevation, 6 - sweep.beams * 28 / 31, atol=1e-3)
    steps = np.diff(np.sort(np.degrees(np.arctan2(y, x)[sweep.beams == 31])))
    np.testing.assert_allclose(steps, np.full(1439, 0.25), atol=1e-3)
    assert np.linalg.norm([x, y, z], axis=0).max() < MAX_RANGE + 3 * RANGE_NOISE


def test_ranges_are_noisy_and_intensities_vary_within_0_and_1(scene, sweep):
    lowest = sweep.points[sweep.beams == 31]
    expected = scene.camera.height / np.sin(np.radians(22))
    error = np.linalg.norm(lowest[:, :3] - sweep.origin, axis=1) - expected
    assert error[np.abs(error) < 0.1].std() == pytest.approx(RANGE_NOISE, rel=0.15)
    intensity = sweep.points[:, 3]
    assert 0 <= intensity.min() < 0.15 and 0.6 < intensity.max() <= 1


def test_a_scan_repeats(sweep):
    assert np.array_equal(scan(make_scene(1)).points, sweep.points)


def test_camera_and_lidar_see_the_same_objects(scene, sweep):
    mask = photograph(scene, SOURCE).mask
    pixels, _ = scene.camera.project(sweep.points, mask.shape[::-1])
    shown = (sweep.objects >= 0) & ((pixels >= 0) & (pixels < mask.shape[::-1])).all(axis=1)
    column, row = pixels[shown].astype(int).T
    assert (mask[row, column] == sweep.objects[shown]).mean() > 0.97


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 10**8))
def test_points_lie_in_their_objects_3d_box(scene_id):
    scene = make_scene(scene_id)
    sweep = scan(scene)
    assert (sweep.objects >= 0).sum() > 100
    for index, item in enumerate(scene.objects):
        own = sweep.objects == index
        assert item.contains(sweep.points[own], margin=3 * RANGE_NOISE + 1e-3).all()
        assert not item.contains(sweep.points[sweep.objects < 0], margin=-0.1).any()
