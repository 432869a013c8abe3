"""The training loop."""

from cdfkd_lib.data.records import Dataset
from cdfkd_lib.detection.config import Experiment
from cdfkd_lib.detection.model import Detector
from cdfkd_lib.detection.sampling import CleanBatches
from cdfkd_lib.detection.step import Updater, step_losses
from cdfkd_lib.runs import ranks
from cdfkd_lib.runs.journal import Journal
from cdfkd_lib.runs.prefetch import prefetched
from cdfkd_lib.runs.store import Run


def train(
    student: Detector, teacher: Detector | None, experiment: Experiment, data: Dataset, run: Run
) -> None:
    """Take `run` from its start, or from its checkpoint, to its final weights."""
    device = student.device
    batches = CleanBatches(experiment, data)
    updater = Updater(student.train(), experiment.schedule, len(batches))
    advice = "Try a lower `lr`, `alpha` or `beta`."
    journal = Journal(run, student, updater.optimizer, len(batches), advice)
    steps = range(journal.steps_done, len(batches))
    shared = ranks.averaging_gradients(student)

    with journal.recording(student, always_show=True):
        for step, clean in zip(steps, prefetched(batches.__getitem__, steps, device), strict=True):
            terms = step_losses(shared, teacher, clean.to(device), experiment, step)
            values = journal.finite(terms)
            updater.update(terms["total"], step)
            journal.end_step(values)
