"""Notebook 01: sliders for the student's view, and what two detectors make of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import numpy as np
import torch

from cdfkd_lib.corruptions import CORRUPTIONS, HELD_OUT_CORRUPTIONS, Corruption
from cdfkd_lib.detection.losses import global_loss
from cdfkd_lib.detection.model import Detector, Features
from cdfkd_lib.detection.study import keyed_settings
from cdfkd_lib.detection.views import View, as_array, as_batch, student_view
from cdfkd_lib.display import canvas
from cdfkd_lib.display.gallery import Gallery
from cdfkd_lib.display.lab import Lab
from cdfkd_lib.display.live import Live
from cdfkd_lib.display.marks import judged_marks, named_marks, plain_marks
from cdfkd_lib.display.parameters import Parameters
from cdfkd_lib.errors import InputError
from cdfkd_lib.runs.store import CodeChangedError

_METHODS = ("baseline", "cdfkd")  # the first is the teacher
_LEGEND = "Blue: found. Red, dashed: missed. Yellow: false."


@dataclass(frozen=True)
class SliderParameters(Parameters):
    photo: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.photo is not None and not Path(self.photo).expanduser().is_file():
            raise InputError(
                f"`photo` is {self.photo!r}, which is no file. Give none, or an image."
            )


def explore(
    lab: Lab[SliderParameters], own: Sequence[Corruption] = (), detect: bool = False
) -> Live:
    """Show the controls. `own` corruptions come first in their list."""
    name = "sliders" + "_own" * bool(own) + "_detections" * detect
    return _Sliders(lab, own, detect).live.show(lab.out_dir / f"{name}.jpg")


class _Sliders:
    def __init__(self, lab: Lab[SliderParameters], own: Sequence[Corruption], detect: bool) -> None:
        self._lab, self._gallery = lab, Gallery(lab, lab.preset.architecture.short_side)
        self._detectors: dict[str, Detector] = {}
        self._taught: tuple[View, Features] | None = None
        if lab.parameters.photo:
            self._gallery.add(Path(lab.parameters.photo).expanduser())

        choices: list[Any] = [
            *own,
            *filter(callable, lab.preset.method.corruptions),
            *CORRUPTIONS,
            "",  # no corruption; None would leave the list blank
        ]
        options = [(_label(choice), choice) for choice in dict.fromkeys(choices)]
        self.live = Live(
            {
                "image": self._gallery.choice,
                "corruption": widgets.Dropdown(
                    options=options, value=own[0] if own else "snow", description="corruption"
                ),
                "upload": self._gallery.upload,
                "severity": widgets.IntSlider(3, 1, 5, description="severity"),
                "downscale": widgets.FloatSlider(
                    0.8, min=0.3, max=1, step=0.05, description="downscale"
                ),
                "seed": widgets.IntSlider(0, 0, 99, description="seed"),
                "detect": widgets.Checkbox(detect, description="run the detectors"),
            },
            self._draw,
        )

    def _draw(self) -> bytes:
        clean = self._gallery.view()
        scale, corruption, severity, seed, detect = (
            self.live.controls[name].value
            for name in ("downscale", "corruption", "severity", "seed", "detect")
        )
        seen = student_view(clean, scale, corruption, severity, seed)
        zoom = canvas.zoom_for(as_array(clean[0]))
        what = f"{_label(corruption)}, severity {severity}" if corruption else "no corruption"
        panels = []
        for who, how, (pixels, boxes, _) in (("teacher", "clean", clean), ("student", what, seen)):
            title = f"{who}'s view: {pixels.shape[2]}x{pixels.shape[1]}, {how}"
            panels.append(
                (title, canvas.marked(as_array(pixels), plain_marks(boxes.numpy()), zoom))
            )
        if not (detect and self._load_detectors()):
            return canvas.sheet([panels], self._gallery.label)
        detected = [self._detections(method, clean, seen, zoom) for method in _METHODS]
        legend = _LEGEND * self._gallery.is_labelled
        return canvas.sheet([panels, detected], f"{self._gallery.label}. {legend}")

    def _load_detectors(self) -> bool:
        """From finished runs. A switch must never start a training."""
        if self._detectors:
            return True
        lab, experiments = self._lab, [self._lab.experiment(method) for method in _METHODS]
        why_not = (
            "There are no finished runs of baseline and cdfkd with these parameters yet. "
            "Run notebook 03 or 04, then switch the detectors on."
        )
        # The settings first: locating a run needs all of its data, which may not be rendered.
        stored = [run.record()["key"]["settings"] for run in lab.store.runs()]
        try:
            if all(
                keyed_settings(e) in stored and lab.study.locate(e).finished for e in experiments
            ):
                detectors = (lab.study.trained(experiment).detector for experiment in experiments)
                self._detectors = dict(zip(_METHODS, detectors, strict=True))
                return True
        except CodeChangedError as error:
            why_not = str(error)
        self.live.controls["detect"].value = False
        self.live.say(why_not)
        return False

    @torch.no_grad()
    def _detections(self, method: str, clean: View, seen: View, zoom: float) -> canvas.Panel:
        model, device = self._detectors[method], self._lab.device
        if self._taught is None or self._taught[0] is not clean:
            (wanted,) = self._detectors[_METHODS[0]].features(as_batch([clean]).to(device))
            self._taught = clean, wanted
        batch = as_batch([seen]).to(device)
        stages = model.stages(batch)
        (own,), (found,) = model.features(batch, stages=stages), model.detect(batch, stages)
        cosine = 1 - global_loss(self._taught[1], own).item()

        boxes, scores, labels = (np.asarray(part.cpu()) for part in found[:3])
        if self._gallery.is_labelled:
            marks, counts = judged_marks(self._gallery.truth(seen), boxes, scores, labels)
        else:
            marks = named_marks(boxes, scores, labels, self._lab.study.data.classes)
            counts = f"{len(marks)} detected"
        title = f"{method}: {counts}; cosine to the teacher {cosine:.2f}"
        return title, canvas.marked(as_array(seen[0]), marks, zoom)


def _label(corruption: str | Corruption) -> str:
    if callable(corruption):
        return f"{getattr(corruption, '__name__', 'function')} (yours)"
    return (
        f"{corruption} (held out)" if corruption in HELD_OUT_CORRUPTIONS else corruption or "none"
    )
