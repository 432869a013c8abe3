import numpy as np
import pytest
from PIL import Image


def draw_picture(height, width):
    """Colour at four scales, under hard-edged patches of black, white, grey and pure red."""
    rng = np.random.default_rng(0)
    levels = np.zeros((height, width, 3))
    for cell, weight in ((24, 0.45), (8, 0.3), (3, 0.15), (1, 0.1)):
        coarse = rng.integers(0, 256, (height // cell + 1, width // cell + 1, 3), dtype=np.uint8)
        layer = Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)
        levels += weight * np.asarray(layer)
    picture = np.clip(1.6 * levels - 95, 0, 255).astype(np.uint8)
    for index, colour in enumerate([(0, 0, 0), (255, 255, 255), (90, 90, 90), (255, 0, 0)], 1):
        top, left = index * height // 6, index * width // 6
        picture[top : top + 6, left : left + 6] = colour
    return picture


@pytest.fixture(scope="session")
def make_picture():
    return draw_picture


@pytest.fixture
def picture():
    return draw_picture(67, 101)
