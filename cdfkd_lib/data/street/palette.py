"""Colours. Paint, clothes and clutter share one palette, so that no class has its own."""

from random import Random

from .shapes import Colour

BLACK = (0.11, 0.11, 0.12)
DARK = (0.2, 0.2, 0.22)
STEEL = (0.66, 0.67, 0.7)
WHITE = (0.92, 0.92, 0.9)
WINDOW = (0.13, 0.17, 0.2)
RED_LENS = (0.75, 0.07, 0.05)
WARM_LENS = (0.98, 0.95, 0.84)

SHARED = (
    WHITE,
    WHITE,
    (0.72, 0.74, 0.77),
    (0.46, 0.48, 0.52),
    (0.22, 0.23, 0.26),
    (0.78, 0.15, 0.13),
    (0.52, 0.14, 0.18),
    (0.9, 0.47, 0.14),
    (0.93, 0.76, 0.2),
    (0.78, 0.7, 0.56),
    (0.22, 0.5, 0.32),
    (0.16, 0.56, 0.6),
    (0.2, 0.42, 0.76),
    (0.16, 0.24, 0.46),
    (0.56, 0.7, 0.84),
)
SKIN = ((0.93, 0.76, 0.64), (0.82, 0.62, 0.47), (0.64, 0.44, 0.31), (0.44, 0.3, 0.22))
HAIR = (BLACK, (0.28, 0.19, 0.12), (0.48, 0.31, 0.17), (0.78, 0.65, 0.4), (0.7, 0.7, 0.7))
WALLS = (
    (0.66, 0.4, 0.32),
    (0.55, 0.36, 0.3),
    (0.86, 0.78, 0.64),
    (0.88, 0.86, 0.81),
    (0.62, 0.63, 0.65),
    (0.83, 0.66, 0.46),
    (0.6, 0.67, 0.7),
    (0.8, 0.62, 0.55),
    (0.66, 0.69, 0.59),
)
LEAVES = ((0.33, 0.5, 0.2), (0.26, 0.44, 0.21), (0.45, 0.56, 0.22), (0.68, 0.54, 0.2))


def pick(rng: Random, colours: tuple[Colour, ...] = SHARED) -> Colour:
    """One of `colours`, a little off."""
    red, green, blue = rng.choice(colours)
    shade = rng.uniform(0.86, 1.02)
    return red * shade * rng.uniform(0.96, 1.04), green * shade, blue * shade
