"""Still pictures of a scan: from above, at a slant, and over the cameras' images."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cdfkd_lib.data.scans.records import EDGES, Frame
from cdfkd_lib.display.scans.colours import (
    COLOUR_MAP,
    COLOURINGS,
    SCALES,
    Colouring,
    box_colours,
    point_colours,
)
from cdfkd_lib.display.scans.lab import ScanLab
from cdfkd_lib.display.style import PAGE_WIDTH, grid, new_figure, styled

_MARGINS = (6, 6, 3)  # metres around the boxes
_MARGINS_WITHOUT_BOXES = (40, 40, 4)
_MAX_DEPTH = 60  # metres, at the end of the colour map
_SLANT = np.radians(35)


def in_view(frame: Frame) -> np.ndarray:
    """The positions of the points near the LiDAR and the boxes. Far ones would shrink the rest."""
    low, high = _window(frame)
    places = frame.points[:, :3]
    return np.flatnonzero(((places >= low) & (places <= high)).all(axis=1))


@styled
def from_above(lab: ScanLab) -> Figure:
    """The bird's-eye view in each colouring."""
    view = lying(lab.frame)
    width, height = np.abs(np.ptp(_window(lab.frame), axis=0) @ view[:, :2])
    title = f"Frame {lab.number} from above"
    figure = new_figure("from_above", title, 2.4 + 0.76 * PAGE_WIDTH * height / width)
    for axes, colouring in zip(figure.subplots(2, 2).flat, COLOURINGS, strict=True):
        draw_scan(axes, lab.frame, lab.recording.all_classes, colouring, view)
        across, up = ("x", "y") if view[0, 0] else ("y", "-x")
        axes.set(title=f"by {colouring}", xlabel=f"{across} (m)", ylabel=f"{up} (m)")
    class_legend(figure, lab.frame.boxes.names, lab.recording.all_classes)
    return figure


@styled
def at_a_slant(lab: ScanLab) -> Figure:
    """What a reader without JupyterLab gets in place of the 3D view."""
    cos, sin = np.cos(_SLANT), np.sin(_SLANT)
    view = lying(lab.frame) @ np.array([[1, 0, 0], [0, sin, -cos], [0, cos, sin]])
    colouring = lab.parameters.colour
    figure = new_figure("scan", f"Frame {lab.number} by {colouring}", 5.5)
    axes = figure.subplots()
    draw_scan(axes, lab.frame, lab.recording.all_classes, colouring, view)
    axes.set_axis_off()
    class_legend(figure, lab.frame.boxes.names, lab.recording.all_classes)
    return figure


@styled
def over_the_cameras(lab: ScanLab) -> Figure:
    frame = lab.frame
    columns = min(len(frame.cameras), 2)
    title = f"Frame {lab.number}: points and boxes over the camera's image"
    lines = -(-len(frame.cameras) // columns)
    figure, panels = grid("over_the_cameras", title, lines, columns, frame.cameras[0].size[::-1])
    figure.set_figheight(0.86 * figure.get_figheight() + 0.9)
    scale = ScalarMappable(Normalize(0, _MAX_DEPTH), "plasma_r")
    for axes, camera in zip(panels.flat, frame.cameras, strict=False):
        width, height = camera.size
        positions, depths = camera.project(frame.points)
        seen = np.flatnonzero(camera.sees(positions))
        seen = seen[np.argsort(-depths[seen])]
        axes.imshow(camera.pixels(), extent=(0, width, height, 0))
        colours = scale.to_rgba(depths[seen], alpha=0.7)
        axes.scatter(*positions[seen].T, 2 / columns, colours, linewidths=0, rasterized=True)
        _draw_edges(
            axes, frame, lab.recording.all_classes, camera.edges(frame.boxes), 1.5 / columns
        )
        axes.set(title=camera.name, xlim=(0, width), ylim=(height, 0))
    figure.colorbar(scale, ax=panels, label="depth (m)", location="bottom", shrink=0.4, aspect=40)
    class_legend(figure, lab.frame.boxes.names, lab.recording.all_classes)
    return figure


def _window(frame: Frame) -> np.ndarray:
    """(2, 3): the lowest and the highest corner."""
    margins = _MARGINS if frame.boxes.names else _MARGINS_WITHOUT_BOXES
    places = np.vstack([frame.boxes.corners.reshape(-1, 3), np.zeros(3)])
    return np.array([places.min(axis=0) - margins, places.max(axis=0) + margins])


def lying(frame: Frame) -> np.ndarray:
    """A turn about z that lays the window's longer side across the page."""
    width, height, _ = np.ptp(_window(frame), axis=0)
    return np.eye(3) if width >= height else np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])


def draw_scan(
    axes: Any, frame: Frame, classes: Sequence[str], colouring: Colouring, view: np.ndarray
) -> None:
    """The columns of `view` point right, up, and out of the page."""
    inside = in_view(frame)
    places = frame.points[inside, :3] @ view
    order = np.argsort(places[:, 2])
    colours = point_colours(frame, colouring, classes)[inside][order] / 255
    axes.scatter(*places[order, :2].T, 1.2, colours, linewidths=0, rasterized=True)
    axes.plot(0, 0, "k+")
    _draw_edges(axes, frame, classes, (frame.boxes.corners @ view)[:, EDGES, :2])
    axes.update_datalim(_window(frame)[:, :2] @ view[:2, :2])
    axes.margins(0)
    axes.set_aspect("equal")
    if colouring in SCALES:
        _, ends, label = SCALES[colouring]
        scale = ScalarMappable(Normalize(*ends), COLOUR_MAP)
        axes.figure.colorbar(scale, ax=axes, label=label, location="bottom", shrink=0.5, aspect=35)


def _draw_edges(
    axes: Any, frame: Frame, classes: Sequence[str], edges: np.ndarray, width: float = 0.8
) -> None:
    colours = np.repeat(box_colours(frame.boxes.names, classes), len(EDGES))
    axes.add_collection(
        LineCollection(list(edges.reshape(-1, 2, 2)), colors=list(colours), linewidths=width)
    )


def class_legend(figure: Figure, shown: Sequence[str], classes: Sequence[str]) -> None:
    names = sorted(set(shown))
    colours = box_colours(names, classes)
    if names:
        handles = [Line2D([], [], color=colour) for colour in colours]
        figure.legend(handles, names, loc="outside right center", fontsize=8)
