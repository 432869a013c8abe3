"""Experiments on one data set, turned into finished runs. Nothing is trained twice."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch

from cdfkd_lib.data.records import Dataset
from cdfkd_lib.detection.code import code_version
from cdfkd_lib.detection.config import RECIPE_VERSION, Experiment, Method
from cdfkd_lib.detection.model import Detector
from cdfkd_lib.detection.step import new_detector
from cdfkd_lib.detection.trained import Trained
from cdfkd_lib.detection.training import train
from cdfkd_lib.errors import InputError, require_choice
from cdfkd_lib.fingerprint import file_digest
from cdfkd_lib.runs import ranks
from cdfkd_lib.runs.store import Run, RunStore, changed_settings


@dataclass(frozen=True)
class Study:
    data: Dataset
    store: RunStore
    device: torch.device
    draws: int = 1000

    def locate(self, experiment: Experiment) -> Run:
        """The experiment's run, in whatever state it is."""
        return self.store.locate(self._describe(experiment), code_version("training"))

    def trained(self, experiment: Experiment, label: str | None = None) -> Trained:
        """The finished run: loaded, resumed or trained, and its teacher first."""
        run = self.locate(experiment)
        if not ranks.first_says(run.finished):
            self._finish(run, experiment, label)
        return Trained(run, self.device, self.draws)

    def stored(self, name: str) -> Trained:
        """A finished run by its folder's name, whatever its settings were."""
        finished = {run.name: run for run in self.store.runs() if run.finished}
        require_choice("run", name, finished)
        trained = Trained(finished[name], self.device, self.draws)
        if trained.classes != self.data.classes:
            raise InputError(
                f"Run {name} detects {', '.join(trained.classes)}, but {self.data.name} has "
                f"{', '.join(self.data.classes)}."
            )
        return trained

    def starting_detector(self, experiment: Experiment) -> Detector:
        """The detector as the experiment's first step finds it."""
        if experiment.teacher and experiment.starts_from_teacher:
            return self.trained(experiment.teacher).load()
        return new_detector(experiment, self.data).to(self.device)

    def _finish(self, run: Run, experiment: Experiment, label: str | None) -> None:
        parent = self.trained(experiment.teacher) if experiment.teacher else None
        role = "baseline" if experiment.method == Method() and not parent else "student"
        with nullcontext() if ranks.rank else run.locked():
            if ranks.first_says(run.finished):  # by another job, while this one waited
                return
            student = self.starting_detector(experiment)
            teacher = parent.detector if parent and experiment.method.distils else None
            if ranks.rank == 0:
                run.update_record(
                    label=label or f"{role} (seed {experiment.seed})",
                    data=self.data.name,
                    key=self._describe(experiment),
                )
            train(student, teacher, experiment, self.data, run)

    def _describe(self, experiment: Experiment) -> dict[str, Any]:
        """All that a run's key follows. It holds no path, so data and workspace can move."""
        return {
            "study": "detection",
            "recipe": RECIPE_VERSION,
            "settings": keyed_settings(experiment),
            "seed": experiment.seed,
            "parent": experiment.teacher and self.locate(experiment.teacher).name,
            "starts_from_parent": experiment.starts_from_teacher,
            "classes": self.data.classes,
            "images": self.data.train.pixels_digest,
            "labels": self.data.train.labels_digest,
        }


def keyed_settings(experiment: Experiment) -> dict[str, Any]:
    """The settings as run.json holds them."""
    settings = changed_settings(experiment.architecture)
    if file := settings.get("weights"):
        settings["weights"] = file_digest(file)
    return settings | changed_settings(experiment.schedule) | changed_settings(experiment.method)
