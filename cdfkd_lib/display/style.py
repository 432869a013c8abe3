"""One look for all figures: page width, Okabe-Ito colours, and one colour for each method."""

import io
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

PAGE_WIDTH = 10  # inches
_METHOD_COLOURS = {
    "baseline": "#999999",
    "baseline_longer": "#000000",
    "corrupt_down": "#e69f00",
    "global_only": "#56b4e9",
    "instance_only": "#009e73",
    "cdfkd": "#0072b2",
    "cdfkd_no_downscale": "#cc79a7",
    "cdfkd_plus": "#d55e00",
    "cdfkd_a0.5_b1.5": "#882255",
    "cdfkd_a1.5_b0.5": "#332288",
    "teacher": "#e69f00",
    "student_alone": "#999999",
    "student_logits": "#56b4e9",
    "student_features": "#009e73",
    "student_distilled": "#0072b2",
    "fused": "#cc79a7",
}
# For further rows. `rows = "all"` has six.
_OTHER_COLOURS = ("#117733", "#999933", "#44aa99", "#aa4499", "#ddcc77", "#663300")
BOX_COLOURS = {"found": "#56b4e9", "missed": "#ff2a1a", "false alarm": "#ffe000"}
DASHED = "missed"  # so that colour alone tells nothing
_RC: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e3e3e3",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "figure.facecolor": "white",
    "text.parse_math": False,  # a dollar sign in a name is text
}
styled = matplotlib.rc_context(_RC)


def method_colours(methods: Iterable[str]) -> list[str]:
    others = cycle(_OTHER_COLOURS)
    return [_METHOD_COLOURS.get(method) or next(others) for method in methods]


def new_figure(name: str, title: str, height: float) -> Figure:
    """`name` is that of its files. pyplot never sees it, so nothing has to close it."""
    figure = Figure(figsize=(PAGE_WIDTH, height))
    figure.set_label(name)
    figure.suptitle(title, fontweight="bold")
    return figure


def grid(
    name: str, title: str, lines: int, columns: int, shape: Sequence[int], caption_lines: int = 1
) -> tuple[Figure, Any]:
    """Bare panels for images of `shape`, which is height and width."""
    panel_height = PAGE_WIDTH / columns * min(shape[0] / shape[1], 1.5)
    figure = new_figure(name, title, 0.6 + lines * (panel_height + 0.08 + 0.15 * caption_lines))
    panels = figure.subplots(lines, columns, squeeze=False)
    for axes in panels.flat:
        axes.set_axis_off()
    return figure, panels


def grouped_bars(
    figure: Figure, groups: Sequence[str], bars: Mapping[str, Sequence[tuple[float, float, float]]]
) -> Any:
    """`bars` holds each method's value and interval in each group. Returns the axes."""
    axes = figure.subplots()
    places, width = np.arange(len(groups)), 0.8 / len(bars)
    for position, (method, colour) in enumerate(zip(bars, method_colours(bars), strict=True)):
        value, low, high = np.transpose(bars[method])
        centres = places - 0.4 + (position + 0.5) * width
        axes.bar(centres, value, 0.92 * width, color=colour, label=method)
        axes.vlines(centres, low, high, color="white", linewidth=2.6)
        axes.vlines(centres, low, high, color="#333333", linewidth=1)
    axes.set_xticks(places, groups)
    axes.grid(axis="y")
    figure.legend(loc="outside right center")
    return axes


def number_grid(
    axes: Any,
    values: np.ndarray,
    lines: Sequence[str],
    columns: Sequence[str],
    top: float,
    shades: np.ndarray | None = None,
) -> None:
    """Each value in a cell, which is the darker the nearer it, or its shade, comes to `top`."""
    shades = (values if shades is None else shades) / (top or 1)
    axes.imshow(shades, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (line, column), value in np.ndenumerate(values):
        colour = "white" if shades[line, column] > 0.6 else "black"
        axes.text(column, line, f"{value:.0f}", color=colour, ha="center", va="center", size=8)
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(lines)), lines)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


@styled
def render(figure: Figure, footer: str, suffix: str, dpi: int = 130) -> bytes:
    figure.supxlabel(footer, fontsize=8, color="#555555")
    content = io.BytesIO()
    figure.savefig(content, format=suffix, dpi=dpi)
    return content.getvalue()
