"""A trained point network on its own: a scan and boxes in, and no camera."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from cdfkd_lib.data.scans.records import Boxes
from cdfkd_lib.errors import InputError
from cdfkd_lib.lidar.clouds import sample_points
from cdfkd_lib.lidar.networks import create_network
from cdfkd_lib.lidar.training import outputs
from cdfkd_lib.runs.checkpoints import load_tensors
from cdfkd_lib.runs.store import Run


@dataclass(frozen=True)
class Classifier:
    network: nn.Module
    classes: tuple[str, ...]
    points: int

    @classmethod
    def load(cls, folder: Path | str, device: torch.device | str = "cpu") -> "Classifier":
        """From a run's folder alone."""
        run = Run(Path(folder))
        key = run.record().get("key", {})
        if not run.finished or "network" not in key["settings"]:
            raise InputError(f"{folder} is no finished run of a point network.")
        network = create_network(key["settings"]["network"], len(key["classes"]))
        network.load_state_dict(load_tensors(run.weights))
        return cls(network.to(device).eval(), tuple(key["classes"]), key["settings"]["points"])

    def probabilities(self, scan: np.ndarray, boxes: Boxes) -> np.ndarray:
        """(boxes, classes) for a scan (P, 4). A box without points gets equal ones."""
        members = boxes.members(scan)
        counts = np.array([len(own) for own in members], int)
        logits = torch.zeros(len(members), len(self.classes))
        if len(held := np.flatnonzero(counts)):
            points, starts = scan[np.concatenate(members)], counts.cumsum() - counts

            def inputs(own: np.ndarray, _: object) -> Tensor:
                return sample_points(points, starts[own], counts[own], self.points)

            logits[held] = outputs(self.network, inputs, held)
        return logits.softmax(dim=1).numpy()
