"""The study's data: objects with their scenes, and digests that follow their content."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from cdfkd_lib.data.scans.objects import Objects
from cdfkd_lib.data.scans.records import Recording

Sensor = Literal["points", "crops"]


@dataclass(frozen=True, eq=False)
class Pairs:
    name: str
    objects: Objects
    scenes: np.ndarray  # (N,) names

    @classmethod
    def of(cls, recording: Recording, objects: Objects) -> "Pairs":
        scenes = np.array([recording.scenes[number] for number in objects.frames.tolist()])
        return cls(recording.name, objects, scenes)

    @cached_property
    def point_counts(self) -> np.ndarray:
        return np.diff(self.objects.point_bounds)

    @cached_property
    def ranges(self) -> np.ndarray:
        """Metres from the LiDAR to each object's mean point, seen from above."""
        sums = np.add.reduceat(self.objects.all_points[:, :2], self.objects.point_bounds[:-1])
        return np.linalg.norm(sums, axis=1) / self.point_counts

    def digest(self, sensor: Sensor, positions: np.ndarray | slice = slice(None)) -> str:
        return array_digest(self._digests[sensor][positions])

    @cached_property
    def _digests(self) -> dict[str, np.ndarray]:
        objects = self.objects
        columns = {
            "points": (objects.all_points, objects.point_bounds),
            "crops": (objects.all_crops, objects.crop_bounds),
        }
        return {
            sensor: np.array([array_digest(values[i:j]) for i, j in pairwise(bounds)], "S16")
            for sensor, (values, bounds) in columns.items()
        }


def array_digest(array: np.ndarray) -> str:
    return hashlib.sha256(array.tobytes()).hexdigest()[:16]
