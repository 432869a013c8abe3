"""The deterministic corruptions against `imagecorruptions`, pixel by pixel."""

import imagecorruptions
import numpy as np
import pytest

from cdfkd_lib.corruptions import (
    CORRUPTIONS,
    HELD_OUT_CORRUPTIONS,
    SEVERITIES,
    TRAINING_CORRUPTIONS,
    corrupt,
)

# The largest error allowed in any value, and in the mean, in levels out of 255.
TOLERANCES = {
    "defocus_blur": (1, 0.1),
    "zoom_blur": (1, 0.15),
    "brightness": (1, 0.1),
    "contrast": (1, 0.1),
    "pixelate": (1, 0.25),
    "jpeg_compression": (0, 0),
    "gaussian_blur": (1, 0.01),
    "saturate": (1, 0.25),
}


def test_names_and_order_are_the_references():
    assert list(CORRUPTIONS) == imagecorruptions.get_corruption_names("all")
    assert list(TRAINING_CORRUPTIONS) == imagecorruptions.get_corruption_names("common")
    assert list(HELD_OUT_CORRUPTIONS) == imagecorruptions.get_corruption_names("validation")


@pytest.mark.parametrize("severity", SEVERITIES)
@pytest.mark.parametrize("name", TOLERANCES)
def test_pixels_match(make_picture, name, severity):
    largest, mean = TOLERANCES[name]
    for size in [(67, 101), (120, 90), (32, 33)]:
        picture = make_picture(*size)
        expected = imagecorruptions.corrupt(picture, severity, name).astype(int)
        error = np.abs(corrupt(picture, name, severity) - expected)
        assert error.mean() <= mean, size
        assert error.max() <= largest, size


@pytest.mark.parametrize("severity", SEVERITIES)
def test_pixelate_puts_its_blocks_where_pillow_does_at_every_width(make_picture, severity):
    wide = make_picture(32, 200)
    for width in range(32, 200):
        picture = wide[:, :width]
        expected = imagecorruptions.corrupt(picture, severity, "pixelate").astype(int)
        assert np.abs(corrupt(picture, "pixelate", severity) - expected).max() <= 1, width
