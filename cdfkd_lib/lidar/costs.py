"""What a method costs when it is used."""

import time
from statistics import median

import numpy as np

from cdfkd_lib.lidar.stage import Stage
from cdfkd_lib.lidar.stages import DistillerStage, TeacherStage
from cdfkd_lib.lidar.teachers import Encoder, crops
from cdfkd_lib.lidar.training import outputs

SCAN_OBJECTS = 60


def cost(stage: Stage) -> np.ndarray:
    """Parameters, and the seconds for a scan's objects from their cut points or crops."""
    objects, network, inputs = stage.study.pairs.objects, stage.load(), stage.inputs
    if isinstance(stage, TeacherStage) and stage.recipe.teacher.is_frozen:  # not from the cache
        network.encoder = Encoder(stage.recipe.teacher, load_weights=False).to(stage.study.device)
        inputs = lambda positions, rng: crops(objects, positions, rng)  # noqa: E731
    positions, times = np.arange(SCAN_OBJECTS) * len(objects) // SCAN_OBJECTS, []
    for _ in range(4):
        start = time.perf_counter()
        outputs(network, inputs, positions)
        times.append(time.perf_counter() - start)
    own = np.array([sum(p.numel() for p in network.parameters()), median(times[1:])])
    return sum(map(cost, stage.parents[:2]), own) if isinstance(stage, DistillerStage) else own
