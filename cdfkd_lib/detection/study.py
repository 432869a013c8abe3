"""Experiments on one data set, turned into runs, detections and scores. Nothing is done twice."""

import hashlib
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cdfkd_lib.data.records import Dataset, Split
from cdfkd_lib.detection.config import RECIPE_VERSION, Experiment, Method
from cdfkd_lib.detection.inference import predict
from cdfkd_lib.detection.metrics import Detections, score
from cdfkd_lib.detection.model import Detector
from cdfkd_lib.detection.step import new_detector
from cdfkd_lib.detection.training import train
from cdfkd_lib.fingerprint import code_fingerprint, digest
from cdfkd_lib.runs.checkpoints import load_tensors, save_tensors
from cdfkd_lib.runs.progress import progress_bar
from cdfkd_lib.runs.store import CodeChangedError, Run, RunStore, changed_settings

_SHARED_CODE = ("detection/model", "detection/views.py", "data/images.py")
_CODE = {
    "training": (
        *_SHARED_CODE,
        "corruptions",
        "detection/losses.py",
        "detection/sampling.py",
        "detection/step.py",
    ),
    "inference": (*_SHARED_CODE, "detection/inference.py"),
    "metrics": ("detection/metrics",),
}
_AS_IMPORTED = {job: code_fingerprint(places) for job, places in _CODE.items()}


@dataclass(frozen=True)
class Study:
    data: Dataset
    store: RunStore
    device: torch.device
    draws: int = 1000

    def locate(self, experiment: Experiment) -> Run:
        """The experiment's run, in whatever state it is."""
        return self.store.locate(self._describe(experiment), _code("training"))

    def run(self, experiment: Experiment, label: str | None = None) -> Run:
        """The finished run: loaded, resumed or trained, and its teacher first."""
        run = self.locate(experiment)
        if run.finished:
            return run
        if experiment.teacher:
            self.run(experiment.teacher)
        role = "baseline" if experiment.method == Method() and not experiment.teacher else "student"
        label = label or f"{role} (seed {experiment.seed})"
        with run.locked():
            if not run.finished:  # another job may have finished it while this one waited
                student = self.starting_detector(experiment)
                distils = experiment.teacher and experiment.method.distils
                teacher = (
                    self.detector(experiment.teacher) if experiment.teacher and distils else None
                )
                run.update_record(label=label, data=self.data.name, key=self._describe(experiment))
                train(student, teacher, experiment, self.data, run)
        return run

    def detector(self, experiment: Experiment) -> Detector:
        """The trained detector, frozen."""
        return self._loaded(experiment).eval().requires_grad_(False)

    def starting_detector(self, experiment: Experiment) -> Detector:
        """The detector as the experiment's first step finds it."""
        if experiment.teacher and experiment.starts_from_teacher:
            return self._loaded(experiment.teacher)
        return new_detector(experiment, self.data).to(self.device)

    def is_predicted(self, experiment: Experiment, split: Split) -> bool:
        return _predictions_path(self.locate(experiment), split).is_file()

    def detections(self, experiment: Experiment, split: Split) -> Detections:
        run = self.run(experiment)

        def compute() -> dict[str, np.ndarray]:
            label = f"Testing {run.record()['label']} on {split.domain}"
            with progress_bar(label, len(split.images), "images") as bar:
                return vars(predict(self.detector(experiment), split.images, bar.update))

        return Detections(**_cached(_predictions_path(run, split), compute))

    def scores(self, experiment: Experiment, split: Split) -> dict[tuple[str, str], np.ndarray]:
        """(metric, class) -> the score, then its bootstrap resamples."""
        run = self.run(experiment)
        # Each domain has resamples of its own, which all methods share.
        seed = zlib.crc32(split.domain.encode())

        def compute() -> dict[str, np.ndarray]:
            found = self.detections(experiment, split)
            scores = score(split.images, found, self.data.classes, self.draws, seed)
            return {f"{metric}/{name}": values for (metric, name), values in scores.items()}

        predictions = _predictions_path(run, split).stem
        key = digest([predictions, split.labels_digest, _code("metrics"), self.draws, seed])
        stored = _cached(run.folder / "scores" / f"{key}.safetensors", compute)
        return {key.partition("/")[::2]: stored[key] for key in sorted(stored)}

    def _loaded(self, experiment: Experiment) -> Detector:
        weights = load_tensors(self.run(experiment).weights)
        model = Detector(experiment.architecture, len(self.data.classes), load_weights=False)
        model.load_state_dict(weights)
        return model.to(self.device)

    def _describe(self, experiment: Experiment) -> dict[str, Any]:
        """All that a run's key follows. It holds no path, so data and workspace can move."""
        settings = changed_settings(experiment.architecture)
        if file := settings.get("weights"):
            with Path(file).open("rb") as opened:
                settings["weights"] = f"sha256 {hashlib.file_digest(opened, 'sha256').hexdigest()}"
        return {
            "study": "detection",
            "recipe": RECIPE_VERSION,
            "settings": settings
            | changed_settings(experiment.schedule)
            | changed_settings(experiment.method),
            "seed": experiment.seed,
            "parent": experiment.teacher and self.locate(experiment.teacher).name,
            "starts_from_parent": experiment.starts_from_teacher,
            "classes": self.data.classes,
            "images": self.data.train.pixels_digest,
            "labels": self.data.train.labels_digest,
        }


def _code(job: str) -> str:
    if code_fingerprint(_CODE[job]) != _AS_IMPORTED[job]:
        raise CodeChangedError(
            f"The {job} code was edited after it was imported. Restart the kernel."
        )
    return _AS_IMPORTED[job]


def _predictions_path(run: Run, split: Split) -> Path:
    return (
        run.folder
        / "predictions"
        / f"{digest([split.pixels_digest, _code('inference')])}.safetensors"
    )


def _cached(path: Path, compute: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    if not path.is_file():
        save_tensors(path, {name: torch.tensor(array) for name, array in compute().items()})
    return {name: tensor.numpy() for name, tensor in load_tensors(path).items()}
