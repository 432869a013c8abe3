"""Charts of scores and losses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cdfkd_lib.data.records import TARGET_MEAN
from cdfkd_lib.detection import published
from cdfkd_lib.detection.results import Results
from cdfkd_lib.display.style import grouped_bars, method_colours, new_figure, styled


@styled
def domain_bars(results: Results) -> Figure:
    figure = new_figure("domains", "mAP50 by domain, with 95% intervals", height=3.6)
    bars = {m: [results.score(m, domain) for domain in results.domains] for m in results.methods}
    groups = [f"{results.source}\n(source)", *results.domains[1:]]
    grouped_bars(figure, groups, bars).set_ylabel("mAP50 (%), COCO rule")
    return figure


@styled
def radar(results: Results) -> Figure:
    """The paper's Fig. 1. Each side has its own scale, as their levels are not comparable."""
    figure = new_figure("radar", "mAP50 by domain", height=4.8)
    ours, theirs = figure.subplots(1, 2, subplot_kw={"projection": "polar"})
    domains = [domain for domain in results.domains if domain != TARGET_MEAN]
    scores = [
        [results.score(method, domain)[0] for domain in domains] for method in results.methods
    ]
    _draw_radar(ours, "Measured (COCO rule)", pd.DataFrame(scores, results.methods, domains))
    table = (
        published.TABLES["VI"].loc[["baseline", "corrupt_down", "cdfkd"]].drop(columns="Average")
    )
    _draw_radar(theirs, "Published by Lee et al.: other data, ResNet-101", table, linestyle="--")
    return figure


def _draw_radar(axes: Any, title: str, scores: pd.DataFrame, linestyle: str = "-") -> None:
    angles = np.linspace(0, 2 * np.pi, scores.shape[1] + 1)
    for (method, values), colour in zip(
        scores.iterrows(), method_colours(scores.index), strict=True
    ):
        closed = [*values, values.iloc[0]]
        axes.plot(angles, closed, linestyle, marker=".", color=colour, label=method)
    axes.set(theta_offset=np.pi / 2, theta_direction=-1, ylim=(0, None))
    axes.set_rlabel_position(180 / scores.shape[1])
    axes.set_xticks(angles[:-1], scores.columns)
    axes.tick_params(axis="y", labelsize=7, labelcolor="#555555")
    axes.tick_params(axis="x", pad=2)
    for label, side in zip(axes.get_xticklabels(), np.sin(angles), strict=False):
        label.set_horizontalalignment(
            "left" if side > 0.1 else "right" if side < -0.1 else "center"
        )
    axes.spines["polar"].set_visible(False)
    axes.set_title(title)
    columns = 3 if max(map(len, scores.index)) <= 18 else 2  # half a page wide
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=columns, fontsize=8)


@styled
def loss_curves(results: Results, methods: Sequence[str]) -> Figure:
    """A panel for each term, with the first seed."""
    runs = {method: results.trained(method).run for method in methods}
    losses = {method: pd.read_csv(run.losses, index_col="step") for method, run in runs.items()}
    terms = list(dict.fromkeys(term for own in losses.values() for term in own if term != "total"))
    columns = 4 if len(terms) <= 4 else 3
    lines = -(-len(terms) // columns)
    figure = new_figure(
        "losses", "Training losses, unweighted and smoothed", height=0.7 + 2 * lines
    )
    handles = {}
    for position, term in enumerate(terms):
        axes = figure.add_subplot(lines, columns, position + 1, title=term, xlabel="step")
        for (method, own), colour in zip(losses.items(), method_colours(losses), strict=True):
            if term in own:
                smooth = own[term].rolling(max(len(own) // 20, 1), center=True).mean()
                (handles[method],) = axes.plot(smooth, color=colour)
        axes.set_ylim(bottom=0)
        axes.grid()
    figure.legend(handles.values(), handles.keys(), loc="outside right center")
    return figure
