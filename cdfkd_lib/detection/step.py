"""One training step: the two views, the losses, and the update."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from cdfkd_lib.data.records import Dataset
from cdfkd_lib.detection.config import Experiment, Schedule
from cdfkd_lib.detection.losses import global_loss, instance_loss, total_loss
from cdfkd_lib.detection.model import Batch, Detector, Features
from cdfkd_lib.detection.sampling import Draw, random_stream
from cdfkd_lib.detection.views import student_views, working_scale
from cdfkd_lib.runs.device import compute_dtype


def new_detector(experiment: Experiment, data: Dataset) -> Detector:
    """An untrained detector: the same for the same seed, with anchors for the training boxes."""
    sizes = [
        np.sqrt((image.boxes[:, 2:] - image.boxes[:, :2]).prod(axis=1))[~image.difficult]
        * working_scale(image.width, image.height, experiment.architecture.short_side)
        for image in data.train.images
    ]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(experiment.seed)
        return Detector(experiment.architecture, len(data.classes), np.concatenate(sizes))


def step_losses(
    student: nn.Module, teacher: Detector | None, clean: Batch, experiment: Experiment, step: int
) -> dict[str, Tensor]:
    """Every loss term by name, unweighted, and eq. 3 as `total`. `student` may be wrapped."""
    method = experiment.method
    seen = student_views(clean, method, random_stream(experiment, Draw.STUDENT_VIEW, step))
    rng = random_stream(experiment, Draw.EXAMPLES, step)
    terms, own = student(seen, rng, method.features, method.hard_regions)
    with torch.no_grad():
        wanted = teacher.features(clean, method.features) if teacher else []

    detection = torch.stack([*terms.values()]).sum()
    extra = {}
    if teacher:
        levels = list(zip(wanted, own, strict=True))

        def over_levels(loss: Callable[[Features, Features], Tensor]) -> Tensor:
            return torch.stack([loss(*level) for level in levels]).mean()

        terms |= {"global": over_levels(global_loss), "instance": over_levels(instance_loss)}
        extra = {f"extra_{i}": over_levels(loss) for i, loss in enumerate(method.extra_losses)}
    distilled = terms.get("global", 0.0), terms.get("instance", 0.0)
    total = total_loss(detection, *distilled, method.alpha, method.beta) + sum(extra.values())
    return terms | extra | {"total": total}


def rate_factor(schedule: Schedule, step: int, steps: int) -> float:
    """The share of the full learning rate at `step` of `steps`."""
    warmup = min(1.0, (step + 1) / max(schedule.warmup_steps, 1))
    if schedule.decay == "cosine":
        return warmup * (1 + math.cos(math.pi * step / steps)) / 2
    return warmup * 0.1 ** sum(step >= round(share * steps) for share in schedule.decay_at)


class Updater:
    """The optimiser, with its schedule, gradient clipping and, for float16, loss scaling."""

    def __init__(self, model: Detector, schedule: Schedule, steps: int) -> None:
        self._schedule, self._steps = schedule, steps
        trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self._parameters = list(trained.values())
        groups = [
            {"params": [p for n, p in trained.items() if n.startswith("backbone.") == in_backbone]}
            for in_backbone in (True, False)
        ]
        lr, decay, momentum = schedule.lr, schedule.weight_decay, schedule.momentum
        is_half = compute_dtype(model.device) == torch.float16
        self.optimizer = (
            # Fused SGD leaves its momentum unset when loss scaling skips the first step.
            torch.optim.SGD(groups, lr, momentum, weight_decay=decay, fused=not is_half)
            if schedule.optimizer == "sgd"
            else torch.optim.AdamW(groups, lr, (momentum, 0.999), weight_decay=decay, fused=True)
        )
        self._scaler = torch.amp.GradScaler(model.device.type, enabled=is_half)

    def update(self, loss: Tensor, step: int) -> None:
        rate = self._schedule.lr * rate_factor(self._schedule, step, self._steps)
        backbone, heads = self.optimizer.param_groups
        backbone["lr"], heads["lr"] = rate * self._schedule.backbone_lr_factor, rate
        self._scaler.scale(loss).backward()
        if self._schedule.max_grad_norm is not None:
            self._scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(
                self._parameters, self._schedule.max_grad_norm, foreach=True
            )
        self._scaler.step(self.optimizer)
        self._scaler.update()
        self.optimizer.zero_grad()
