"""Notebook 06: scores and feature cosines under corruption."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cdfkd_lib.corruptions import (
    CORRUPTIONS,
    HELD_OUT_CORRUPTIONS,
    SEVERITIES,
    TRAINING_CORRUPTIONS,
)
from cdfkd_lib.data.records import Dataset, Split
from cdfkd_lib.detection.metrics import RULES, SIZES, interval, size_masks
from cdfkd_lib.detection.photos import photo_files
from cdfkd_lib.detection.robustness import (
    CLEAN,
    corrupted_map50,
    mean_under_corruption,
    similarity,
)
from cdfkd_lib.display.findings import about_parts
from cdfkd_lib.display.lab import Lab
from cdfkd_lib.display.parameters import Parameters
from cdfkd_lib.display.style import method_colours, new_figure, number_grid, styled
from cdfkd_lib.display.tables import Table, about_seeds, verdict, with_interval
from cdfkd_lib.errors import require_choice
from cdfkd_lib.runs.measurements import mean
from cdfkd_lib.runs.settings import Count

_GROUPS = {"training": TRAINING_CORRUPTIONS, "held_out": HELD_OUT_CORRUPTIONS}
_TITLES = {"training": "the 15 training corruptions", "held_out": "the 4 held-out corruptions"}
_LEVELS = (0, *SEVERITIES)


@dataclass(frozen=True)
class RobustnessParameters(Parameters):
    images: Count = 20
    domain: str | None = None
    photos: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.photos is not None:
            photo_files(self.photos)

    def check(self, data: Dataset) -> None:
        self.chosen_split(data)

    def chosen_split(self, data: Dataset) -> Split:
        """By default, the first target."""
        splits = {split.domain: split for split in data.test_splits}
        domain = self.domain or (data.targets or data.test_splits)[0].domain
        require_choice("domain", domain, splits)
        return splits[domain]


class UnderCorruption:
    """Making it tests every run on a sample of the source's test list, 96 times over."""

    def __init__(self, lab: Lab[RobustnessParameters]) -> None:
        self._lab, self._split = lab, lab.study.data.test.sample(lab.parameters.images)
        self._images = f"{len(self._split.images)} images of {self._split.domain}"
        self._scores = {
            name: [corrupted_map50(trained, self._split, list(CORRUPTIONS)) for trained in seeds]
            for name, seeds in lab.runs.items()
        }
        for name, seeds in lab.runs.items():
            for trained, scores in zip(seeds, self._scores[name], strict=True):
                figures = {("mAP50", CLEAN, "0"): scores[CLEAN][0]}
                for corruption in CORRUPTIONS:
                    for severity, samples in zip(SEVERITIES, scores[corruption], strict=True):
                        figures["mAP50", corruption, str(severity)] = samples
                for group, members in _GROUPS.items():
                    for metric, samples in mean_under_corruption(scores, members).items():
                        figures[metric, group, "all"] = samples
                for (metric, corruption, level), samples in figures.items():
                    lab.measured.add(
                        trained,
                        name,
                        self._split.domain,
                        metric,
                        samples,
                        corruption=corruption,
                        severity=level,
                    )

    def table(self) -> Table:
        lines = [
            [
                name,
                with_interval(interval(self._map50(name, CLEAN, 0))),
                *(
                    with_interval(interval(self._samples(name, metric, group, "all")))
                    for group in _GROUPS
                    for metric in ("mPC", "rPC")
                ),
            ]
            for name in self._lab.runs
        ]
        columns = [
            "run",
            "clean",
            "mPC, training",
            "rPC, training",
            "mPC, held out",
            "rPC, held out",
        ]
        note = (
            f"Percent, with 95% bootstrap intervals over {self._images}, with "
            f"{len(self._split.labels):,} boxes. mAP50: {RULES['mAP50']}."
        )
        return Table(
            "corrupted", "mAP50 under corruption", pd.DataFrame(lines, columns=columns), note
        )

    def findings(self) -> list[str]:
        """Later runs against the first, paired."""
        control, *others = self._lab.runs
        lines = []
        for name in others:
            for group, title in _TITLES.items():
                by_seed = self._gains(name, control, _GROUPS[group])
                gain = interval(mean(by_seed))
                parts = {c: interval(mean(self._gains(name, control, [c]))) for c in _GROUPS[group]}
                how = verdict(gain, "beats", "trails", "cannot be told apart from")
                lines.append(
                    f"Under {title}, {name} {how} {control}: {with_interval(gain, True)} mPC."
                    + about_seeds(by_seed[:, 0], True)
                    + about_parts(parts)
                )
        for name, (trained, *_) in self._lab.runs.items():
            seen = trained.settings.get("corruptions", TRAINING_CORRUPTIONS)
            if set(seen) != set(TRAINING_CORRUPTIONS):
                lines.append(
                    f"The groups keep their usual names, but {name} trained on: {', '.join(seen)}."
                )
        return lines

    def _gains(self, name: str, control: str, under: Sequence[str]) -> np.ndarray:
        """In mPC, as (seeds, 1 + draws). A run named by its folder meets each of the other's."""
        own, other = (
            np.array([mean_under_corruption(scores, under)["mPC"] for scores in self._scores[run]])
            for run in (name, control)
        )
        return own - other

    @styled
    def heatmaps(self) -> Figure:
        runs = list(self._lab.runs)
        title = f"mAP50 (%, COCO rule) by corruption and severity, on {self._images}"
        figure = new_figure("corruption_grid", title, height=6.2)
        ratios = [len(members) for members in _GROUPS.values()]
        panels = figure.subplots(2, len(runs), squeeze=False, sharey="row", height_ratios=ratios)
        values = {
            (name, group): np.array(
                [[self._map50(name, c, s)[0] for s in _LEVELS] for c in members]
            )
            for name in runs
            for group, members in _GROUPS.items()
        }
        top = max(own.max() for own in values.values())
        for line, (group, members) in zip(panels, _GROUPS.items(), strict=True):
            for axes, name in zip(line, runs, strict=True):
                number_grid(
                    axes, values[name, group], members, ["clean", *map(str, SEVERITIES)], top
                )
                axes.set_title(f"{name}\nunder {_TITLES[group]}")
        return figure

    @styled
    def curves(self) -> Figure:
        figure = new_figure(
            "corruption_curves", f"mAP50 by severity, on {self._images}", height=3.4
        )
        panels = figure.subplots(1, 2, sharey=True)
        for axes, (group, members) in zip(panels, _GROUPS.items(), strict=True):
            lines = {
                name: [np.mean([self._map50(name, c, s) for c in members], axis=0) for s in _LEVELS]
                for name in self._lab.runs
            }
            _by_severity(axes, f"mean of {_TITLES[group]}", lines)
        panels[0].set(ylabel="mAP50 (%), COCO rule", ylim=(0, None))
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
        return figure

    @styled
    def similarities(self) -> Figure:
        """The cosine of eq. 2, of each run on corrupted images to its teacher on clean ones."""
        lab, domain = self._lab, self._split.domain
        for name, seeds in lab.runs.items():
            for trained in seeds:
                cosines = similarity(trained, lab.teacher_of(name, trained), self._split)
                for size in SIZES:
                    for level, samples in zip(_LEVELS, cosines[size], strict=True):
                        lab.measured.add(
                            trained,
                            name,
                            domain,
                            f"cosine_{size}",
                            samples,
                            corruption="training",
                            severity=str(level),
                        )
        title = f"Likeness of each object's features to the teacher's, on {self._images}"
        figure = new_figure("similarity", title, height=3.2)
        boxes = np.concatenate([image.boxes[~image.difficult] for image in self._split.images])
        counts = {s: n for s, n in zip(SIZES, size_masks(boxes).sum(axis=1), strict=True) if n}
        (panels,) = figure.subplots(1, len(counts), sharey=True, squeeze=False)
        for axes, (size, count) in zip(panels, counts.items(), strict=True):
            lines = {
                name: [self._samples(name, f"cosine_{size}", "training", str(s)) for s in _LEVELS]
                for name in lab.runs
            }
            _by_severity(axes, f"{size}: {count:,} objects", lines)
        panels[0].set_ylabel("cosine (%)")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
        return figure

    def _map50(self, name: str, corruption: str, severity: int) -> np.ndarray:
        return self._samples(name, "mAP50", corruption if severity else CLEAN, str(severity))

    def _samples(self, name: str, metric: str, corruption: str, severity: str) -> np.ndarray:
        return self._lab.measured.samples(
            name, self._split.domain, metric, corruption=corruption, severity=severity
        )


def _by_severity(axes: Any, title: str, lines: dict[str, list[np.ndarray]]) -> None:
    """A line with a 95% band for each run."""
    for (name, samples), colour in zip(lines.items(), method_colours(lines), strict=True):
        value, low, high = np.transpose([interval(own) for own in samples])
        axes.plot(_LEVELS, value, marker="o", markersize=4, color=colour, label=name)
        axes.fill_between(_LEVELS, low, high, color=colour, alpha=0.18, linewidth=0)
    axes.set(title=title, xlabel="severity")
    axes.set_xticks(_LEVELS, ["clean", *map(str, SEVERITIES)])
    axes.grid()
