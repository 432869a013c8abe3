"""Controls that leaf through the objects: the camera's crop beside the LiDAR's points."""

from collections.abc import Callable

import ipywidgets as widgets
import numpy as np
from PIL import Image, ImageDraw

from cdfkd_lib.display import canvas
from cdfkd_lib.display.live import Live
from cdfkd_lib.display.scans.colours import scaled_colours
from cdfkd_lib.display.scans.lab import ScanLab
from cdfkd_lib.errors import InputError
from cdfkd_lib.lidar.rows import CONTROL, HEADLINE

_SIDE = 310  # pixels of a panel


def explore(lab: ScanLab) -> Live:
    objects, predicted = lab.study.pairs.objects, _predictions(lab)
    present = [(objects.classes[label], int(label)) for label in np.unique(objects.labels)]
    kind = widgets.Dropdown(options=present, description="class")
    place = widgets.IntSlider(1, 1, 1, description="object")

    def draw() -> bytes:
        own = np.flatnonzero(objects.labels == kind.value)
        place.max = len(own)
        return _picture(lab, int(own[place.value - 1]), predicted)

    return Live({"class": kind, "object": place}, draw).show(lab.out_dir / "object.jpg")


def _predictions(lab: ScanLab) -> Callable[[int], str]:
    """What those of notebook 08's runs that are finished say of an object."""
    try:
        results = lab.results([lab.row(method) for method in ("teacher", CONTROL, HEADLINE)])
    except InputError:
        return lambda _: "No predictions: there are too few scenes or classes to train on."
    finished = {
        row.method: outcome.folds
        for row, (outcome, *_) in results.outcomes.items()
        if all(stage.run.finished for stage, _ in outcome.folds)
    }

    def describe(position: int) -> str:
        verdicts, is_test = [], False
        for method, folds in finished.items():
            stage, split = max(folds, key=lambda fold: position in fold[1].test)
            sureness, label = stage.logits[position].softmax(dim=0).max(dim=0)
            verdicts.append(f"{method}: {lab.objects.classes[label]} {sureness:.0%}")
            is_test = position in split.test
        part = "A test object" if is_test else "Trained or validated on"
        return f"{part}. {'; '.join(verdicts)}." if verdicts else "Run notebook 08 for predictions."

    return describe


def _picture(lab: ScanLab, position: int, predicted: Callable[[int], str]) -> bytes:
    objects = lab.objects
    points, number = objects.points(position), int(objects.frames[position])
    centre = (points[:, :3].min(axis=0) + points[:, :3].max(axis=0)) / 2
    bearing = np.arctan2(centre[1], centre[0])
    cos, sin = np.cos(bearing), np.sin(bearing)
    along_the_beam = np.array([[sin, -cos, 0], [cos, sin, 0], [0, 0, 1]])
    right, away, up = along_the_beam @ (points[:, :3] - centre).T
    metres = int(2.1 * np.abs([right, away, up]).max()) + 1
    colours = scaled_colours(points, "intensity")

    both = Image.new("RGB", (2 * _SIDE + 8, _SIDE), "#eeeeee")
    for left, (x, y) in ((0, (right, up)), (_SIDE + 8, (right, away))):
        both.paste(_dots(x / metres, y / metres, colours), (left, 0))
    crop = Image.fromarray(objects.crop(position)).resize((_SIDE, _SIDE))
    name = objects.classes[objects.labels[position]]
    panels = [
        (f"{name} at {np.hypot(*centre[:2]):.0f} m: the camera's crop", crop),
        (f"{len(points):,} points, from the LiDAR and from above; {metres} m a side", both),
    ]
    footer = f"Frame {number} of {lab.recording.scenes[number]}. Colour is intensity."
    return canvas.sheet([panels], predicted(position), f"{footer} {lab.origin}")


def _dots(x: np.ndarray, y: np.ndarray, colours: np.ndarray) -> Image.Image:
    """The panel spans -0.5 to 0.5."""
    panel = Image.new("RGB", (_SIDE, _SIDE), "white")
    pen = ImageDraw.Draw(panel)
    for across, down, colour in zip((x + 0.5) * _SIDE, (0.5 - y) * _SIDE, colours, strict=True):
        pen.ellipse((across - 2, down - 2, across + 2, down + 2), tuple(colour.tolist()))
    return panel
