"""An epoch and a test on ten times the images, each in a process of its own for its memory."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from multiprocessing import get_context

import psutil

from benchmarks import inputs
from benchmarks.timing import Line, line, seconds
from cdfkd_lib.data.records import Dataset
from cdfkd_lib.detection.presets import PRESETS
from cdfkd_lib.detection.rows import make_experiment
from cdfkd_lib.detection.study import Study
from cdfkd_lib.runs.device import choose_device
from cdfkd_lib.runs.store import RunStore
from cdfkd_lib.runs.workspace import home


def measure() -> Iterator[Line]:
    for repeats in (2, 20):
        data, peak = inputs.dataset(12, repeats), 0
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            worker = psutil.Process(pool.submit(os.getpid).result())
            job = pool.submit(_train_and_test, data)
            while not wait([job], timeout=0.05).done:
                peak = max(peak, worker.memory_info().rss)
        note = f"peak {peak / 1e9:.2f} GB"
        yield line(f"study_{len(data.train.images)}_images", job.result(), note=note)


def _train_and_test(data: Dataset) -> float:
    """Seconds for a teacher's epoch, a student's, and the student's scores."""
    preset = PRESETS["quick"].changed(
        weights=None, short_side=96, epochs=1, student_epochs=1, epoch_size=None
    )
    study = Study(data, RunStore(home() / "runs"), choose_device())
    with inputs.quietly():
        return seconds(lambda: study.trained(make_experiment(preset, "cdfkd")).scores(data.test))
