"""Notebook 06: what the runs get wrong on one domain."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cdfkd_lib.detection.metrics import (
    KINDS,
    SHOWN_SCORE,
    Detections,
    Errors,
    errors,
    interval,
    precision_recall,
    ratio,
)
from cdfkd_lib.detection.trained import resample_seed
from cdfkd_lib.display import pictures
from cdfkd_lib.display.corrupted import RobustnessParameters
from cdfkd_lib.display.lab import Lab
from cdfkd_lib.display.style import grouped_bars, method_colours, new_figure, number_grid, styled
from cdfkd_lib.display.tables import Table, with_interval

_KIND_NAMES = [kind.replace("_", " ") for kind in KINDS]
_WORST = 3


class Mistakes:
    """Counts are means over the seeds. Matrices, curves and pictures are of the first seed."""

    def __init__(self, lab: Lab[RobustnessParameters]) -> None:
        split = lab.parameters.chosen_split(lab.study.data)
        self._lab, self._split, self._classes = lab, split, lab.study.data.classes
        boxes = np.array([(~image.difficult).sum() for image in split.images])
        self._found: dict[str, Detections] = {}
        self._errors: dict[str, Errors] = {}
        for name, seeds in lab.runs.items():
            for trained in seeds:
                found = trained.detections(split)
                own = errors(split.images, found, len(self._classes))
                self._found.setdefault(name, found)
                self._errors.setdefault(name, own)
                rates = 100 * ratio(own.counts.T, boxes, trained.draws, resample_seed(split))
                for kind, samples in zip(KINDS, rates, strict=True):
                    lab.measured.add(trained, name, split.domain, f"{kind}_per_100_boxes", samples)

    def table(self) -> Table:
        lines = [[name, *map(with_interval, own)] for name, own in self._rates().items()]
        note = (
            f"For each 100 of the {len(self._split.labels):,} labelled boxes, at a score of at "
            f"least {SHOWN_SCORE}, with 95% bootstrap intervals over images."
        )
        cells = pd.DataFrame(lines, columns=["run", *_KIND_NAMES])
        return Table("errors", f"Errors by kind on {self._split.domain}", cells, note)

    @styled
    def bars(self) -> Figure:
        figure = new_figure("errors", f"Errors by kind on {self._split.domain}", height=3.2)
        grouped_bars(figure, _KIND_NAMES, self._rates()).set_ylabel("for each 100 labelled boxes")
        return figure

    @styled
    def confusion(self) -> Figure:
        title = (
            f"Boxes by true and detected class on {self._split.domain}, shaded by share of the row"
        )
        columns = min(len(self._errors), 2)
        lines = -(-len(self._errors) // columns)
        figure = new_figure("confusion", title, height=0.5 + 4.2 * lines)
        for position, (name, own) in enumerate(self._errors.items(), start=1):
            axes = figure.add_subplot(lines, columns, position)
            shares = own.confusion / own.confusion.sum(axis=1, keepdims=True).clip(min=1)
            names = [*self._classes, "no free box"], [*self._classes, "not found"]
            number_grid(axes, own.confusion, *names, top=1, shades=shares)
            axes.tick_params(axis="x", labelrotation=90)
            axes.set(title=name, xlabel="detected as", ylabel="true class")
        return figure

    @styled
    def precision_recall(self) -> Figure:
        split = self._split
        curves = {
            n: precision_recall(split.images, f, self._classes) for n, f in self._found.items()
        }
        present = list(next(iter(curves.values())))
        lines = -(-len(present) // 4)
        title = f"Precision against recall at IoU 0.5 on {split.domain}"
        figure = new_figure("precision_recall", title, height=0.7 + 2.1 * lines)
        for position, class_name in enumerate(present, start=1):
            count = (split.labels == self._classes.index(class_name)).sum()
            axes = figure.add_subplot(lines, min(len(present), 4), position)
            for (name, own), colour in zip(curves.items(), method_colours(curves), strict=True):
                precision = 100 * own[class_name]
                axes.plot(np.linspace(0, 100, len(precision)), precision, color=colour, label=name)
            axes.set(title=f"{class_name}, {count:,} boxes", xlabel="recall (%)", ylim=(0, 103))
            axes.set_ylabel("precision (%)" if position % 4 == 1 else "")
            axes.grid()
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
        return figure

    def worst_images(self) -> Figure:
        """By the errors of all runs together, so that no run is singled out."""
        totals = np.sum([own.counts for own in self._errors.values()], axis=(0, 2))
        worst = np.argsort(-totals, kind="stable")[:_WORST]
        cases = [
            (name, self._split, position, found)
            for position in worst
            for name, found in self._found.items()
        ]
        title = f"The images of {self._split.domain} with the most errors"
        return pictures.judged_grid("worst_images", title, cases, len(self._found))

    def _rates(self) -> dict[str, list[tuple[float, float, float]]]:
        measured, domain = self._lab.measured, self._split.domain
        return {
            name: [interval(measured.samples(name, domain, f"{k}_per_100_boxes")) for k in KINDS]
            for name in self._lab.runs
        }
