"""Who trains, validates and tests. A scene's frames show the same objects, so it stays whole."""

from dataclasses import dataclass, replace

import numpy as np

from cdfkd_lib.errors import InputError

_HOLDOUT_SHARES = (0.7, 0.15, 0.15)
_VALIDATION_SHARE = 0.15
WITHHELD = -1


@dataclass(frozen=True, eq=False)
class Split:
    """Positions of objects. Only `labelled` and `val` may show their labels to training."""

    labelled: np.ndarray
    unlabelled: np.ndarray
    val: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Lesson:
    """All that a stage may learn from. A withheld label is not in it, so nothing can leak one."""

    train: np.ndarray  # positions of objects
    labels: np.ndarray  # theirs, or WITHHELD
    val: np.ndarray
    val_labels: np.ndarray

    @classmethod
    def of(cls, split: Split, labels: np.ndarray) -> "Lesson":
        train = np.concatenate([split.labelled, split.unlabelled])
        known = np.concatenate([labels[split.labelled], np.full(len(split.unlabelled), WITHHELD)])
        return cls(train, known, split.val, labels[split.val])

    def only(self, rows: np.ndarray) -> "Lesson":
        return replace(self, train=self.train[rows], labels=self.labels[rows])


def share_out(scenes: np.ndarray, labels: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """Each object's part. Scenes go, largest first, where their classes are most lacking."""
    _, scene = np.unique(scenes, return_inverse=True)
    counts = np.zeros((scene.max() + 1, labels.max() + 1))
    np.add.at(counts, (scene, labels), 1)
    portions = counts / counts.sum(axis=0).clip(min=1)
    held, parts = np.zeros((len(shares), counts.shape[1])), np.zeros(len(counts), int)
    for turn, own in enumerate(np.argsort(-portions.sum(axis=1), kind="stable")):
        cost = (2 * held + portions[own]) @ portions[own] / shares
        if (is_empty := ~held.any(axis=1)).sum() >= len(counts) - turn:
            cost[~is_empty] = np.inf
        parts[own] = cost.argmin()
        held[parts[own]] += portions[own]
    return parts[scene]


def make_split(scenes: np.ndarray, labels: np.ndarray, folds: int, fold: int) -> Split:
    """One fold stands for 70/15/15. No seed takes part, so every run meets the same test."""
    count, needed = len(np.unique(scenes)), {1: 3, 2: 4}.get(folds, folds)
    if count < needed:
        what = (
            f"{folds} folds need"
            if folds > 1
            else "A split into training, validation and test needs"
        )
        raise InputError(f"{what} objects from {needed} or more scenes, and there are {count}.")
    if folds == 1:
        parts = share_out(scenes, labels, _HOLDOUT_SHARES)
    else:
        rest = share_out(scenes, labels, (1 / folds,) * folds) != fold
        val_share = _VALIDATION_SHARE * folds / (folds - 1)
        parts = np.full(len(labels), 2)
        parts[rest] = share_out(scenes[rest], labels[rest], (1 - val_share, val_share))
    train, val, test = (np.flatnonzero(parts == part) for part in range(3))
    if not (len(train) and len(val)):
        raise InputError(f"Fold {fold} of {folds} leaves one scene to train and validate on.")
    return Split(train, train[:0], val, test)


def with_few_labels(split: Split, labels: np.ndarray, share: float, seed: int) -> Split:
    """Keep a share of each class's labels, and at least one. Validation loses as many."""
    order = np.random.default_rng(seed).permutation(len(labels))  # smaller shares lie in larger

    def kept(part: np.ndarray) -> np.ndarray:
        shuffled = order[np.isin(order, part)]
        by_class = [shuffled[labels[shuffled] == label] for label in np.unique(labels[part])]
        return np.sort(np.concatenate([own[: max(round(share * len(own)), 1)] for own in by_class]))

    labelled = kept(split.labelled)
    unlabelled = np.setdiff1d(split.labelled, labelled)
    return replace(split, labelled=labelled, unlabelled=unlabelled, val=kept(split.val))
