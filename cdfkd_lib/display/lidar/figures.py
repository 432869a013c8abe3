"""Notebook 08's figures. Those of single models show the first seed."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from torch import Tensor

from cdfkd_lib.display.scans.colours import box_colours
from cdfkd_lib.display.scans.figures import class_legend, draw_scan, lying
from cdfkd_lib.display.scans.lab import ScanLab
from cdfkd_lib.display.style import grouped_bars, method_colours, new_figure, number_grid, styled
from cdfkd_lib.lidar.inference import Classifier
from cdfkd_lib.lidar.metrics import alignment, confusion
from cdfkd_lib.lidar.rows import CONTROL, HEADLINE

_COMPARED = ("teacher", CONTROL, HEADLINE)
_MAX_DOTS = 2000


@styled
def curves(lab: ScanLab, *methods: str) -> Figure:
    figure = new_figure(f"losses_{methods[-1]}", f"Cross-entropy while training{_fold(lab)}", 3)
    axes = figure.subplots()
    for method, colour in zip(methods, method_colours(methods), strict=True):
        stage, _ = lab.first_fold(method)
        losses = pd.read_csv(stage.run.losses)
        smooth = losses["hard"].rolling(lab.recipe.schedule.epoch_steps, min_periods=1).mean()
        axes.plot(smooth, color=colour, label=f"{method}, training")
        if np.isfinite(losses["val"]).any():
            axes.plot(losses["val"], "--", color=colour, label=f"{method}, validation")
    axes.set(xlabel="step", ylim=(0, None))
    axes.grid()
    figure.legend(loc="outside right center")
    return figure


@styled
def confusions(lab: ScanLab) -> Figure:
    objects = lab.objects
    figure = new_figure("confusion", "Test objects, shaded by share of the true class", 3.9)
    for axes, method in zip(figure.subplots(1, 3, sharey=True), _COMPARED, strict=True):
        positions, probabilities = lab.outcome(method).predictions()
        counts = confusion(objects.labels[positions], probabilities.argmax(1), len(objects.classes))
        shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
        number_grid(axes, counts, objects.classes, objects.classes, top=1, shades=shares)
        axes.tick_params(axis="x", labelrotation=90)
        axes.set(title=method, xlabel="predicted")
    figure.axes[0].set_ylabel("true class")
    return figure


@styled
def attention(lab: ScanLab) -> Figure:
    """The distiller's decoder, averaged over heads and objects."""
    (stage, split), classes = lab.first_fold("fused"), lab.objects.classes
    weights = stage.second_outputs(split.test).numpy()
    is_right = (
        lab.objects.labels[split.test] == stage.inputs(split.test, None).argmax(dim=2).numpy().T
    )
    groups = {
        "both are right": is_right[0] & is_right[1],
        "only the teacher is": is_right[0] & ~is_right[1],
        "only the student is": ~is_right[0] & is_right[1],
    }
    figure = new_figure(
        "attention", f"The distiller's attention on the test objects, in percent{_fold(lab)}", 3.9
    )
    for axes, (name, chosen) in zip(
        figure.subplots(1, 3, sharey=True), groups.items(), strict=True
    ):
        mean = weights[chosen].sum(axis=0) / max(chosen.sum(), 1)
        number_grid(axes, 100 * mean, classes, classes, top=200 / len(classes))
        axes.tick_params(axis="x", labelrotation=90)
        axes.set(title=f"{name} ({chosen.sum():,})", xlabel="reads the teacher's token")
    figure.axes[0].set_ylabel("the student's token")
    return figure


@styled
def embeddings(lab: ScanLab) -> Figure:
    title = f"Embeddings of the test objects, on their two principal axes{_fold(lab)}"
    figure, objects = new_figure("embeddings", title, 3.2), lab.objects
    methods = ("teacher", CONTROL, "student_features", HEADLINE)
    teacher, split = lab.first_fold("teacher")
    shown = split.test[:: -(-len(split.test) // _MAX_DOTS)]
    wanted = teacher.second_outputs(shown)
    palette = np.array(box_colours(objects.classes, lab.recording.all_classes))
    for axes, method in zip(figure.subplots(1, len(methods)), methods, strict=True):
        own = lab.first_fold(method)[0].second_outputs(shown)
        axes.scatter(*_principal_axes(own), 6, palette[objects.labels[shown]], linewidths=0)
        axes.set(
            title=f"{method}\nCKA with the teacher {alignment(own, wanted):.2f}",
            xticks=[],
            yticks=[],
        )
    handles = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in palette]
    figure.legend(handles, objects.classes, loc="outside right center", fontsize=8)
    return figure


@styled
def by_range(lab: ScanLab) -> Figure:
    return _by_band(lab, "range", "range in metres", lab.study.pairs.ranges, (0, 10, 20, 30, 40))


@styled
def by_point_count(lab: ScanLab) -> Figure:
    counts = lab.study.pairs.point_counts
    return _by_band(lab, "point_count", "points in the box", counts, (0, 25, 50, 100, 250))


@styled
def predicted_scan(lab: ScanLab) -> Figure:
    """The test frame with the most objects, classified from its scan and boxes alone."""
    (stage, split), objects = lab.first_fold(HEADLINE), lab.objects
    number = int(np.bincount(objects.frames[split.test]).argmax())
    frame, kept = lab.recording.read(number), objects.boxes[objects.frames == number]
    boxes = frame.boxes.where(kept)
    classifier = Classifier.load(stage.run.folder, lab.study.device)
    names = [objects.classes[i] for i in classifier.probabilities(frame.points, boxes).argmax(1)]
    wrong = np.not_equal(names, boxes.names)
    title = f"Frame {number} from above, a test frame: {(~wrong).sum()} of {len(names)} are right"
    figure, view = new_figure("predicted_scan", title, 4.2), lying(replace(frame, boxes=boxes))
    shown = {"labels": boxes, f"{HEADLINE}; rings mark errors": replace(boxes, names=tuple(names))}
    for axes, (name, own) in zip(figure.subplots(1, 2), shown.items(), strict=True):
        draw_scan(axes, replace(frame, boxes=own), lab.recording.all_classes, "class", view)
        axes.set(title=name, xlabel="metres")
    axes.scatter(*(boxes.centres[wrong] @ view)[:, :2].T, 300, "none", edgecolors="black")
    class_legend(figure, [*names, *boxes.names], lab.recording.all_classes)
    return figure


def _by_band(
    lab: ScanLab, name: str, unit: str, values: np.ndarray, starts: tuple[int, ...]
) -> Figure:
    positions, _ = lab.outcome(CONTROL).predictions()
    bands = {}
    for low, high in pairwise((*starts, np.inf)):
        chosen = (values >= low) & (values < high)
        if count := chosen[positions].sum():
            span = f"{low} or more" if high == np.inf else f"{low} to under {high}"
            bands[f"{span}\n({count:,} objects)"] = chosen
    results = lab.results([lab.row(method) for method in _COMPARED])
    bars = {
        row.method: [results.among(row, own) for own in bands.values()] for row in results.outcomes
    }
    figure = new_figure(f"by_{name}", f"Macro-F1 over the classes present, by {unit}", 3.2)
    grouped_bars(figure, list(bands), bars).set(ylabel="macro-F1", ylim=(0, 100))
    return figure


def _principal_axes(embeddings: Tensor) -> np.ndarray:
    """(2, N)."""
    centred = (embeddings - embeddings.mean(dim=0)).numpy()
    directions, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    return np.pad(directions * lengths, ((0, 0), (0, 1)))[:, :2].T


def _fold(lab: ScanLab) -> str:
    return " (first fold)" * (lab.recipe.splitting.folds > 1)
