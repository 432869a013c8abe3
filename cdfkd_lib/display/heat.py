"""Notebook 05: heatmaps of runs side by side, and how much of their heat lies on objects."""

from dataclasses import dataclass
from typing import Any

import ipywidgets as widgets
import matplotlib
import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure

from cdfkd_lib.data.records import Dataset
from cdfkd_lib.detection.focus import focus
from cdfkd_lib.detection.heatmaps import CAMS, LAYERS, MIN_SCORE, Explainer
from cdfkd_lib.detection.metrics import interval
from cdfkd_lib.detection.model import Found
from cdfkd_lib.detection.views import View, as_array, fitted, whole_view
from cdfkd_lib.display import canvas, pictures
from cdfkd_lib.display.gallery import Gallery
from cdfkd_lib.display.lab import Lab
from cdfkd_lib.display.live import Live
from cdfkd_lib.display.marks import Mark, plain_marks
from cdfkd_lib.display.parameters import Parameters
from cdfkd_lib.display.style import grid, styled
from cdfkd_lib.display.tables import Table, verdict, with_interval
from cdfkd_lib.errors import require_choice
from cdfkd_lib.runs.settings import Count

_COLOURS = matplotlib.colormaps["inferno"](np.arange(256), bytes=True)[:, :3]
_LISTED_DETECTIONS = 10  # of each run


@dataclass(frozen=True)
class HeatParameters(Parameters):
    layer: str = "c4"
    cam: str = "layercam"
    explained_class: str | None = None
    images: Count = 60

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("layer", self.layer, LAYERS)
        require_choice("cam", self.cam, CAMS)

    def check(self, data: Dataset) -> None:
        self.explained_label(data)

    def explained_label(self, data: Dataset) -> int:
        """By default, the commonest class."""
        if self.explained_class is None:
            return int(np.bincount(data.train.labels).argmax())
        require_choice("explained_class", self.explained_class, data.classes)
        return data.classes.index(self.explained_class)


def overlay(pixels: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Black through red to yellow, over the image in grey."""
    grey = pixels.mean(axis=2, keepdims=True, dtype=np.float32)
    return (0.4 * grey + 0.6 * _COLOURS[(heat * 255).astype(np.uint8)]).astype(np.uint8)


@styled
def across_domains(lab: Lab[HeatParameters]) -> Figure:
    """The paper's Fig. V, with the first seed: a line a domain, a column a run."""
    given, data = lab.parameters, lab.study.data
    label = given.explained_label(data)
    images = [split.images[pictures.typical(split, label)] for split in data.test_splits]
    title = (
        f"Fig. V. {CAMS[given.cam][1]} at {given.layer.upper()}, of each run's "
        f"{data.classes[label]} detections"
    )
    shape = images[0].height, images[0].width
    figure, panels = grid("heatmaps", title, len(images), 1 + len(lab.runs), shape)
    for (first, *others), split, image in zip(panels, data.test_splits, images, strict=True):
        pixels, boxes, labels = whole_view(image, min(image.height, image.width))
        marks = plain_marks(boxes[labels == label].numpy())
        pictures.draw(first, as_array(pixels), split.domain, marks)
        for axes, (name, (trained, *_)) in zip(others, lab.runs.items(), strict=True):
            pixels, _, _ = whole_view(image, trained.detector.architecture.short_side)
            explainer = Explainer(trained.detector, pixels)
            chosen = explainer.found.where(explainer.found.labels == label)
            heat = explainer.heat(chosen, given.layer, given.cam)
            pictures.draw(
                axes, overlay(as_array(pixels), heat), f"{name}: {len(chosen.labels)} detected"
            )
    return figure


def focus_table(lab: Lab[HeatParameters], cam: str) -> tuple[Table, list[str]]:
    """The table, and what it says. Later runs are compared with the first."""
    given, lines, findings = lab.parameters, [], []
    settings: dict[str, Any] = {"layer": given.layer, "cam": cam}
    control = next(iter(lab.runs))
    for split in lab.study.data.test_splits:
        sample, lifts = split.sample(given.images), {}
        for name, seeds in lab.runs.items():
            for trained in seeds:
                shares = focus(trained, sample, given.layer, cam)
                shares["heat_over_area"] = shares["heat_in_boxes"] / shares["area_in_boxes"]
                for metric in sorted(shares):
                    lab.measured.add(
                        trained, name, split.domain, metric, shares[metric], **settings
                    )
            heat, area, lifts[name], lit = (
                lab.measured.samples(name, split.domain, metric, **settings)
                for metric in (
                    "heat_in_boxes",
                    "area_in_boxes",
                    "heat_over_area",
                    "images_with_heat",
                )
            )
            figures = [with_interval(interval(samples)) for samples in (heat, area)]
            figures.append(with_interval(interval(lifts[name]), digits=2))
            lines.append([split.domain, name, f"{lit[0]:.0f}% of {len(sample.images)}", *figures])
            if name != control:
                gain = interval(lifts[name] - lifts[control])
                how = verdict(gain, "more", "less", "not clearly more or less")
                findings.append(
                    f"On {split.domain}, the heat of {name} is {how} concentrated on objects than "
                    f"that of {control}: {with_interval(gain, True, digits=2)} in heat over area."
                )
        if avoiding := [name for name, own in lifts.items() if interval(own)[2] < 1]:
            findings.append(
                f"On {split.domain}, the heat of {' and '.join(avoiding)} avoids the objects: "
                "its ratio is under 1."
            )
    columns = [
        "domain",
        "run",
        "images with heat",
        "heat in boxes",
        "area in boxes",
        "heat over area",
    ]
    note = (
        f"Gradients are of all detections that score at least {MIN_SCORE}. "
        * (cam != "eigencam")
        + "Shares are in percent, as means over the images with heat, with 95% bootstrap "
        "intervals. Evenly spread heat has a ratio of 1."
    )
    title = f"Heat on objects: {CAMS[cam][1]} at {given.layer.upper()}"
    return Table(f"focus_{cam}", title, pd.DataFrame(lines, columns=columns), note), findings


def explore(lab: Lab[HeatParameters]) -> Live:
    return _Controls(lab).live.show(lab.out_dir / "heatmap_controls.jpg")


class _Controls:
    def __init__(self, lab: Lab[HeatParameters]) -> None:
        self._models = {name: seeds[0].detector for name, seeds in lab.runs.items()}
        self._classes = lab.study.data.classes
        self._gallery = Gallery(lab, max(m.architecture.short_side for m in self._models.values()))
        self._view: View | None = None
        cams = [(label, name) for name, (_, label) in CAMS.items()]
        self.live = Live(
            {
                "image": self._gallery.choice,
                "detection": widgets.Dropdown(description="detection"),
                "upload": self._gallery.upload,
                "layer": widgets.Dropdown(
                    options=LAYERS, value=lab.parameters.layer, description="layer"
                ),
                "cam": widgets.Dropdown(
                    options=cams, value=lab.parameters.cam, description="method"
                ),
            },
            self._draw,
        )

    def _draw(self) -> bytes:
        if (view := self._gallery.view()) is not self._view:
            self._open(view)
        target, layer, cam = (self.live.controls[n].value for n in ("detection", "layer", "cam"))
        panels = []
        for name, explainer in self._explainers.items():
            pixels, chosen = as_array(self._pixels[name]), self._targets[target][name]
            marks = [Mark(box) for box in chosen.boxes.cpu().numpy() if cam != "eigencam"]
            heat = explainer.heat(chosen, layer, cam)
            what = "" if cam == "eigencam" or len(chosen.labels) else ": nothing to explain"
            zoom = canvas.zoom_for(as_array(view[0])) * view[0].shape[2] / pixels.shape[1]
            panels.append((f"{name}{what}", canvas.marked(overlay(pixels, heat), marks, zoom)))
        what = "" if cam == "eigencam" else f" of {target}"
        return canvas.sheet(
            [panels], f"{CAMS[cam][1]} at {layer.upper()}{what}. {self._gallery.label}"
        )

    def _open(self, view: View) -> None:
        """Detect on a new image, and list what can be explained in it."""
        self._pixels = {
            n: fitted(view, m.architecture.short_side)[0] for n, m in self._models.items()
        }
        self._explainers = {n: Explainer(m, self._pixels[n]) for n, m in self._models.items()}
        found = {name: explainer.found for name, explainer in self._explainers.items()}
        self._targets: dict[str, dict[str, Found]] = {}
        # Every run is asked about the same region and class, also one that did not detect it.
        for owner in reversed(found):
            for i, label in enumerate(found[owner].labels[:_LISTED_DETECTIONS].tolist()):
                text = f"{self._classes[label]} {found[owner].scores[i]:.2f} ({owner}, no. {i + 1})"
                one, width = found[owner].where([i]), self._pixels[owner].shape[2]
                self._targets[text] = {
                    name: one.scaled(pixels.shape[2] / width)
                    for name, pixels in self._pixels.items()
                }
        for label in torch.cat([own.labels for own in found.values()]).unique().tolist():
            self._targets[f"every {self._classes[label]}"] = {
                name: own.where(own.labels == label) for name, own in found.items()
            }
        self._targets["all detections"] = found
        self.live.controls["detection"].options = list(self._targets)
        self.live.controls["detection"].index = 0
        self._view = view
