"""Figures that show images: examples, corruptions, the two views, and the detectors' mistakes."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from cdfkd_lib.corruptions import SEVERITIES, TRAINING_CORRUPTIONS, Corruption, corrupt
from cdfkd_lib.data.images import read_pixels
from cdfkd_lib.data.records import Dataset, Split
from cdfkd_lib.detection.metrics import SHOWN_SCORE, Detections
from cdfkd_lib.detection.model import Batch
from cdfkd_lib.detection.results import Results
from cdfkd_lib.detection.views import as_array
from cdfkd_lib.display.marks import Mark, judged_marks, plain_marks
from cdfkd_lib.display.style import BOX_COLOURS, DASHED, grid, styled


@styled
def examples(data: Dataset) -> Figure:
    splits = data.test_splits
    images = [split.images[typical(split)] for split in splits]
    columns = 2 if len(splits) in (1, 2, 4) else 3
    title, shape = "An image of each domain, with its labels", (images[0].height, images[0].width)
    figure, panels = grid("examples", title, -(-len(splits) // columns), columns, shape)
    for axes, split, image in zip(panels.flat, splits, images, strict=False):
        draw(
            axes, read_pixels(image.path), split.domain, plain_marks(image.boxes[~image.difficult])
        )
    return figure


@styled
def corruption_grid(data: Dataset, severity: int = 3) -> Figure:
    """The paper's Fig. III."""
    pixels = read_pixels(data.test.images[typical(data.test)].path)
    title = f"The 15 training corruptions at severity {severity} (after the paper's Fig. III)"
    figure, panels = grid("corruptions", title, 4, 4, pixels.shape[:2])
    draw(panels[0, 0], pixels, "clean")
    for axes, name in zip(panels.flat[1:], TRAINING_CORRUPTIONS, strict=True):
        draw(axes, corrupt(pixels, name, severity, seed=0), name)
    return figure


@styled
def severity_strip(data: Dataset, *corruptions: str | Corruption) -> Figure:
    """The middle of an image, a line a corruption."""
    pixels = read_pixels(data.test.images[typical(data.test)].path)
    height, width, _ = pixels.shape
    middle = slice(max((width - height) // 2, 0), (width + height) // 2)
    names = [getattr(corruption, "__name__", str(corruption)) for corruption in corruptions]
    file_name, shape = "_".join(["severities", *names]), pixels[:, middle].shape[:2]
    figure, panels = grid(file_name, "The five severities", len(names), len(SEVERITIES), shape)
    for line, corruption, name in zip(panels, corruptions, names, strict=True):
        for axes, severity in zip(line, SEVERITIES, strict=True):
            draw(
                axes, corrupt(pixels, corruption, severity, seed=0)[:, middle], f"{name} {severity}"
            )
    return figure


@styled
def view_pairs(clean: Batch, seen: Batch) -> Figure:
    """Both rows have one scale, so the student's images are as much smaller as they really are."""
    count, title = min(len(clean.images), 4), "One batch: the teacher above, the student below"
    figure, panels = grid("views", title, 2, count, clean.sizes[0])
    for line, who, batch in zip(panels, ("teacher", "student"), (clean, seen), strict=True):
        for axes, image, boxes, (height, width) in zip(
            line, batch.images, batch.boxes, clean.sizes, strict=False
        ):
            title = f"{who}, {image.shape[2]}x{image.shape[1]}"
            draw(axes, as_array(image), title, plain_marks(boxes.numpy()))
            axes.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5))
    return figure


def mistakes(results: Results, methods: Sequence[str] | None = None) -> Figure:
    """The paper's Fig. IV, with the first seed: a line a target, a column a method."""
    data = results.study.data
    telling = ("baseline", "baseline_longer", "cdfkd", "cdfkd_plus")
    preferred = [method for method in telling if method in results.methods]
    methods = methods or preferred or results.methods[:3]
    cases = [
        (
            f"{method}, {split.domain}",
            split,
            typical(split),
            results.trained(method).detections(split),
        )
        for split in data.targets or data.test_splits
        for method in methods
    ]
    title = f"Detections that score at least {SHOWN_SCORE}, judged at IoU 0.5"
    return judged_grid("mistakes", title, cases, len(methods))


@styled
def judged_grid(
    name: str, title: str, cases: Sequence[tuple[str, Split, int, Detections]], columns: int
) -> Figure:
    """A case is a caption, a split, an image's position in it, and the split's detections."""
    first, columns = cases[0][1].images[cases[0][2]], max(columns, 2)
    figure, panels = grid(
        name, title, -(-len(cases) // columns), columns, (first.height, first.width), 2
    )
    for axes, (caption, split, position, found) in zip(panels.flat, cases, strict=False):
        (own,) = islice(found.by_image(len(split.images)), position, position + 1)
        marks, counts = judged_marks(split.images[position], *own)
        draw(axes, read_pixels(split.images[position].path), f"{caption}\n{counts}", marks)
    handles = [Line2D([], [], label=kind, **_line_style(kind)) for kind in BOX_COLOURS]
    figure.legend(handles=handles, loc="outside lower right", ncols=3, fontsize=8)
    return figure


def typical(split: Split, label: int | None = None) -> int:
    """An image busier than three in four, in all classes or one. No method has a say."""
    counts = [len(i.labels) if label is None else (i.labels == label).sum() for i in split.images]
    return int(np.argsort(counts, kind="stable")[len(counts) * 3 // 4])


def draw(axes: Any, pixels: Any, caption: str, marks: Sequence[Mark] = ()) -> None:
    axes.imshow(pixels)
    axes.set_title(caption, fontsize=9, pad=3)
    for mark in marks:
        left, top, right, bottom = mark.box - 0.5  # imshow puts a pixel's centre on whole numbers
        style = _line_style(mark.kind)
        axes.add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, **style))


def _line_style(kind: str) -> dict[str, Any]:
    dashes = (0, (3, 1)) if kind == DASHED else "-"
    return {"color": BOX_COLOURS[kind], "linewidth": 1.1, "linestyle": dashes}
