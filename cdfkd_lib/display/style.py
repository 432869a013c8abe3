"""One look for all figures: page width, Okabe-Ito colours, and one colour for each method."""

import io
from typing import Any

import matplotlib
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
}
_OTHER_METHODS = "#d55e00"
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


def method_colour(method: str) -> str:
    return _METHOD_COLOURS.get(method, _OTHER_METHODS)


def new_figure(name: str, title: str, height: float) -> Figure:
    """`name` is that of its files. pyplot never sees it, so nothing has to close it."""
    figure = Figure(figsize=(PAGE_WIDTH, height))
    figure.set_label(name)
    figure.suptitle(title, fontweight="bold")
    return figure


@styled
def render(figure: Figure, footer: str, suffix: str, dpi: int = 130) -> bytes:
    figure.supxlabel(footer, fontsize=8, color="#555555")
    content = io.BytesIO()
    figure.savefig(content, format=suffix, dpi=dpi)
    return content.getvalue()
