"""The light and weather of each domain. Colours here are linear, with white paper near 1."""

from dataclasses import dataclass, replace

from .shapes import Span, Vector


@dataclass(frozen=True)
class Weather:
    zenith: Vector
    horizon: Vector  # also the colour of fog
    cloud: Vector
    cloud_cover: Span
    ambient: Vector  # light from the whole sky
    sun: Vector | None = None
    sun_elevation: Span = (32, 62)  # degrees
    sun_bearing: Span = (75, 285)  # degrees left of the camera's heading
    glare: float = 0.0
    lamps: float = 0.0  # how strongly lamps, headlights and windows shine, 0-1
    fog_depth: Span = (900, 1500)  # metres at which 63% of a surface is lost
    wet: bool = False
    rain: int = 0  # streaks in a picture
    snow: int = 0  # flakes in a picture
    noise: float = 0.004  # the sensor's, as a share of white


_NIGHT = Weather(
    zenith=(0.002, 0.004, 0.014),
    horizon=(0.022, 0.022, 0.04),
    cloud=(0.016, 0.015, 0.022),
    cloud_cover=(0.0, 0.3),
    ambient=(0.07, 0.085, 0.13),
    lamps=1.0,
    fog_depth=(200, 300),
    noise=0.016,
)

WEATHER = {
    "daytime_clear": Weather(
        zenith=(0.1, 0.28, 0.8),
        horizon=(0.66, 0.8, 1.0),
        cloud=(1.35, 1.33, 1.3),
        cloud_cover=(0.1, 0.5),
        ambient=(0.56, 0.62, 0.74),
        sun=(1.75, 1.55, 1.2),
    ),
    "night_clear": _NIGHT,
    "dusk_rainy": Weather(
        zenith=(0.06, 0.08, 0.18),
        horizon=(0.34, 0.25, 0.27),
        cloud=(0.1, 0.1, 0.16),
        cloud_cover=(0.4, 0.7),
        ambient=(0.24, 0.26, 0.38),
        lamps=0.5,
        fog_depth=(240, 340),
        wet=True,
        rain=420,
        noise=0.011,
    ),
    "night_rainy": replace(
        _NIGHT,
        horizon=(0.03, 0.031, 0.042),
        cloud_cover=(0.6, 0.9),
        ambient=(0.065, 0.08, 0.115),
        fog_depth=(120, 180),
        wet=True,
        rain=520,
        noise=0.02,
    ),
    "daytime_foggy": Weather(
        zenith=(0.68, 0.7, 0.73),
        horizon=(0.6, 0.62, 0.64),
        cloud=(0.68, 0.7, 0.73),
        cloud_cover=(0.0, 0.2),
        ambient=(0.8, 0.82, 0.85),
        lamps=0.12,
        fog_depth=(28, 42),
        noise=0.006,
    ),
    "dawn_glare": Weather(
        zenith=(0.16, 0.24, 0.5),
        horizon=(1.1, 0.68, 0.4),
        cloud=(1.0, 0.55, 0.42),
        cloud_cover=(0.2, 0.5),
        ambient=(0.33, 0.29, 0.36),
        sun=(2.6, 1.4, 0.55),
        sun_elevation=(9, 15),
        sun_bearing=(-18, 14),
        glare=1.0,
        lamps=0.1,
        fog_depth=(500, 800),
        noise=0.008,
    ),
    "overcast_snow": Weather(
        zenith=(0.42, 0.46, 0.54),
        horizon=(0.66, 0.69, 0.75),
        cloud=(0.7, 0.72, 0.77),
        cloud_cover=(0.5, 0.8),
        ambient=(0.82, 0.88, 1.0),
        lamps=0.08,
        fog_depth=(140, 220),
        snow=480,
        noise=0.007,
    ),
}

DOMAINS = tuple(WEATHER)
SOURCE = "daytime_clear"
TARGETS = ("night_clear", "dusk_rainy", "night_rainy", "daytime_foggy")
DEVELOPMENT = ("dawn_glare", "overcast_snow")
