"""The structured random corruptions, pixel by pixel, with the reference handed our draws."""

import imagecorruptions
import numpy as np
import pytest
from imagecorruptions import corruptions as reference

from cdfkd_lib.corruptions import SEVERITIES, corrupt, draws

pytestmark = pytest.mark.parametrize("severity", SEVERITIES)


@pytest.fixture
def record(monkeypatch):
    """`record(name)` is a list that collects the results of `draws.<name>`."""

    def start(name):
        results, draw = [], getattr(draws, name)

        def recording(*args):
            result = draw(*args)
            copy = np.asarray(result).copy()
            # From -1 to 1, so that the reference applies its own limit and not ours.
            results.append(copy / args[1] if name == "uniform_field" else copy)
            return result

        monkeypatch.setattr(draws, name, recording)
        return results

    return start


@pytest.fixture
def replay(monkeypatch):
    """`replay(name, answers)` makes `np.random.<name>` give those, or what they compute."""

    def start(name, answers):
        remaining = iter(answers)

        def replaying(*args, **kwargs):
            answer = next(remaining)
            return answer(*args, **kwargs) if callable(answer) else answer

        monkeypatch.setattr(np.random, name, replaying)

    return start


def errors(ours, picture, name, severity):
    return np.abs(ours.astype(int) - imagecorruptions.corrupt(picture, severity, name))


def test_motion_blur(picture, record, replay, severity):
    angles = record("uniform_numbers")
    ours = corrupt(picture, "motion_blur", severity, seed=severity)
    replay("uniform", angles[0])
    assert errors(ours, picture, "motion_blur", severity).max() <= 1


def test_glass_blur(make_picture, record, replay, monkeypatch, severity):
    picture = make_picture(33, 40)
    passes = record("sample")
    ours = corrupt(picture, "glass_blur", severity, seed=severity)
    # The reference walks from the last pixel to the first, and asks for (dx, dy) at each.
    dy, dx = np.divmod(np.concatenate([steps.ravel()[::-1] for steps in passes]) + 20, 40)
    replay("randint", zip(dx - 20, dy, strict=True))
    uncompiled = reference._shuffle_pixels_njit_glass_blur.py_func
    monkeypatch.setattr(reference, "_shuffle_pixels_njit_glass_blur", uncompiled)
    expected = imagecorruptions.corrupt(picture, severity, "glass_blur", seed=0)
    assert np.abs(ours.astype(int) - expected).max() <= 1


def test_snow(picture, record, replay, severity):
    fields, angles = record("normal_field"), record("uniform_numbers")
    ours = corrupt(picture, "snow", severity, seed=severity)
    centre = fields[0][0, 0]  # the reference draws a whole frame, and zooms in on this part
    spare = np.subtract(picture.shape[:2], centre.shape)
    replay("normal", [np.pad(centre, [(n // 2, n - n // 2) for n in spare])])
    replay("uniform", angles[0])
    assert errors(ours, picture, "snow", severity).max() <= 2


@pytest.mark.parametrize("size", [(67, 101), (40, 950)], ids=["cropped", "enlarged"])
def test_frost(make_picture, record, replay, severity, size):
    picture = make_picture(*size)
    shares = record("uniform_numbers")
    ours = corrupt(picture, "frost", severity, seed=severity)
    replay("randint", [lambda *limits, share=share: int(share * limits[-1]) for share in shares[0]])
    error = errors(ours, picture, "frost", severity)
    assert error.mean() < 0.25
    assert np.quantile(error, 0.999) <= 1


def test_fog(picture, record, replay, severity):
    levels = record("uniform_field")
    ours = corrupt(picture, "fog", severity, seed=severity)
    fields = [field[0, 0] for level in levels for field in level]
    replay("uniform", [lambda low, high, size, field=field: field * high for field in fields])
    assert errors(ours, picture, "fog", severity).max() <= 1


def test_elastic_transform(make_picture, record, replay, severity):
    picture = make_picture(150, 211)
    on_side = record("uniform_field")
    ours = corrupt(picture, "elastic_transform", severity, seed=severity)
    fields = on_side[0].T.reshape(2, 150, 211)
    replay("uniform", [lambda low, high, size, field=field: field * high for field in fields])
    assert errors(ours, picture, "elastic_transform", severity).max() <= 1


def test_spatter(make_picture, record, replay, severity):
    picture = make_picture(150, 211)
    fields = record("normal_field")
    ours = corrupt(picture, "spatter", severity, seed=severity)
    replay("normal", [fields[0][0, 0]])
    error = errors(ours, picture, "spatter", severity)
    assert (ours != picture).mean() > 0.01
    # Rounding can tip a pixel over one of the thresholds.
    assert (error > 1).mean() < 0.002
