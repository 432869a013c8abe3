"""A colour for each point of a scan, as (P, 3) uint8."""

from collections.abc import Sequence
from itertools import cycle
from typing import Literal, get_args

import matplotlib
import numpy as np
from matplotlib.colors import to_rgb

from cdfkd_lib.data.scans.records import Frame
from cdfkd_lib.errors import require_choice

Colouring = Literal["height", "intensity", "camera", "class"]
COLOURINGS: tuple[Colouring, ...] = get_args(Colouring)
# colouring -> the column of the points, the values at the ends of the colour map, and a label
SCALES = {
    "height": (2, (-2.2, 1.8), "height over the LiDAR (m)"),
    "intensity": (3, (0.0, 0.8), "intensity"),
}
COLOUR_MAP = "viridis"
OTHER = "#777777"  # of boxes of a class that the study never uses
_UNSEEN = 205
_OKABE_ITO_AND_TOL = "0072b2 e69f00 d55e00 009e73 cc79a7 56b4e9 882255 999933 332288 000000"


def box_colours(names: Sequence[str], classes: Sequence[str]) -> list[str]:
    colours = dict(zip(classes, cycle(f"#{code}" for code in _OKABE_ITO_AND_TOL.split())))
    return [colours.get(name, OTHER) for name in names]


def scaled_colours(points: np.ndarray, colouring: str) -> np.ndarray:
    column, ends, _ = SCALES[colouring]
    shares = np.interp(points[:, column], ends, (0, 1))
    return matplotlib.colormaps[COLOUR_MAP](shares, bytes=True)[:, :3]


def point_colours(frame: Frame, colouring: Colouring, classes: Sequence[str]) -> np.ndarray:
    """Points that no camera sees, or that lie in no box, are light grey."""
    require_choice("colour", colouring, COLOURINGS)
    if colouring in SCALES:
        return scaled_colours(frame.points, colouring)
    colours = np.full((len(frame.points), 3), _UNSEEN, np.uint8)
    if colouring == "class":
        own = box_colours(frame.boxes.names, classes)
        for members, colour in zip(frame.boxes.members(frame.points), own, strict=True):
            colours[members] = np.round(np.multiply(to_rgb(colour), 255))
        return colours
    for camera in frame.cameras:
        positions, _ = camera.project(frame.points)
        seen = camera.sees(positions)
        columns, rows = positions[seen].astype(int).T
        colours[seen] = camera.pixels()[rows, columns]
    return colours
