"""A detector on corrupted copies of test images: its mAP50, and its likeness to the teacher."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from cdfkd_lib.corruptions import SEVERITIES, TRAINING_CORRUPTIONS, corrupt
from cdfkd_lib.data.records import LabelledImage, Split
from cdfkd_lib.detection.code import code_version
from cdfkd_lib.detection.inference import predict
from cdfkd_lib.detection.losses import instance_cosines
from cdfkd_lib.detection.metrics import SIZES, map50, ratio, size_masks
from cdfkd_lib.detection.model import Detector, Features
from cdfkd_lib.detection.trained import Arrays, Trained, resample_seed
from cdfkd_lib.detection.views import as_batch, whole_view
from cdfkd_lib.runs.progress import progress_bar

CLEAN = "none"


def corrupted_map50(trained: Trained, split: Split, corruptions: Sequence[str]) -> Arrays:
    """Corruption -> mAP50 as (severities, 1 + draws). `CLEAN` is there too, with one line.

    A file is corrupted before it is resized, with its position in the list as the seed.
    """

    def compute(name: str) -> Arrays:
        scores = []
        for severity in (0,) if name == CLEAN else SEVERITIES:
            found = predict(trained.detector, split.images, alter=partial(_altered, name, severity))
            classes, seed = trained.classes, resample_seed(split)
            scores.append(map50(split.images, found, classes, trained.draws, seed))
        return {name: np.stack(scores)}

    scores: Arrays = {}
    with progress_bar(f"Corrupting for {trained.label}", len(corruptions) + 1, "kinds") as bar:
        for name in (CLEAN, *corruptions):
            what = ["corrupted", name, code_version("robustness")]
            scores |= trained.measured(split, what, partial(compute, name))
            bar.update()
    return scores


def mean_under_corruption(scores: Arrays, corruptions: Sequence[str]) -> Arrays:
    """mPC, the mean over corruptions and severities, and rPC, that as a percentage of clean."""
    mean, clean = np.mean([scores[name] for name in corruptions], axis=(0, 1)), scores[CLEAN][0]
    return {"mPC": mean, "rPC": 100 * mean / np.where(clean > 0, clean, np.nan)}


def similarity(trained: Trained, teacher: Trained, split: Split) -> Arrays:
    """Object size -> the cosine of eq. 2 in percent, as (severity 0 to 5, 1 + draws).

    The teacher sees the clean image. The images take the 15 training corruptions in turn.
    """

    def compute() -> Arrays:
        cosines = [
            _object_cosines(trained.detector, teacher.detector, image, position)
            for position, image in enumerate(split.images)
        ]
        masks = [size_masks(image.boxes[~image.difficult]) for image in split.images]
        sums = np.stack([mask @ own.T for mask, own in zip(masks, cosines, strict=True)], axis=-1)
        counts, seed = np.stack([mask.sum(axis=1) for mask in masks], axis=-1), resample_seed(split)
        return {
            size: 100 * ratio(sums[position], counts[position], trained.draws, seed)
            for position, size in enumerate(SIZES)
        }

    what = ["similarity", teacher.run.name, code_version("robustness")]
    return trained.measured(split, what, compute)


def _altered(name: str, severity: int, position: int, pixels: Tensor) -> Tensor:
    return corrupt(pixels, name, severity, seed=position) if severity else pixels


@torch.no_grad()
def _object_cosines(
    model: Detector, teacher: Detector, image: LabelledImage, position: int
) -> np.ndarray:
    """(severity 0 to 5, objects)."""

    def features(detector: Detector, severity: int) -> Features:
        name = TRAINING_CORRUPTIONS[position % len(TRAINING_CORRUPTIONS)]
        alter: Callable[[Tensor], Tensor] = partial(_altered, name, severity, position)
        view = whole_view(image, detector.architecture.short_side, alter)
        return detector.features(as_batch([view]).to(detector.device))[0]

    wanted = features(teacher, 0)
    cosines = [instance_cosines(wanted, features(model, level)) for level in (0, *SEVERITIES)]
    return torch.stack(cosines).cpu().numpy()
