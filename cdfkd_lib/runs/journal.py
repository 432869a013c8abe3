"""What every training loop does beside learning: resume, log, refuse what is not finite, save."""

import errno
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
import torch
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from cdfkd_lib.errors import InputError
from cdfkd_lib.runs import ranks
from cdfkd_lib.runs.checkpoints import load_checkpoint, save_checkpoint, save_tensors
from cdfkd_lib.runs.files import write_atomically
from cdfkd_lib.runs.progress import progress_bar
from cdfkd_lib.runs.store import Run

CHECKPOINT_SECONDS = 60
QUIET_SECONDS = 10  # a sweep has hundreds of shorter runs, which need no bar each
_LOG_STEPS = 10


class Journal:
    """Making it restores `model` and `optimizer` from the run's checkpoint, if there is one."""

    def __init__(
        self, run: Run, model: nn.Module, optimizer: torch.optim.Optimizer, steps: int, advice: str
    ) -> None:
        """`advice` ends the message of a run that diverges."""
        self._run, self._model, self._optimizer, self._advice = run, model, optimizer, advice
        self._steps = steps
        resumes = run.checkpoint.is_file()
        self.history = load_checkpoint(run.checkpoint, model, optimizer) if resumes else {}
        if len(ranks.gathered(torch.tensor([self.steps_done])).unique()) > 1:
            raise InputError(f"The processes see different checkpoints in {run.folder}. Share it.")
        self._saved_at = time.monotonic()
        self._began = self._saved_at - run.record().get("seconds", 0)
        if ranks.rank == 0:
            run.update_record(step=self.steps_done, steps=steps)

    @property
    def steps_done(self) -> int:
        return len(self.history.get("total", ()))

    @contextmanager
    def recording(self, result: nn.Module, always_show: bool = False) -> Iterator[None]:
        """If the block ends well, the run is finished, with the weights of `result`."""
        try:
            if ranks.rank:
                yield
            else:
                folder = str(self._run.folder / "tensorboard")
                label, done = f"Training {self._run.record().get('label')}", self.steps_done
                delay = 0 if always_show else QUIET_SECONDS
                with (
                    SummaryWriter(folder, purge_step=done) as self._board,
                    progress_bar(label, self._steps, "steps", done, delay) as self._bar,
                ):
                    yield
                self._finish(result)
        except BaseException as error:
            if remedy := _remedy(error):
                error.add_note(f"{remedy}{self._kept()}")
            raise
        ranks.wait()

    def _finish(self, result: nn.Module) -> None:
        run = self._run
        self._require_finite_weights()
        losses = pd.DataFrame(self.history).sort_index(axis=1)  # a checkpoint keeps no order
        write_atomically(run.losses, losses.to_csv(index_label="step", float_format="%.6g"))
        self._note_progress()
        save_tensors(run.weights, result.state_dict())
        run.checkpoint.unlink(missing_ok=True)

    def finite(self, terms: dict[str, Tensor]) -> dict[str, float]:
        """The terms as numbers, averaged over torchrun's processes. Call it before the update."""
        own = torch.stack([*terms.values()]).detach()[None]
        values = dict(zip(terms, ranks.gathered(own).mean(dim=0).tolist(), strict=True))
        if not all(map(math.isfinite, values.values())):
            listed = ", ".join(f"{name} = {value:.4g}" for name, value in values.items())
            raise self._diverged(f"The loss is not finite at step {self.steps_done}: {listed}.")
        return values

    def end_step(self, values: dict[str, float]) -> None:
        step = self.steps_done
        for name, value in values.items():
            self.history.setdefault(name, []).append(value)
        if ranks.rank:
            return
        if step % _LOG_STEPS == 0:
            for name in values:
                recent = self.history[name][-_LOG_STEPS:]
                self._board.add_scalar(f"loss/{name}", sum(recent) / len(recent), step)
        self._bar.set_postfix_str(f"loss {values['total']:.3f}", refresh=False)
        self._bar.update()
        if time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
            self._require_finite_weights()
            save_checkpoint(self._run.checkpoint, self._model, self._optimizer, self.history)
            self._note_progress()

    def _note_progress(self) -> None:
        self._saved_at = time.monotonic()
        seconds = round(self._saved_at - self._began, 1)
        self._run.update_record(step=self.steps_done, seconds=seconds)

    def _require_finite_weights(self) -> None:
        """A finite loss can still have an infinite gradient, which must not reach the disk."""
        for name, tensor in self._model.state_dict().items():
            if not tensor.isfinite().all():
                step = self.steps_done - 1
                raise self._diverged(f"The weights {name} are not finite after step {step}.")

    def _diverged(self, what: str) -> FloatingPointError:
        return FloatingPointError(f"{what}{self._kept()} {self._advice}")

    def _kept(self) -> str:
        run = self._run
        return f" The last checkpoint stays in {run.folder}." if run.checkpoint.is_file() else ""


def _remedy(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "Run this again to go on from the last checkpoint."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Make room, as with `cdfkd runs --remove`, and run this again."
    # On a CPU, torch raises a plain RuntimeError.
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "DefaultCPUAllocator" in str(
        error
    ):
        return (
            "Memory ran out. Free some and run this again, or start another run with a smaller "
            "`batch_size` or smaller inputs in `settings`."
        )
    return ""
