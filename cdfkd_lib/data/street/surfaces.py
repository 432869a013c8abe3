"""What a solid looks like at the point where a ray meets it, before any light falls on it."""

from dataclasses import dataclass

import numpy as np

from .palette import SHARED
from .scenery import STOREY
from .shapes import Material, Parts, Shape
from .textures import column, dot, mix, ramp, repeat, speckle

GAMMA = 2.2
# Gloss, and how brightly it shines when the lamps are fully on.
FINISH = {
    Material.PAINT: (0.55, 0.0),
    Material.GLASS: (1.0, 0.0),
    Material.BUS_WINDOW: (1.0, 5.0),
    Material.HEADLIGHT: (0.5, 7.0),
    Material.TAILLIGHT: (0.5, 6.0),
    Material.LAMP: (0.0, 16.0),
    Material.SIGNAL: (0.0, 3.0),
}
SHOP_SIGNS = (np.array(SHARED, dtype=np.float32) ** GAMMA).T


@dataclass(eq=False)
class Surface:
    normal: np.ndarray  # (3, N)
    colour: np.ndarray  # (3, N) linear
    gloss: np.ndarray  # (N,)
    glow: np.ndarray  # (3, N) light given off when the lamps are fully on


class Surfaces:
    """A scene's solids as one table, from which each hit takes its solid's column."""

    def __init__(self, parts: Parts) -> None:
        half = np.linalg.norm(parts.axes, axis=2)  # (P, 3)
        # A normal turns over the last `rounded` share of each half-axis: all of it on a ball.
        rounded = np.minimum(parts.bevel[:, None] / half, 0.6)
        is_ball = np.isin(parts.shape, (Shape.BALL, Shape.FOLIAGE))
        rounded[is_ball] = 1
        rounded[parts.shape == Shape.ROD, :2] = 1
        gain = np.where(is_ball[:, None], 1, half / rounded)
        taper = parts.form * (parts.shape == Shape.BOX)[:, None]
        gloss, shine = np.array([FINISH.get(m, (0.0, 0.0)) for m in Material])[parts.material].T
        geometry = [parts.to_unit.reshape(-1, 9), parts.centre, 1 - rounded, gain, taper]
        table = np.column_stack([*geometry, parts.colour**GAMMA, gloss, shine])
        self._table = np.ascontiguousarray(table.T, dtype=np.float32)
        self._material = parts.material

    def at(self, part: np.ndarray, point: np.ndarray) -> Surface:
        """The surface of (N,) solids at (3, N) points on them."""
        rows = np.split(self._table.take(part, axis=1), (9, 12, 15, 18, 20, 23))
        matrix, centre, flat, gain, taper, colour, (gloss, shine) = rows
        to_unit = matrix.reshape(3, 3, -1)
        local = np.einsum("ijn,jn->in", to_unit, point - centre)
        local[:2] /= 1 - taper * (local[2] + 1)
        tilt = (local - np.minimum(np.maximum(local, -flat), flat)) * gain
        tilt[2] += taper[0] * np.abs(tilt[0]) + taper[1] * np.abs(tilt[1])
        normal = np.einsum("ijn,in->jn", to_unit, tilt)
        normal /= np.sqrt(dot(normal, normal)) + 1e-12
        surface = Surface(normal, colour, gloss, colour * shine)
        material = self._material.take(part)
        _facade(surface, np.flatnonzero(material == Material.FACADE), part, point)
        _leaves(surface, np.flatnonzero(material == Material.LEAVES), point)
        return surface


def _leaves(surface: Surface, chosen: np.ndarray, point: np.ndarray) -> None:
    x, y, z = point.take(chosen, axis=1)
    dapple = (1 + 0.38 * speckle((y + 0.4 * x) * 9, (z + 0.3 * x) * 9, 0.5)).clip(0.2)
    for channel in surface.colour:
        channel[chosen] *= dapple


def _facade(surface: Surface, chosen: np.ndarray, part: np.ndarray, point: np.ndarray) -> None:
    """Rows of framed windows over a ground floor of shops."""
    x, y, z = point.take(chosen, axis=1)
    house = part.take(chosen).astype(np.float32)
    style = repeat(house * 0.618, 1)  # -0.5 to 0.5, and unlike the neighbour's
    shop = z < STOREY
    # Walls run along x or y, so x + y measures the way along any of them.
    bays = (x + y) / (2.3 + style + shop * np.float32(1.4)) + style
    storeys = z / STOREY
    bay, storey = np.floor(bays), np.floor(storeys)
    sideways, upwards = np.abs(bays - bay - 0.5), storeys - storey
    half_width = 0.25 + 0.14 * style + shop * np.float32(0.13)
    inside = np.minimum(
        half_width - sideways, 0.27 - np.abs(upwards - 0.55 + shop * np.float32(0.12))
    )
    glass = (inside > 0) & (sideways > 0.012)
    frame = (inside > -0.035) & ~glass
    chance = speckle(bay + house * 7, storey + house)
    sign = shop & (np.abs(upwards - 0.85) < 0.07) & (sideways < 0.42) & (chance > -0.4)

    weathered = 1 + 0.04 * speckle((x + y) * 3, z * 7, 1.0) - (upwards < 0.04) * np.float32(0.25)
    colour = surface.colour.take(chosen, axis=1) * (weathered - shop * np.float32(0.2))
    colour = mix(colour, 0.42 - 0.7 * style, frame)
    blind = (upwards > 0.72 - 0.12 * chance) * np.float32(0.13)
    colour = mix(colour, column((0.025, 0.04, 0.06)) + blind, glass)
    sign_colour = SHOP_SIGNS.take((bay + house).astype(np.int64), axis=1, mode="wrap")
    colour = mix(colour, sign_colour, sign)
    lit = glass * ramp(chance * 0.8 - 0.15) * (0.25 + upwards * 0.8)
    room = mix(column((1.0, 0.6, 0.24)), column((0.6, 0.75, 0.85)), repeat(chance, 0.1) > 0.025)
    glow = room * lit + sign_colour * (sign & (chance > 0.3))
    surface.gloss[chosen] = glass * np.float32(0.6)
    for channel in range(3):
        surface.colour[channel][chosen] = colour[channel]
        surface.glow[channel][chosen] = glow[channel]
