"""Figures that show images: examples, the two views, and the detectors' mistakes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from cdfkd_lib.data.images import read_pixels
from cdfkd_lib.data.records import Dataset, LabelledImage, Split
from cdfkd_lib.detection.metrics import outcomes
from cdfkd_lib.detection.model import Batch
from cdfkd_lib.detection.results import Results
from cdfkd_lib.display.style import PAGE_WIDTH, new_figure, styled

# Misses are dashed too, so that colour alone tells nothing.
_BOX_STYLES: dict[str, dict[str, Any]] = {
    "found": {"color": "#56b4e9", "linewidth": 0.9},
    "missed": {"color": "#ff2a1a", "linewidth": 1.2, "linestyle": (0, (3, 1))},
    "false alarm": {"color": "#ffe000", "linewidth": 1.2},
}
_SHOWN_SCORE = 0.5


@styled
def examples(data: Dataset) -> Figure:
    splits = data.test_splits
    images = [split.images[_typical(split)] for split in splits]
    columns = 2 if len(splits) in (1, 2, 4) else 3
    lines = -(-len(splits) // columns)
    figure, panels = _grid(
        "examples", "An image of each domain, with its labels", lines, columns, _shape(images[0])
    )
    for axes, split, image in zip(panels.flat, splits, images, strict=False):
        axes.imshow(read_pixels(image.path))
        axes.set_title(split.domain)
        _draw_boxes(axes, image.boxes[~image.difficult], "found")
    return figure


@styled
def view_pairs(clean: Batch, seen: Batch) -> Figure:
    """Both rows have one scale, so the student's images are as much smaller as they really are."""
    count = min(len(clean.images), 4)
    figure, panels = _grid(
        "views", "One batch: the teacher above, the student below", 2, count, clean.sizes[0]
    )
    for line, who, batch in zip(panels, ("teacher", "student"), (clean, seen), strict=True):
        for axes, image, boxes, (height, width) in zip(
            line, batch.images, batch.boxes, clean.sizes, strict=False
        ):
            _, own_height, own_width = image.shape
            axes.imshow(image.permute(1, 2, 0).numpy())
            axes.set(
                xlim=(-0.5, width - 0.5),
                ylim=(height - 0.5, -0.5),
                title=f"{who}, {own_width}x{own_height}",
            )
            _draw_boxes(axes, boxes.numpy(), "found")
    return figure


@styled
def mistakes(results: Results, methods: Sequence[str] | None = None) -> Figure:
    """The paper's Fig. IV, with the first seed: a line a target, a column a method."""
    data = results.study.data
    preferred = [m for m in ("baseline", "baseline_longer", "cdfkd") if m in results.methods]
    methods = methods or preferred or results.methods[:3]
    splits = data.targets or data.test_splits
    cases = [(split, method) for split in splits for method in methods]
    columns = len(methods) if len(methods) > 1 else 2
    title = f"Fig. IV. Detections that score at least {_SHOWN_SCORE}, judged at IoU 0.5"
    figure, panels = _grid(
        "mistakes", title, -(-len(cases) // columns), columns, _shape(splits[0].images[0])
    )
    for axes, (split, method) in zip(panels.flat, cases, strict=False):
        position = _typical(split)
        image, found = (
            split.images[position],
            results.study.detections(results.row(method).experiment, split),
        )
        boxes, scores, labels = (
            p[found.image == position] for p in (found.boxes, found.scores, found.labels)
        )
        judged = outcomes(image, boxes, scores, labels, _SHOWN_SCORE)
        axes.imshow(read_pixels(image.path))
        _draw_boxes(axes, boxes[judged.hits], "found")
        _draw_boxes(axes, boxes[judged.false_alarms], "false alarm")
        _draw_boxes(axes, image.boxes[judged.misses], "missed")
        counts = f"{len(judged.misses)} missed, {len(judged.false_alarms)} false"
        axes.set_title(f"{method}, {split.domain}: {counts}", fontsize=8)
    handles = [Line2D([], [], label=kind, **style) for kind, style in _BOX_STYLES.items()]
    figure.legend(handles=handles, loc="outside lower right", ncols=3, fontsize=8)
    return figure


def _typical(split: Split) -> int:
    """An image busier than three in four. Labels alone choose it, so no method is favoured."""
    order = np.argsort([len(image.boxes) for image in split.images], kind="stable")
    return int(order[len(order) * 3 // 4])


def _shape(image: LabelledImage) -> tuple[int, int]:
    return image.height, image.width


def _grid(
    name: str, title: str, lines: int, columns: int, shape: tuple[int, int]
) -> tuple[Figure, Any]:
    panel_height = PAGE_WIDTH / columns * min(shape[0] / shape[1], 1.5)
    figure = new_figure(name, title, height=0.6 + lines * (panel_height + 0.25))
    panels = figure.subplots(lines, columns, squeeze=False)
    for axes in panels.flat:
        axes.set_axis_off()
    return figure, panels


def _draw_boxes(axes: Any, boxes: np.ndarray, kind: str) -> None:
    for left, top, right, bottom in boxes - 0.5:  # imshow puts a pixel's centre on whole numbers
        axes.add_patch(
            Rectangle((left, top), right - left, bottom - top, fill=False, **_BOX_STYLES[kind])
        )
