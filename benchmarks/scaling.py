"""An epoch and a test on ten times the images, each in a process of its own for its memory."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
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
    for repeats in (4, 40):
        data = inputs.dataset(12, repeats)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            taken, memory = process.submit(_train_and_test, data).result()
        yield line(f"study_{len(data.train.images)}_images", taken, note=f"{memory / 1e9:.2f} GB")


def _train_and_test(data: Dataset) -> tuple[float, int]:
    """Seconds for a teacher's and a student's epoch and a test, and the memory held after them."""
    preset = PRESETS["quick"].changed(
        weights=None, short_side=96, epochs=1, student_epochs=1, epoch_size=None
    )
    study = Study(data, RunStore(home() / "runs"), choose_device())
    with inputs.quietly():
        taken = seconds(lambda: study.scores(make_experiment(preset, "cdfkd"), data.test))
    return taken, psutil.Process().memory_info().rss
