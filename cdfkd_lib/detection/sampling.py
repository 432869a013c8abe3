"""The training batches. Each is a pure function of the seed and the step, so a run resumes exactly.

The method takes no part in these draws: all students of a table see the same images in the same
order, and differ only in what the table says.
"""

from enum import IntEnum
from functools import lru_cache

import numpy as np
import torch

from cdfkd_lib.data.records import Dataset
from cdfkd_lib.detection.config import Experiment, Schedule
from cdfkd_lib.detection.model import Batch
from cdfkd_lib.detection.views import as_batch, targets, teacher_view, whole_view
from cdfkd_lib.runs import ranks

_ONE_PIXEL = torch.zeros(3, 1, 1, dtype=torch.uint8)


class Draw(IntEnum):
    """Independent streams of random numbers."""

    ORDER = 0
    TEACHER_VIEW = 1
    STUDENT_VIEW = 2
    EXAMPLES = 3


def random_stream(experiment: Experiment, draw: Draw, position: int) -> np.random.Generator:
    # A student that continues from its teacher must not replay the teacher's first epochs.
    return np.random.default_rng([experiment.seed, experiment.starts_from_teacher, draw, position])


def steps_per_epoch(schedule: Schedule, data: Dataset) -> int:
    return -(-(schedule.epoch_size or len(data.train.images)) // schedule.batch_size)


class CleanBatches:
    """The teacher's view of every step's images."""

    def __init__(self, experiment: Experiment, data: Dataset) -> None:
        self._experiment, self._images = experiment, data.train.images
        self._epoch_steps = steps_per_epoch(experiment.schedule, data)
        labels = [image.labels[~image.difficult] for image in self._images]
        counts = np.bincount(data.train.labels, minlength=len(data.classes)).clip(min=1)
        self._class_weights = (counts.max() / counts) ** experiment.schedule.rare_class_boost
        # An image counts as much as its rarest object.
        self._image_weights = np.array([self._class_weights[own].max(initial=1) for own in labels])
        self.epoch_order = lru_cache(maxsize=2)(self._epoch_order)

    def __len__(self) -> int:
        return self._epoch_steps * self._experiment.schedule.epochs

    def __getitem__(self, step: int) -> Batch:
        schedule, short_side = self._experiment.schedule, self._experiment.architecture.short_side
        epoch, position = divmod(step, self._epoch_steps)
        rng = random_stream(self._experiment, Draw.TEACHER_VIEW, step)
        images = [self._images[i] for i in self.epoch_order(epoch)[position]]
        own = ranks.share(len(images))
        # The images of torchrun's earlier processes only use up their random numbers.
        views = [(_ONE_PIXEL, *targets(image)) for image in images[: own.start]]
        views += [whole_view(image, short_side) for image in images[own]]
        seen = [teacher_view(view, schedule.crop, self._class_weights, rng) for view in views]
        return as_batch(seen[own])

    def _epoch_order(self, epoch: int) -> np.ndarray:
        """(steps, batch size). Evenly spaced draws give each image its share, to within one."""
        rng = random_stream(self._experiment, Draw.ORDER, epoch)
        count = self._epoch_steps * self._experiment.schedule.batch_size
        shuffled = rng.permutation(len(self._images))
        ends = self._image_weights[shuffled].cumsum()
        drawn = shuffled[ends.searchsorted((np.arange(count) + rng.random()) * ends[-1] / count)]
        return rng.permutation(drawn).reshape(self._epoch_steps, -1)
