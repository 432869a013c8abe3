"""Open3D geometry that turns in the browser, through plotly: no window, no port and no kernel."""

import base64
import html
import json
from typing import Any

import numpy as np
import plotly.graph_objects as go
from IPython.display import display
from matplotlib.colors import to_hex
from PIL import Image

from cdfkd_lib.data.scans.records import EDGES
from cdfkd_lib.display.scans import geometry
from cdfkd_lib.display.scans.colours import COLOURINGS
from cdfkd_lib.display.scans.figures import at_a_slant, in_view
from cdfkd_lib.display.scans.lab import ScanLab
from cdfkd_lib.display.style import render
from cdfkd_lib.runs.files import write_atomically
from cdfkd_lib.runs.progress import say

_MAX_POINTS = 40_000  # more turn slowly, and swell the notebook's file
# plotly's own bar of buttons would offer to upload the scan.
_CONFIG = {"displaylogo": False, "modeBarButtons": [["toImage", "pan3d", "tableRotation"]]}


def show(lab: ScanLab) -> None:
    """A still picture, which in JupyterLab becomes the 3D view when the pointer enters it."""
    still = render(at_a_slant(lab), lab.origin, "png")
    write_atomically(lab.out_dir / "scan.png", still)
    bundle = {
        "application/vnd.plotly.v1+json": json.loads(view(lab).to_json()) | {"config": _CONFIG},
        "image/png": base64.b64encode(still).decode(),
    }
    display(bundle, raw=True)


def export(lab: ScanLab) -> None:
    """Every point and box, as PLY files in `out_dir`."""
    frame, classes = lab.frame, lab.recording.all_classes
    parts = {
        "points": geometry.point_cloud(frame, lab.parameters.colour, classes),
        "boxes": geometry.box_lines(frame, classes),
    }
    for name, part in parts.items():
        path = lab.out_dir / f"{name}.ply"
        if part.is_empty():
            path.unlink(missing_ok=True)  # another frame's
            say(f"Frame {lab.number} has no {name}.")
        else:
            geometry.write_ply(path, part)
            say(f"Wrote {name}.ply.")


def view(lab: ScanLab) -> go.Figure:
    frame, classes = lab.frame, lab.recording.all_classes
    drawn = np.random.default_rng(lab.parameters.seeds[0]).permutation(in_view(frame))[:_MAX_POINTS]
    clouds = {name: geometry.point_cloud(frame, name, classes) for name in COLOURINGS}
    markers = {name: _marker(np.asarray(own.colors)[drawn]) for name, own in clouds.items()}
    chosen = lab.parameters.colour
    points = _trace(np.asarray(clouds[chosen].points)[drawn], mode="markers", hoverinfo="x+y+z")
    points.update(marker=markers[chosen], showlegend=False)

    buttons = [
        {"label": name, "method": "restyle", "args": [_restyled(own), [0]]}
        for name, own in markers.items()
    ]
    menu = {"type": "buttons", "direction": "right", "x": 0, "xanchor": "left", "y": 1}
    title = f"Frame {lab.number}: {len(drawn):,} of {len(frame.points):,} points. {lab.origin}"
    figure = go.Figure([points, *_box_traces(geometry.box_lines(frame, classes), lab)])
    return figure.update_layout(
        template="none",
        height=620,
        margin={"l": 0, "r": 0, "t": 40, "b": 0},
        title={"text": html.escape(title, quote=False), "font": {"size": 14}},
        updatemenus=[menu | {"buttons": buttons, "active": COLOURINGS.index(chosen)}],
        scene={"aspectmode": "data", "zaxis": {"visible": False}},
        scene_camera={"eye": {"x": -1.6, "y": -1.6, "z": 1.4}, "center": {"z": -0.4}},
    )


def _restyled(marker: dict[str, Any]) -> dict[str, Any]:
    return {f"marker.{name}": [value] for name, value in marker.items()}


def _box_traces(lines: Any, lab: ScanLab) -> list[go.Scatter3d]:
    """One for each class, so that the legend switches it on and off."""
    names = np.repeat(lab.frame.boxes.names, len(EDGES))
    ends, colours = np.asarray(lines.points)[np.asarray(lines.lines)], np.asarray(lines.colors)
    strokes = np.pad(ends, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)  # NaN lifts the pen
    return [
        _trace(
            strokes[names == name].reshape(-1, 3),
            mode="lines",
            name=html.escape(name, quote=False),
            hoverinfo="name",
            line={"color": to_hex(colours[names == name][0]), "width": 3},
        )
        for name in np.unique(names)
    ]


def _trace(points: np.ndarray, **style: Any) -> go.Scatter3d:
    x, y, z = points.astype(np.float32).T
    return go.Scatter3d(x=x, y=y, z=z, **style)


def _marker(colours: np.ndarray) -> dict[str, Any]:
    """One byte a point, into a palette. As text, the colours would take megabytes."""
    image = Image.fromarray((colours[None] * 255).round().astype(np.uint8)).quantize()
    palette = np.resize(image.getpalette() or [0], (256, 3)) / 255
    return {
        "size": 0.9,
        "symbol": "square",  # two triangles, where a circle takes dozens
        "color": {"dtype": "u1", "bdata": base64.b64encode(image.tobytes()).decode()},
        "colorscale": [[level / 255, to_hex(colour)] for level, colour in enumerate(palette)],
        "cmin": 0,
        "cmax": 255,
    }
