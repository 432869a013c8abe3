"""A finished run: its detector, and its detections and scores, each computed once and stored."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cdfkd_lib.data.records import Split
from cdfkd_lib.detection.code import code_version
from cdfkd_lib.detection.config import Architecture
from cdfkd_lib.detection.inference import predict
from cdfkd_lib.detection.metrics import Detections, score
from cdfkd_lib.detection.model import Detector
from cdfkd_lib.fingerprint import digest
from cdfkd_lib.runs import ranks
from cdfkd_lib.runs.checkpoints import (
    load_tensors,
    parts_lock,
    store_parts,
    stored_in_parts,
    stored_tensors,
)
from cdfkd_lib.runs.progress import progress_bar
from cdfkd_lib.runs.store import Run

_PART_IMAGES = 32

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Trained:
    run: Run
    device: torch.device
    draws: int = 1000

    @cached_property
    def _record(self) -> dict:
        return self.run.record()

    @property
    def label(self) -> str:
        return str(self._record["label"])

    @property
    def run_name(self) -> str:
        return self.run.name

    @property
    def seed(self) -> int:
        return int(self._record["key"]["seed"])

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self._record["key"]["classes"])

    @property
    def settings(self) -> dict[str, Any]:
        """Those that differ from the defaults."""
        return dict(self._record["key"]["settings"])

    @property
    def parent(self) -> str | None:
        return self._record["key"]["parent"]

    def load(self) -> Detector:
        """A detector of its own, which can train on."""
        names = {field.name for field in fields(Architecture)}
        settings = {n: v for n, v in self.settings.items() if n in names}
        if settings.get("weights"):  # the digest of a file that is no longer needed
            del settings["weights"]
        model = Detector(Architecture(**settings), len(self.classes), load_weights=False)
        model.load_state_dict(load_tensors(self.run.weights))
        return model.to(self.device)

    @cached_property
    def detector(self) -> Detector:
        """Frozen."""
        return self.load().freeze()

    def detections(self, split: Split) -> Detections:
        path, parts = predictions_path(self.run, split), -(-len(split.images) // _PART_IMAGES)
        if path.is_file():
            stored = load_tensors(path)
        else:
            with self._detecting(split) as detect:
                stored = stored_in_parts(path, parts, detect)
        return Detections(**{name: tensor.numpy() for name, tensor in stored.items()})

    def detect_together(self, split: Split) -> None:
        """Each of torchrun's processes takes its share of the parts, which `detections` joins."""
        path, parts = predictions_path(self.run, split), -(-len(split.images) // _PART_IMAGES)
        with nullcontext() if ranks.rank else parts_lock(path):
            if not ranks.first_says(path.is_file()):
                with self._detecting(split) as detect:
                    store_parts(path, range(ranks.rank, parts, ranks.count), detect)
                ranks.wait()

    @contextmanager
    def _detecting(self, split: Split) -> Iterator[Callable[[int], dict[str, Tensor]]]:
        def detect(part: int) -> dict[str, Tensor]:
            first = part * _PART_IMAGES
            bar.update(first - bar.n)
            found = predict(self.detector, split.images[first : first + _PART_IMAGES], bar.update)
            arrays = vars(replace(found, image=found.image + first))
            return {name: torch.tensor(array) for name, array in arrays.items()}

        label = f"Testing {self.label} on {split.domain}"
        with progress_bar(label, len(split.images), "images") as bar:
            yield detect
            bar.update(len(split.images) - bar.n)

    def scores(self, split: Split) -> dict[tuple[str, str], np.ndarray]:
        """(metric, class) -> the score, then its bootstrap resamples."""

        def compute() -> Arrays:
            found = self.detections(split)
            scores = score(split.images, found, self.classes, self.draws, resample_seed(split))
            return {f"{metric}/{name}": values for (metric, name), values in scores.items()}

        stored = self.measured(split, "scores", compute)
        return {key.partition("/")[::2]: stored[key] for key in sorted(stored)}

    def measured(self, split: Split, what: object, compute: Callable[[], Arrays]) -> Arrays:
        """`compute()`, kept with the run. `what` holds all else that the result depends on."""
        inputs = [predictions_path(self.run, split).stem, split.labels_digest, split.domain]
        key = digest([*inputs, what, code_version("metrics"), self.draws])
        return _stored(self.run.folder / "scores" / f"{key}.safetensors", compute)


def resample_seed(split: Split) -> int:
    """Each domain has resamples of its own, which all methods share."""
    return zlib.crc32(split.domain.encode())


def predictions_path(run: Run, split: Split) -> Path:
    key = digest([split.pixels_digest, code_version("inference")])
    return run.folder / "predictions" / f"{key}.safetensors"


def _stored(path: Path, compute: Callable[[], Arrays]) -> Arrays:
    stored = stored_tensors(path, lambda: {n: torch.tensor(a) for n, a in compute().items()})
    return {name: tensor.numpy() for name, tensor in stored.items()}
