"""Notebook 08's tables, and its sentences about them."""

import numpy as np
import pandas as pd

from cdfkd_lib.display.scans.lab import ScanLab
from cdfkd_lib.display.tables import Table, about_seeds, verdict, with_interval
from cdfkd_lib.lidar.costs import SCAN_OBJECTS, cost
from cdfkd_lib.lidar.metrics import MIN_SCENES
from cdfkd_lib.lidar.networks import BASELINES
from cdfkd_lib.lidar.results import Figure, Results
from cdfkd_lib.lidar.rows import CAMERA_METHODS, CONTROL, HEADLINE, Row

_METRICS = {
    "macro_f1": "macro-F1",
    "accuracy": "accuracy",
    "mean_accuracy": "mean accuracy",
    "mAP": "mAP",
}
# The thesis's Tables 6.1 and 6.2: the printed averages of precision, recall and F1.
_PUBLISHED = {
    "KD-Y4": (90.6, 87.6, 88.9),
    "KD-EFF": (80.2, 86.5, 82.6),
    "KD-Y7": (89.0, 92.1, 90.4),
    "PointNet++": (74.1, 79.3, 75.6),
    "DGCNN": (38.0, 71.0, 50.5),
    "PointNet": (14.92, 72.2, 27.2),
    "Houghs Net": (63.01, 78.1, 68.1),
}


def split_counts(lab: ScanLab) -> Table:
    """Of the first seed."""
    pairs, folds = lab.study.pairs, lab.row(CONTROL).stages(lab.study, lab.parameters.seeds[0])
    labels, classes = pairs.objects.labels, pairs.objects.classes
    lines = []
    for fold, (stage, split) in enumerate(folds):
        lesson, is_known = stage.lesson, stage.lesson.labels >= 0
        parts = {
            "train": lesson.train[is_known],
            "train, unlabelled": lesson.train[~is_known],
            "val": lesson.val,
            "test": split.test,
        }
        lines += [
            [
                fold,
                part,
                len(set(pairs.scenes[own])),
                *np.bincount(labels[own], minlength=len(classes)),
            ]
            for part, own in parts.items()
            if len(own)
        ]
    cells = pd.DataFrame(lines, columns=["fold", "part", "scenes", *classes])
    return Table("split", "Objects by part", cells, "No scene lies in two of train, val and test.")


def methods(lab: ScanLab, results: Results) -> Table:
    lines = []
    for row, outcomes in results.outcomes.items():
        parameters, seconds = cost(outcomes[0].folds[0][0])
        lines.append(
            {"method": row.method, "needs the camera": "yes" * (row.method in CAMERA_METHODS)}
            | {title: with_interval(results.score(row, name)) for name, title in _METRICS.items()}
            | {
                f"gain over {CONTROL}": gain_cell(results, row),
                "parameters": f"{parameters:,.0f}",
                "latency": f"{1000 * seconds:,.1f} ms",
            }
        )
    note = (
        f"{about_intervals(results)} Gains are paired, in macro-F1. Latency is for "
        f"{SCAN_OBJECTS} objects on {lab.study.device}. The teacher is "
        f"{lab.recipe.teacher.teacher} ({lab.recipe.teacher.start})."
    )
    if lab.recipe.distillation.shuffled:
        note += " Its own row has the right pictures. The students and fused get shuffled ones."
    return Table("methods", "Methods on the test scenes", pd.DataFrame(lines), note)


def gain_cell(results: Results, row: Row) -> str:
    is_compared = row.method != CONTROL and Row(CONTROL, row.recipe) in results.outcomes
    return with_interval(results.gain(row), signed=True) if is_compared else "-"


def by_class(results: Results) -> Table:
    classes = results.study.pairs.objects.classes
    lines = [
        [row.method, metric, *(with_interval(results.score(row, metric, name)) for name in classes)]
        for row in results.outcomes
        for metric in ("precision", "recall", "f1")
    ]
    cells = pd.DataFrame(lines, columns=["method", "metric", *classes])
    note = f"{about_intervals(results)} A dash is a class without test objects."
    return Table("classes", "Precision, recall and F1 by class", cells, note)


def published() -> Table:
    lines = [[name, *map(str, figures)] for name, figures in _PUBLISHED.items()]
    note = (
        "Published by Ortiz Sandoval (2025), for ten classes of nuScenes; not measured here, and "
        "not comparable. Several of these averages disagree with the thesis's own rows. KD-Y4, "
        "KD-EFF and KD-Y7 are its students of YOLOv4, EfficientNet and YOLOv7."
    )
    cells = pd.DataFrame(lines, columns=["model", "precision", "recall", "F1"])
    return Table("thesis_published", "The thesis's averages (published)", cells, note, True)


def findings(lab: ScanLab, results: Results) -> list[str]:
    rivals = (CONTROL, "student_logits", "student_features", *BASELINES)
    pairs = [(HEADLINE, rival) for rival in rivals] + [("teacher", CONTROL), ("fused", CONTROL)]
    lines = []
    for method, rival in pairs:
        if {lab.row(method), lab.row(rival)} <= results.outcomes.keys():
            gain = results.gain(lab.row(method), lab.row(rival))
            how = judged(results, gain, "beats", "trails", "cannot be told apart from")
            seeds = about_seeds(results.gains_by_seed(lab.row(method), lab.row(rival)), True)
            lines.append(f"{method} {how} {rival}: {with_interval(gain, True)} macro-F1.{seeds}")
    return [*lines, f"{about_intervals(results)} They do not cover the luck of training."]


def judged(results: Results, gain: Figure, above: str, below: str, unclear: str) -> str:
    """A test of too few scenes supports no verdict."""
    is_enough = len(set(results.test_scenes)) >= MIN_SCENES
    return verdict(gain, above, below, unclear) if is_enough else unclear


def about_intervals(results: Results) -> str:
    objects, scenes = len(results.test_scenes), len(set(results.test_scenes))
    resampled = (
        "scenes."
        if scenes >= MIN_SCENES
        else f"objects, as there are under {MIN_SCENES} scenes. They are too narrow."
    )
    return (
        f"Given boxes; {objects:,} test objects in {scenes} scene{'s' * (scenes > 1)}. Scores are "
        f"percent, with 95% intervals from resampled {resampled}"
    )
