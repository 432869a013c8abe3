"""How sky, sun, lamps and fog turn surfaces into light. Arrays have their components first."""

import math

import numpy as np

from .domains import Weather
from .scene import Scene
from .shadows import Shadows
from .shapes import Material
from .surfaces import Surfaces
from .textures import billows, column, dot, mix, ramp

LAMP_COLOURS = ((1.0, 0.62, 0.28), (1.0, 0.78, 0.5), (0.85, 0.9, 1.0))  # sodium, warm and cold LED
LAMP_POWER = 26.0
LAMP_REACH = (0.0, 62.0)  # x of the lamps that are worth their cost
HEADLIGHT_COLOUR = column((1.0, 0.93, 0.8))


class Lighting:
    """One scene at one moment of one kind of weather."""

    def __init__(
        self, scene: Scene, weather: Weather, rng: np.random.Generator, shadow_cells: int
    ) -> None:
        self.scene, self.weather = scene, weather
        self._surfaces = Surfaces(scene.parts)
        bearing = scene.camera.yaw + math.radians(rng.uniform(*weather.sun_bearing))
        elevation = math.radians(rng.uniform(*weather.sun_elevation))
        level = math.cos(elevation)
        to_sun = [level * math.cos(bearing), level * math.sin(bearing), math.sin(elevation)]
        self.to_sun = column(to_sun)
        self._shadows = Shadows(scene, np.array(to_sun), shadow_cells) if weather.sun else None
        self._fog_depth = rng.uniform(*weather.fog_depth)
        self._cloud_cover = rng.uniform(*weather.cloud_cover)
        self._cloud_shift = rng.uniform(0, 256, 2).tolist()
        self._lamp_colour = column(LAMP_COLOURS[rng.integers(len(LAMP_COLOURS))])
        lamps = scene.parts.centre[scene.parts.material == Material.LAMP]
        self._lamps = lamps[(lamps[:, 0] > LAMP_REACH[0]) & (lamps[:, 0] < LAMP_REACH[1])]
        self._dark = weather.lamps > 0.25  # by day, lamps show but light nothing

    def sky(self, direction: np.ndarray) -> np.ndarray:
        weather = self.weather
        x, y, z = unit = direction / np.sqrt(dot(direction, direction))
        z = np.maximum(z, 0)
        colour = self._clear_sky(z)
        spread, (shift_x, shift_y) = 30 / (z + 0.16), self._cloud_shift
        density = billows(x * spread + shift_x, y * spread + shift_y)
        cloud = ramp(density * 0.55 + 2.4 * self._cloud_cover - 0.7) * ramp(z * 9)
        colour = mix(colour, column(weather.cloud), cloud)
        if weather.glare:
            colour += column((1.0, 0.7, 0.35)) * (
                0.004 / (1.0001 - dot(unit, self.to_sun)).clip(1e-4)
            )
        return colour

    def solids(
        self, part: np.ndarray, origin: np.ndarray, direction: np.ndarray, depth: np.ndarray
    ) -> np.ndarray:
        """(3, N) light that comes back along rays which met these solids."""
        weather, point = self.weather, column(origin) + direction * depth
        surface = self._surfaces.at(part, point)
        normal, colour, gloss = surface.normal, surface.colour, surface.gloss
        if weather.snow:
            settled = ramp(normal[2] * 4 - 2.2)
            colour, gloss = mix(colour, 0.88, settled), gloss * (1 - settled)
        # Less sky reaches low and downward faces; the sideways terms keep corners apart in shade.
        openness = 0.68 + 0.3 * normal[2] + 0.1 * normal[1] - 0.06 * normal[0]
        light = column(weather.ambient) * (openness * (0.72 + 0.28 * ramp(point[2])))
        length = np.sqrt(dot(direction, direction))
        view = direction / length
        facing = dot(view, normal)
        bounce = view - 2 * facing * normal
        grazing = np.square(np.square(1 - np.abs(facing)))
        sheen = self._clear_sky(np.abs(bounce[2])) * (ramp(bounce[2] * 4 + 0.4) + 0.15)
        sheen *= 0.11 + 0.4 * grazing
        if self._shadows and weather.sun:
            sunlit = self._shadows.sunlit(point + 0.1 * normal)
            light += column(weather.sun) * (ramp(dot(normal, self.to_sun)) * sunlit)
            sheen += column(weather.sun) * (
                np.square(ramp(dot(bounce, self.to_sun) * 14 - 13)) * sunlit
            )
        if self._dark:
            light += self._lamplight(point, normal)
        radiance = colour * light + sheen * gloss
        if weather.lamps:
            radiance += surface.glow * weather.lamps
        return self.through_fog(radiance, depth * length)

    def ground(self, point: np.ndarray, colour: np.ndarray, open_sky: np.ndarray) -> np.ndarray:
        """(3, N) light that the ground scatters, before reflections and fog."""
        light = column(self.weather.ambient) * open_sky
        if self._shadows and self.weather.sun:
            light += column(self.weather.sun) * (self._shadows.sunlit(point) * self.to_sun[2])
        if self._dark:
            light += self._lamplight(point, column((0, 0, 1))) * open_sky
            light += HEADLIGHT_COLOUR * (self._headlight_pools(point) * self.weather.lamps)
        return colour * light

    def through_fog(self, radiance: np.ndarray, distance: np.ndarray) -> np.ndarray:
        return mix(column(self.weather.horizon), radiance, np.exp(distance / -self._fog_depth))

    def _clear_sky(self, height: np.ndarray) -> np.ndarray:
        rise = height / (height + 0.16) * 1.16
        return mix(column(self.weather.horizon), column(self.weather.zenith), rise)

    def _lamplight(self, point: np.ndarray, normal: np.ndarray) -> np.ndarray:
        """From the street lamps, and from the headlights of the car that carries the camera."""
        overhead = np.zeros_like(point[0])
        for lamp in self._lamps:
            offset = column(lamp) - point
            square = dot(offset, offset) + 1
            # Lamps shine downwards, and some of their light wraps around what it meets.
            facing = ramp(dot(offset, normal) / np.sqrt(square) * 0.8 + 0.2)
            overhead += facing * ramp(offset[2] * 0.25 + 0.15) / square
        x, y, z = point
        ahead = np.maximum(x, 1)
        cone = ramp(1.15 - np.abs(y) / ahead * 1.5) * ramp(1.4 - z / (1 + 0.07 * ahead))
        beam = cone * ramp(0.45 - 0.55 * normal[0]) * 120 / (ahead * ahead + 130)
        lamps = self.weather.lamps
        return self._lamp_colour * (overhead * (LAMP_POWER * lamps)) + HEADLIGHT_COLOUR * (
            beam * lamps
        )

    def _headlight_pools(self, point: np.ndarray) -> np.ndarray:
        pools = np.zeros_like(point[0])
        for item in self.scene.objects:
            if item.name in ("bus", "car", "truck"):
                dx, dy = point[0] - item.centre[0], point[1] - item.centre[1]
                cos, sin = math.cos(item.yaw), math.sin(item.yaw)
                ahead = np.maximum(dx * cos + dy * sin - item.size[0] / 2, 0)
                inside = ramp(1 - np.square((dy * cos - dx * sin) / (0.9 + 0.3 * ahead)))
                pools += inside * ahead * np.square(ramp(1 - ahead / 11))
        return pools
