"""Before training: what is reused, what is trained, and about how long it will take."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import torch

from cdfkd_lib.detection.config import Architecture, Experiment, Method, Schedule
from cdfkd_lib.detection.inference import BATCH_SIZE, predict
from cdfkd_lib.detection.rows import Row
from cdfkd_lib.detection.sampling import CleanBatches
from cdfkd_lib.detection.step import Updater, new_detector, step_losses
from cdfkd_lib.detection.study import Study
from cdfkd_lib.detection.trained import predictions_path

_TEACHER_COST = 0.3  # of a plain step: its backbone alone, forward only
_CORRUPTION_COST = 0.15
_PROBE_SECONDS = 4


@dataclass(frozen=True)
class Job:
    row: Row
    run: str
    action: str
    steps: int  # still to take
    seconds: float  # estimated, testing included


def plan(study: Study, rows: Sequence[Row], tests: bool = True) -> list[Job]:
    """A job for each row, and for each teacher that the rows need. It trains nothing."""
    tested = {row.experiment for row in rows}
    teachers = dict.fromkeys(
        row.experiment.teacher for row in rows if not study.locate(row.experiment).finished
    )
    needed = [Row("baseline", teacher) for teacher in teachers if teacher and teacher not in tested]
    probe = cache(lambda architecture, schedule: _probe(study, architecture, schedule))
    first_row: dict[str, Row] = {}
    jobs = []
    for row in [*needed, *rows]:
        experiment, run = row.experiment, study.locate(row.experiment)
        if (first := first_row.setdefault(run.name, row)) is not row:
            jobs.append(Job(row, run.name, f"same as {first.method}", 0, 0.0))
            continue
        done = run.record().get("step", 0) if run.checkpoint.is_file() else 0
        steps = 0 if run.finished else len(CleanBatches(experiment, study.data)) - done
        splits = study.data.test_splits if tests and experiment in tested else ()
        images = sum(len(s.images) for s in splits if not predictions_path(run, s).is_file())
        seconds = 0.0
        if steps or images:
            # Neither the length nor the rate changes what a step costs.
            step, image = probe(
                experiment.architecture, replace(experiment.schedule, epochs=1, lr=1e-9)
            )
            seconds = steps * step * _relative_cost(experiment.method) + images * image
        action = "reuse" if run.finished else "resume" if done else "train"
        jobs.append(Job(row, run.name, action, steps, seconds))
    return jobs


def _relative_cost(method: Method) -> float:
    low, high = method.min_scale, method.max_scale
    altered = method.corrupts + method.relit_share
    mean_area = (low**2 + low * high + high**2) / 3
    return mean_area + _TEACHER_COST * method.distils + _CORRUPTION_COST * altered


def _probe(study: Study, architecture: Architecture, schedule: Schedule) -> tuple[float, float]:
    """Seconds for a plain step and for testing an image, timed on a spare detector."""
    experiment = Experiment(architecture, schedule, Method())
    model = new_detector(experiment, study.data).to(study.device)
    batches = CleanBatches(experiment, study.data)
    updater = Updater(model, schedule, len(batches))
    images = study.data.test.images[:BATCH_SIZE]

    def step() -> None:
        updater.update(
            step_losses(model, None, batches[0].to(study.device), experiment, 0)["total"], 0
        )

    def timed(work: Callable[[], object]) -> float:
        """The best of a few calls, as the first ones build kernels and map memory."""
        times: list[float] = []
        while len(times) < 2 or (len(times) < 5 and sum(times) < _PROBE_SECONDS):
            start = time.perf_counter()
            work()
            if study.device.type == "cuda":
                torch.cuda.synchronize(study.device)
            times.append(time.perf_counter() - start)
        return min(times)

    return timed(step), timed(lambda: predict(model, images)) / len(images)
