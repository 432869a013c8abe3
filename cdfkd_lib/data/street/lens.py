"""What happens between the scene and the file: falling rain and snow, glare, bloom and noise."""

import numpy as np
from PIL import Image, ImageDraw

from .lighting import Lighting
from .raycast import Rays
from .scene import DEFAULT_SIZE
from .textures import column, dot, mix, resize


def develop(
    light: np.ndarray, depth: np.ndarray, rays: Rays, lighting: Lighting, rng: np.random.Generator
) -> np.ndarray:
    """(H, W, 3) uint8 pixels from (3, H, W) linear light and (H, W) depths."""
    weather, (height, width) = lighting.weather, depth.shape
    if weather.lamps:
        halo = _halo(light)
        light = light + halo
        if weather.rain:  # drops show by the light around them
            drops = _falling(weather.rain, 9.0, 0.5, depth, rng)
            light += drops * (column(weather.ambient, 2) * 0.4 + 0.03 + 2 * halo)
    if weather.snow:
        light = mix(light, 1.1, _falling(weather.snow, 0.7, 1.3, depth, rng))
    if weather.glare:
        direction = rays.directions()
        off_sun = 1 - dot(direction, lighting.to_sun) / np.sqrt(dot(direction, direction))
        light = light + column((1.0, 0.58, 0.26), 2) * (weather.glare * 0.007 / (off_sun + 0.012))
    light = light * column(rng.uniform(0.85, 1.2) * rng.uniform(0.98, 1.02, 3), 2)
    # Highlights roll off instead of clipping, and the root stands in for the display's gamma.
    value = np.sqrt(np.tanh(np.maximum(light, 0) * 1.12)) * 255
    grain = rng.random((3, height, width), dtype=np.float32) - 0.5
    value += (grain + grain[1, ::-1]) * (weather.noise * 255 * 6**0.5)  # colour and brightness
    return np.stack(list((value + 0.5).clip(0, 255).astype(np.uint8)), axis=-1)


def _halo(light: np.ndarray) -> np.ndarray:
    """The glow that the lens and the air spread around anything brighter than white."""
    _, height, width = light.shape
    across, down = DEFAULT_SIZE[0] // 4, max(DEFAULT_SIZE[0] // 4 * height // width, 1)
    tight = resize(np.maximum(light - 1, 0), across, down)
    wide = resize(
        resize(resize(tight, across // 5, down // 5), across // 2, down // 2), across, down
    )
    return resize(0.22 * tight + 0.4 * wide, width, height)


def _falling(
    count: int, length: float, thickness: float, depth: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(H, W) cover by drops or flakes, of this size in default pixels at 6 m. Solids hide some."""
    height, width = depth.shape
    count = round(count * rng.uniform(0.7, 1.3))
    x, y, distance = rng.uniform((0, 0, 2.5), (width, height, 14), (count, 3)).T
    scale = 2 * width / DEFAULT_SIZE[0] * 6 / distance  # drawn at twice the size
    fall = length * scale * rng.uniform(0.7, 1.3, count)
    drift = fall * (rng.uniform(-0.3, 0.3) + rng.normal(0, 0.03, count))
    strokes = np.stack([2 * x, 2 * y, drift, fall, thickness * scale, rng.uniform(110, 255, count)])
    canvas = Image.new("L", (2 * width, 2 * height))
    draw = ImageDraw.Draw(canvas)
    in_front = distance < depth[y.astype(np.int64), x.astype(np.int64)]
    for left, top, dx, dy, wide, opacity in strokes.T[in_front].tolist():
        if dy > 2 * wide:
            draw.line((left, top, left + dx, top + dy), int(opacity), max(round(wide), 1))
        else:
            draw.ellipse((left, top, left + wide, top + wide + dy / 2), int(opacity))
    return np.asarray(canvas.reduce(2), dtype=np.float32) / 255
