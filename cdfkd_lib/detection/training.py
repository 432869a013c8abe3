"""The training loop: resume, step, log, save."""

import math
import time

import pandas as pd
import torch
from torch.utils.tensorboard import SummaryWriter

from cdfkd_lib.data.records import Dataset
from cdfkd_lib.detection.config import Experiment
from cdfkd_lib.detection.model import Detector
from cdfkd_lib.detection.sampling import CleanBatches
from cdfkd_lib.detection.step import Updater, step_losses
from cdfkd_lib.runs.checkpoints import load_checkpoint, save_checkpoint, save_tensors
from cdfkd_lib.runs.files import write_atomically
from cdfkd_lib.runs.prefetch import prefetched
from cdfkd_lib.runs.progress import progress_bar
from cdfkd_lib.runs.store import Run

CHECKPOINT_SECONDS = 60
_LOG_STEPS = 10


def train(
    student: Detector, teacher: Detector | None, experiment: Experiment, data: Dataset, run: Run
) -> None:
    """Take `run` from its start, or from its checkpoint, to its final weights."""
    device = student.device
    batches = CleanBatches(experiment, data)
    updater = Updater(student.train(), experiment.schedule, len(batches))
    resumes = run.checkpoint.is_file()
    history = load_checkpoint(run.checkpoint, student, updater.optimizer) if resumes else {}
    steps = range(len(history.get("total", ())), len(batches))
    record, saved_at = run.record(), time.monotonic()
    began = saved_at - record.get("seconds", 0)
    run.update_record(step=steps.start, steps=steps.stop)

    with (
        SummaryWriter(str(run.folder / "tensorboard"), purge_step=steps.start) as board,
        progress_bar(f"Training {record['label']}", steps.stop, "steps", steps.start) as bar,
    ):
        for step, clean in zip(steps, prefetched(batches.__getitem__, steps, device), strict=True):
            terms = step_losses(student, teacher, clean.to(device), experiment, step)
            values = dict(zip(terms, torch.stack([*terms.values()]).tolist(), strict=True))
            if not all(map(math.isfinite, values.values())):
                listed = ", ".join(f"{name} = {value:.4g}" for name, value in values.items())
                raise _diverged(run, f"The loss is not finite at step {step}: {listed}.")
            updater.update(terms["total"], step)

            for name, value in values.items():
                history.setdefault(name, []).append(value)
                if step % _LOG_STEPS == 0:
                    recent = history[name][-_LOG_STEPS:]
                    board.add_scalar(f"loss/{name}", sum(recent) / len(recent), step)
            bar.set_postfix_str(f"loss {values['total']:.3f}", refresh=False)
            bar.update()
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                _require_finite_weights(student, run, step)
                save_checkpoint(run.checkpoint, student, updater.optimizer, history)
                saved_at = time.monotonic()
                run.update_record(step=step + 1, seconds=round(saved_at - began, 1))

    _require_finite_weights(student, run, steps.stop - 1)
    losses = pd.DataFrame(history).sort_index(axis=1)  # a checkpoint keeps no order
    write_atomically(run.losses, losses.to_csv(index_label="step", float_format="%.6g"))
    run.update_record(step=steps.stop, seconds=round(time.monotonic() - began, 1))
    save_tensors(run.weights, student.state_dict())
    run.checkpoint.unlink(missing_ok=True)


def _require_finite_weights(model: Detector, run: Run, step: int) -> None:
    """A finite loss can still have an infinite gradient, which must not reach the disk."""
    for name, tensor in model.state_dict().items():
        if not tensor.isfinite().all():
            raise _diverged(run, f"The weights {name} are not finite after step {step}.")


def _diverged(run: Run, what: str) -> FloatingPointError:
    kept = f" The last checkpoint stays in {run.folder}." if run.checkpoint.is_file() else ""
    return FloatingPointError(f"{what}{kept} Try a lower `lr`, `alpha` or `beta`.")
