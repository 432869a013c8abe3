"""The flat ground: asphalt, markings, kerbs and pavements, and the shade under objects."""

import numpy as np

from .scene import LANE_WIDTH, Scene
from .textures import column, mix, ramp, repeat, speckle, stripe


def ground_colour(
    scene: Scene, x: np.ndarray, y: np.ndarray, blur: tuple[np.ndarray, np.ndarray], snow: bool
) -> np.ndarray:
    """(3, ...) linear colours at (x, y), each averaged over `blur` metres in x and in y."""
    street, (blur_x, blur_y) = scene.street, blur
    rng = np.random.default_rng(scene.id)
    shift, tone, warmth, yellow = rng.random(4).tolist()
    across = np.abs(y - street.middle)
    start, end = street.crossing
    along = np.abs(x - (start + end) / 2) - (end - start) / 2  # metres outside the side road
    inland = across - street.kerb
    paved = ramp(inland / blur_y + 0.5) * ramp(along / blur_x + 0.5)

    stains = speckle(x * 5 + shift * 256, y * 12, 1.5)
    grain = speckle(x * 25, y * 40) / (1 + blur_x * 12)
    tracks = np.cos(across * (4 * np.pi / LANE_WIDTH))  # -1 where tyres run
    asphalt = (0.075 + 0.06 * tone) * (1 + 0.09 * stains + 0.12 * grain + 0.07 * tracks)

    marked = (along > 4.6) & (inland < 0)
    lines = stripe(across - street.lanes * LANE_WIDTH, 0.06, blur_y)
    if street.lanes > 1:
        lines += stripe(across - LANE_WIDTH, 0.07, blur_y) * stripe(repeat(x, 6), 1.3, blur_x)
    zebra = stripe(repeat(across, 1.1), 0.28, blur_y) * stripe(along - 2.2, 1.4, blur_x)
    wear = ramp(0.8 + 0.12 * stains)
    colour = mix(asphalt, 0.62, (lines * marked + zebra * (inland < -0.3)) * wear)
    centre_line = column((0.7, 0.48, 0.06) if yellow < 0.5 else (0.62, 0.62, 0.62), x.ndim)
    colour = mix(colour, centre_line, stripe(across - 0.13, 0.055, blur_y) * marked * wear)

    joints = stripe(repeat(x, 1.2), 0.02, blur_x) + stripe(repeat(inland, 1.2), 0.02, blur_y)
    slabs = 1 + 0.05 * stains + 0.05 * speckle(x / 1.2 + 0.5, inland / 1.2 + 0.5) - 0.35 * joints
    kerb = np.maximum(stripe(inland - 0.2, 0.12, blur_y), stripe(along - 0.25, 0.12, blur_x))
    gutter = np.maximum(stripe(inland, 0.09, blur_y), stripe(along, 0.14, blur_x))
    stone = column((0.26 + 0.06 * warmth, 0.25, 0.25 - 0.06 * warmth), x.ndim)
    colour = mix(colour, stone * (slabs + 0.55 * kerb - 0.8 * gutter).clip(0.2), paved)
    if snow:
        cover = ramp(0.3 + 0.3 * tracks + 0.16 * stains + ramp(inland / 2 + 1) + 0.1 * grain)
        colour = mix(colour, 0.85 + 0.03 * stains, cover * cover)
    return colour


def open_sky(scene: Scene, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The share of light that reaches the ground, which falls under and beside each object."""
    light = np.ones_like(x)
    for item in scene.objects:
        length, width, _ = item.size
        dx, dy = x - item.centre[0], y - item.centre[1]
        near = np.abs(dx) + np.abs(dy) < length + width + 1
        dx, dy, cos, sin = dx[near], dy[near], float(np.cos(item.yaw)), float(np.sin(item.yaw))
        beyond_ends = np.abs(dx * cos + dy * sin) - length / 2
        outside = np.maximum(beyond_ends, np.abs(dy * cos - dx * sin) - width / 2)
        light[near] *= 1 - (0.88 if width > 1.3 else 0.4) * ramp(0.5 - outside / 0.55)
    return light
