"""The stages: train the teacher and the student, fit the distiller on their logits, and distil."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cdfkd_lib.lidar.clouds import sample_points
from cdfkd_lib.lidar.config import Schedule
from cdfkd_lib.lidar.distiller import Distiller
from cdfkd_lib.lidar.frozen import frozen_embeddings, identity
from cdfkd_lib.lidar.losses import Imitation
from cdfkd_lib.lidar.networks import create_network
from cdfkd_lib.lidar.splits import WITHHELD, share_out
from cdfkd_lib.lidar.stage import Stage
from cdfkd_lib.lidar.teachers import Encoder, TeacherNetwork, crops
from cdfkd_lib.lidar.training import Task

_DISTILLER_LR = 3e-4


def _own_schedule(stage: Stage, epochs: int, lr: float) -> Schedule:
    """Teachers and distillers keep AdamW, so that another optimiser changes only the students."""
    return replace(stage.recipe.schedule, epochs=epochs, optimizer="adamw", lr=lr)


def _classes(stage: Stage) -> int:
    return len(stage.study.pairs.objects.classes)


class TeacherStage(Stage):
    kind, sensors = "teacher", ("crops",)

    def settings(self) -> dict[str, Any]:
        config = self.recipe.teacher
        return identity(config) | asdict(self._schedule) | {"frozen": config.is_frozen}

    def network(self, is_new: bool) -> nn.Module:
        if self.recipe.teacher.is_frozen:
            return TeacherNetwork(None, self._embeddings.shape[1], _classes(self))
        encoder = Encoder(self.recipe.teacher, load_weights=is_new)
        return TeacherNetwork(encoder, encoder.width, _classes(self))

    def inputs(self, positions: np.ndarray, rng: np.random.Generator | None) -> Tensor:
        if self.recipe.teacher.is_frozen:
            return self._embeddings[positions]
        return crops(self.study.pairs.objects, positions, rng)

    def task(self, network: nn.Module) -> Task:
        factor = 0.02 if self.recipe.teacher.is_pretrained else 0.3
        return Task(network, self.inputs, self._schedule, encoder_lr_factor=factor)

    @property
    def _schedule(self) -> Schedule:
        return _own_schedule(
            self, self.recipe.teacher.teacher_epochs, self.recipe.teacher.teacher_lr
        )

    @cached_property
    def _embeddings(self) -> Tensor:
        return frozen_embeddings(self.study, self.recipe.teacher)


@dataclass(frozen=True, eq=False)
class PointStage(Stage):
    """A point network that learns from labels alone."""

    baseline: str | None = None  # None is the student

    kind, sensors = "point network", ("points",)

    def settings(self) -> dict[str, Any]:
        return {"network": self._name} | asdict(self.recipe.sampling) | asdict(self.recipe.schedule)

    def network(self, is_new: bool) -> nn.Module:
        return create_network(self._name, _classes(self))

    def inputs(self, positions: np.ndarray, rng: np.random.Generator | None) -> Tensor:
        pairs = self.study.pairs
        runs = pairs.objects.point_bounds[positions], pairs.point_counts[positions]
        return sample_points(pairs.objects.all_points, *runs, self.recipe.sampling.points, rng)

    def task(self, network: nn.Module) -> Task:
        return Task(network, self.inputs, self.recipe.schedule)

    @property
    def _name(self) -> str:
        return self.baseline or self.recipe.student.size


class DistillerStage(Stage):
    """A labelled object's logits come from models that never saw its scene.

    On its own training objects the student is nearly always right, so the distiller would learn to
    copy it.
    """

    kind, sensors = "distiller", ("points", "crops")

    @cached_property
    def parents(self) -> list[Stage]:
        """The teacher and the student, and then such a pair for each inner fold."""
        lesson = self.lesson
        lessons = [lesson, *(lesson.only(rest) for rest, _ in self._inner_folds)]
        kinds = TeacherStage, PointStage
        return [kind(self.study, self.recipe, own, self.seed) for own in lessons for kind in kinds]

    def settings(self) -> dict[str, Any]:
        given = self.recipe.distillation
        own = {"temperature": given.temperature, "shuffled": given.shuffled}
        return own | asdict(self.recipe.transformer) | asdict(self._schedule)

    def network(self, is_new: bool) -> nn.Module:
        config, temperature = self.recipe.transformer, self.recipe.distillation.temperature
        return Distiller(_classes(self), config.width, config.heads, temperature)

    def inputs(self, positions: np.ndarray, rng: np.random.Generator | None) -> Tensor:
        return self._both_logits[positions]

    def task(self, network: nn.Module) -> Task:
        return Task(network, self.inputs, self._schedule)

    @property
    def _schedule(self) -> Schedule:
        return _own_schedule(self, self.recipe.transformer.distiller_epochs, _DISTILLER_LR)

    @cached_property
    def _inner_folds(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each: the lesson's rows to train on, and the positions of the objects left out."""
        lesson = self.lesson
        known = np.flatnonzero(lesson.labels != WITHHELD)
        scenes = self.study.pairs.scenes[lesson.train[known]]
        count = min(self.recipe.transformer.inner_folds, len(np.unique(scenes)))
        parts = share_out(scenes, lesson.labels[known], (1 / count,) * count)
        folds = []
        for part in range(count):
            rest, out = known[parts != part], known[parts == part]
            # A model is always wrong about a class that it never saw, and the distiller would learn
            # to invert it. Such objects keep the logits of the full models.
            is_familiar = np.isin(lesson.labels[out], lesson.labels[rest])
            folds.append((rest, lesson.train[out[is_familiar]]))
        return folds if count > 1 else []

    @cached_property
    def _both_logits(self) -> Tensor:
        """(N, 2, K)."""
        both, *inner = torch.stack([p.logits for p in self.parents], dim=1).split(2, dim=1)
        for logits, (_, left_out) in zip(inner, self._inner_folds, strict=True):
            both[left_out] = logits[left_out]
        both[:, 0] = both[_pictures(self), 0]
        return both


class DistilledStage(PointStage):
    """The same network, start and budget as the student alone, and a loss that imitates."""

    kind = "distilled student"

    @cached_property
    def parents(self) -> list[Stage]:
        """The teacher, and the distiller if the soft targets are its own."""
        given, same = self.recipe.distillation, (self.study, self.recipe, self.lesson, self.seed)
        is_distilled = given.is_soft and given.soft_target == "transformer"
        return [TeacherStage(*same), *([DistillerStage(*same)] if is_distilled else [])]

    def settings(self) -> dict[str, Any]:
        return super().settings() | asdict(self.recipe.distillation)

    def task(self, network: Any) -> Task:
        given, train = self.recipe.distillation, self.lesson.train
        teacher, *distiller = self.parents
        seen, logits = _pictures(self)[train], None
        if given.is_soft:
            logits = distiller[0].logits[train] if distiller else teacher.logits[seen]
        embeddings = teacher.second_outputs(seen) if given.matches_features else None
        imitation = Imitation(given, network.head.width, logits, embeddings)
        return replace(super().task(network), imitation=imitation)


def _pictures(stage: Stage) -> np.ndarray:
    """Whose picture the teacher sees for each object. A shuffle stays inside each part."""
    positions, lesson = np.arange(len(stage.study.pairs.objects)), stage.lesson
    if stage.recipe.distillation.shuffled:
        rng, used = np.random.default_rng(stage.seed), np.concatenate([lesson.train, lesson.val])
        for part in (lesson.train, lesson.val, np.setdiff1d(positions, used)):
            positions[part] = rng.permutation(part)
    return positions
