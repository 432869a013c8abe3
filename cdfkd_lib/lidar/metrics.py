"""Scores of a classifier, in percent: of the test as it is, then of resamples of its scenes."""

import numpy as np
from torch import Tensor

from cdfkd_lib.bootstrap import resample_counts
from cdfkd_lib.data.records import ALL
from cdfkd_lib.runs.measurements import mean

Scores = dict[tuple[str, str], np.ndarray]  # by metric and class: (1 + draws,)

MIN_SCENES = 5  # to resample. One scene would give an interval of no width.
_OBJECT_GROUPS = 50
_MEANS = {"precision": "precision", "recall": "mean_accuracy", "f1": "macro_f1", "AP": "mAP"}


def confusion(labels: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """(true, predicted) counts."""
    return np.bincount(labels * classes + predicted, minlength=classes**2).reshape(classes, classes)


def alignment(first: Tensor, second: Tensor) -> float:
    """Linear CKA of two embeddings (N, any width): 1 if one is the other turned and scaled."""
    first, second = first - first.mean(dim=0), second - second.mean(dim=0)
    scale = (first.T @ first).norm() * (second.T @ second).norm()
    return float((first.T @ second).square().sum() / scale.clamp(min=1e-12))


def score(
    labels: np.ndarray,
    probabilities: np.ndarray,
    scenes: np.ndarray,
    classes: tuple[str, ...],
    draws: int,
) -> Scores:
    """A class without objects is left out of means. One that is never predicted has precision 0.

    The resamples follow only the scenes, so two methods' scores subtract into a paired gain.
    """
    names, scene = np.unique(scenes, return_inverse=True)
    if len(names) < MIN_SCENES:
        names, scene = np.unique(np.arange(len(labels)) % _OBJECT_GROUPS, return_inverse=True)
    counts = np.hstack(list(resample_counts(len(names), draws, seed=0)))  # (scenes, 1 + draws)
    by_scene = np.zeros((len(classes), len(classes), len(names)))
    np.add.at(by_scene, (labels, probabilities.argmax(axis=1), scene), 1)
    matrices = by_scene @ counts  # (true, predicted, 1 + draws)
    hits, predicted = np.einsum("kkd->kd", matrices), matrices.sum(axis=0)
    objects = matrices.sum(axis=1)
    absent = np.where(objects > 0, 0, np.nan)
    by_class = {
        "precision": hits / predicted.clip(min=1) + absent,
        "recall": hits / (objects + absent),
        "f1": 2 * hits / (objects + predicted + absent),
    }
    sums = [
        _precision_sums(labels == label, own, scene, counts)
        for label, own in enumerate(probabilities.T)
    ]
    by_class["AP"] = np.array(sums) / (objects + absent)

    scores = {("accuracy", ALL): 100 * hits.sum(axis=0) / objects.sum(axis=0)}
    for metric, values in by_class.items():
        scores[_MEANS[metric], ALL] = 100 * mean(values)
        scores |= {(metric, name): 100 * own for name, own in zip(classes, values, strict=True)}
    return scores


def _precision_sums(
    is_own: np.ndarray, scores: np.ndarray, scene: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """The precision at each of the class's objects' scores, summed. Ties share one threshold."""
    thresholds = np.unique(scores[is_own])
    # Row i holds, by scene, the objects that pass the i-th highest threshold and no higher one.
    rows = len(thresholds) - np.searchsorted(thresholds, scores, side="right")
    tables = np.zeros((2, len(thresholds) + 1, len(counts)), np.float32)
    np.add.at(tables, (is_own.astype(int), rows, scene), 1)
    others, own = tables[:, :-1] @ counts
    found = own.cumsum(axis=0)
    return (own * found / (found + others.cumsum(axis=0)).clip(min=1)).sum(axis=0, dtype=float)
