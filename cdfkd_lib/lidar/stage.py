"""One model to train. The store loads, resumes or trains it, and keeps its logits."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from cdfkd_lib.fingerprint import digest
from cdfkd_lib.lidar.code import code_version
from cdfkd_lib.lidar.config import RECIPE_VERSION, Recipe
from cdfkd_lib.lidar.pairs import Pairs, Sensor, array_digest
from cdfkd_lib.lidar.splits import Lesson
from cdfkd_lib.lidar.training import Task, fit, outputs
from cdfkd_lib.runs.checkpoints import load_tensors, stored_tensors
from cdfkd_lib.runs.store import Run, RunStore


@dataclass(frozen=True)
class Study:
    pairs: Pairs
    store: RunStore
    device: torch.device
    embeddings: dict[str, Tensor] = field(default_factory=dict)  # of frozen teachers, once read


@dataclass(frozen=True, eq=False)
class Stage(ABC):
    study: Study
    recipe: Recipe
    lesson: Lesson
    seed: int

    kind: ClassVar[str]
    sensors: ClassVar[tuple[Sensor, ...]]  # what it needs of an object that it classifies

    @property
    def parents(self) -> list["Stage"]:
        return []

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """All of the recipe that this stage reads."""

    @abstractmethod
    def network(self, is_new: bool) -> nn.Module:
        """One that is not new is about to load its run's weights."""

    @abstractmethod
    def inputs(self, positions: np.ndarray, rng: np.random.Generator | None) -> Tensor: ...

    @abstractmethod
    def task(self, network: nn.Module) -> Task: ...

    @cached_property
    def run(self) -> Run:
        """In whatever state it is."""
        return self.study.store.locate(self._description, code_version(self.kind))

    def with_ancestors(self) -> Iterator["Stage"]:
        """In an order in which they can train."""
        for parent in self.parents:
            yield from parent.with_ancestors()
        yield self

    def finish(self) -> None:
        if self.run.finished:
            return
        for parent in self.parents:
            parent.finish()
        with self.run.locked():
            if self.run.finished:  # by another job, while this one waited
                return
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(self.seed)
                task = self.task(self.network(is_new=True))
            label = f"{self.kind} (seed {self.seed})"
            self.run.update_record(label=label, data=self.study.pairs.name, key=self._description)
            fit(task, self.lesson, self.seed, self.study.device, self.run)

    def load(self) -> nn.Module:
        self.finish()
        with torch.random.fork_rng(devices=[]):  # a child that is being built must not notice
            network = self.network(is_new=False)
        network.load_state_dict(load_tensors(self.run.weights))
        return network.to(self.study.device).eval()

    @cached_property
    def logits(self) -> Tensor:
        """(N, K), of every object."""
        self.finish()
        pairs = self.study.pairs
        key = digest([code_version(self.kind), *map(pairs.digest, self.sensors)])
        everything = np.arange(len(pairs.objects))
        return stored_tensors(
            self.run.folder / "predictions" / f"{key}.safetensors",
            lambda: {"logits": outputs(self.load(), self.inputs, everything)},
        )["logits"]

    def second_outputs(self, positions: np.ndarray) -> Tensor:
        """Embeddings, or a distiller's attention."""
        return outputs(self.load(), self.inputs, positions, which=1)

    @cached_property
    def _description(self) -> dict[str, Any]:
        """All that the run's key follows. It holds no path, and nothing of the test objects."""
        pairs, lesson = self.study.pairs, self.lesson
        parts = lesson.train, lesson.val
        return {
            "study": "lidar",
            "recipe": RECIPE_VERSION,
            "stage": self.kind,
            "settings": self.settings(),
            "seed": self.seed,
            "parents": [parent.run.name for parent in self.parents],
            "classes": pairs.objects.classes,
            "objects": digest([pairs.digest(s, part) for s in self.sensors for part in parts]),
            "labels": digest([array_digest(lesson.labels), array_digest(lesson.val_labels)]),
        }
