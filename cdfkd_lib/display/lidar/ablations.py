"""Notebook 09: each ablation's table, figure and verdicts."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cdfkd_lib.display.lidar.scores import about_intervals, judged
from cdfkd_lib.display.scans.lab import ScanLab
from cdfkd_lib.display.style import method_colours, new_figure, styled
from cdfkd_lib.display.tables import Table, listed, with_interval
from cdfkd_lib.lidar.ablations import Ablation
from cdfkd_lib.lidar.results import Results
from cdfkd_lib.lidar.rows import CONTROL, HEADLINE, Row
from cdfkd_lib.lidar.training import MIN_VALIDATION

_TITLES = {
    "soft_weight": "soft weight",
    "teacher": "choice of teacher",
    "size": "student size",
    "optimizer": "optimiser",
    "folds": "cross-validation",
    "label_share": "share of labels",
}


def show(lab: ScanLab, *names: str) -> None:
    """Train and show those of the ablations named that the parameter `ablations` asks for."""
    for ablation in (lab.ablations[name] for name in names if name in lab.ablations):
        results = lab.run(ablation.rows)
        lab.show(table(ablation, results), in_terminal=True)
        lab.show(gains(ablation, results), findings(ablation, results))
    if skipped := [name for name in names if name not in lab.ablations]:
        lab.show([f"Not run (add them with the parameter ablations): {', '.join(skipped)}."])


def table(ablation: Ablation, results: Results) -> Table:
    title, parts = _TITLES.get(ablation.name, ablation.name), _parts(ablation)
    lines = []
    for label, recipe in ablation.variants.items():
        scores = {
            m: with_interval(results.score(Row(m, recipe))) if ablation.reports(m, recipe) else "-"
            for m in ablation.methods
        }
        gains = {
            f"gain on {part}": with_interval(results.gain(Row(HEADLINE, recipe), part=part), True)
            for part in parts
        }
        if len(by_seed := results.gains_by_seed(Row(HEADLINE, recipe))) > 1:
            gains["on test, by seed"] = listed(by_seed, True)
        lines.append({title: label} | scores | gains)
    where = "the test scenes" if "val" in parts else "all folds' test scenes"
    advice = _about_val(results) if "val" in parts else ""
    note = f"{about_intervals(results)} The gain is {HEADLINE} minus {CONTROL}, paired.{advice}"
    return Table(ablation.name, f"Macro-F1 on {where}: {title}", pd.DataFrame(lines), note)


def _about_val(results: Results) -> str:
    fewest = min(len(own[0].folds[0][1].val) for own in results.outcomes.values())
    advice = " Choose settings by val, never by the test."
    if fewest < MIN_VALIDATION:
        advice += f" Val has as few as {fewest} labelled objects here, so chance can decide."
    return advice


def _parts(ablation: Ablation) -> tuple[str, ...]:
    return ("test", "val") if ablation.rows[0].recipe.splitting.folds == 1 else ("test",)


@styled
def gains(ablation: Ablation, results: Results) -> Figure:
    title, count = _TITLES.get(ablation.name, ablation.name), len(ablation.variants)
    figure = new_figure(ablation.name, f"The gain from distillation: {title}", 1.3 + 0.32 * count)
    axes, (colour,) = figure.subplots(), method_colours([HEADLINE])
    looks = (0, "o", colour), (0.28, "s", "#999999")
    for part, (shift, marker, own) in zip(_parts(ablation), looks, strict=False):
        rows = (Row(HEADLINE, recipe) for recipe in ablation.variants.values())
        value, low, high = np.transpose([results.gain(row, part=part) for row in rows])
        places = np.arange(count) + shift
        axes.hlines(places, low, high, color=own)
        axes.plot(value, places, marker, color=own, label=part)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(count), list(ablation.variants))
    axes.set(xlabel=f"macro-F1, {HEADLINE} minus {CONTROL}", ylim=(count - 0.5, -0.5))
    axes.grid(axis="x")
    figure.legend(loc="outside right center")
    return figure


def findings(ablation: Ablation, results: Results) -> list[str]:
    groups: dict[str, list[str]] = {}
    for label, recipe in ablation.variants.items():
        gain = results.gain(Row(HEADLINE, recipe))
        how = judged(results, gain, "helps", "hurts", "has no clear effect")
        groups.setdefault(how, []).append(label)
    if len(groups) == 1:
        return [f"On the test, distillation {how} in every row."]
    return [f"On the test, distillation {how} at: {'; '.join(own)}." for how, own in groups.items()]
