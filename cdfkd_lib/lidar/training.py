"""The one training loop of teachers, point networks and distillers."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cdfkd_lib.lidar.config import Schedule
from cdfkd_lib.lidar.losses import Imitation
from cdfkd_lib.lidar.splits import WITHHELD, Lesson
from cdfkd_lib.runs.device import compute_dtype
from cdfkd_lib.runs.journal import Journal
from cdfkd_lib.runs.store import Run

# Positions of objects, and a generator if they are for training -> a network's input.
Inputs = Callable[[np.ndarray, np.random.Generator | None], Tensor]

# name -> the optimiser, and its learning rate
OPTIMIZERS: dict[str, tuple[Any, float]] = {
    "adamw": (partial(torch.optim.AdamW, fused=True), 1e-2),
    "sgd": (partial(torch.optim.SGD, momentum=0.9), 1e-1),
    "adagrad": (torch.optim.Adagrad, 3e-2),
    "adadelta": (torch.optim.Adadelta, 1.0),
}
MIN_VALIDATION = 100  # objects; with fewer, chance would pick the epoch
_BATCH_WHEN_TESTING = 128


@dataclass(frozen=True)
class Task:
    network: nn.Module
    inputs: Inputs
    schedule: Schedule
    imitation: Imitation | None = None
    encoder_lr_factor: float = 1.0


def rate_factor(step: int, warmup_steps: float) -> float:
    """A straight warm-up, then the inverse square root."""
    return min((step + 1) / warmup_steps, math.sqrt(warmup_steps / (step + 1)))


def fit(task: Task, lesson: Lesson, seed: int, device: torch.device, run: Run) -> None:
    """The run keeps a running average of the weights, from the epoch that validated best."""
    schedule, network = task.schedule, task.network.to(device)
    average, best = (copy.deepcopy(network).requires_grad_(False).eval() for _ in range(2))
    trained = nn.ModuleList([network, task.imitation or nn.Identity()]).to(device).train()
    optimizer, rates = _optimizer(trained, task)
    steps = schedule.epochs * schedule.epoch_steps
    state = nn.ModuleDict({"trained": trained, "average": average, "best": best})
    journal = Journal(run, state, optimizer, steps, "Try a lower `lr`, or `teacher_lr`.")
    draw, follow = _batches(lesson, task), _follower(average, network)
    losses = journal.history.setdefault("val", [])  # at each step, the latest epoch's

    gpus = [device] if device.type == "cuda" else []
    with journal.recording(best), torch.random.fork_rng(gpus):
        for step in range(journal.steps_done, steps):
            if _is_out_of_patience(losses, schedule):
                break
            rng = np.random.default_rng([seed, step])
            torch.manual_seed(rng.integers(2**32))  # for dropout, so that a run resumes exactly
            terms = _losses(task, lesson, draw(rng), rng, step / max(steps - 1, 1), device)
            values = journal.finite(terms)
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                group["lr"] = rate * rate_factor(step, schedule.warmup_share * steps)
            terms["total"].backward()
            optimizer.step()
            optimizer.zero_grad()
            follow(step)

            loss = losses[-1] if losses else math.inf
            if (step + 1) % schedule.epoch_steps == 0:
                loss = _validation_loss(average, task, lesson)
                if loss <= min(losses, default=math.inf):
                    best.load_state_dict(average.state_dict())
            journal.end_step(values | {"val": loss})


@torch.no_grad()
def outputs(network: nn.Module, inputs: Inputs, positions: np.ndarray, which: int = 0) -> Tensor:
    """A network's logits (0), or its second output (1), on the CPU."""
    device = next(network.eval().parameters()).device
    batches = np.array_split(positions, max(-(-len(positions) // _BATCH_WHEN_TESTING), 1))
    with precision(device):
        return torch.cat(
            [network(inputs(b, None).to(device))[which].float().cpu() for b in batches]
        )


def precision(device: torch.device) -> torch.autocast:
    """float16 would need loss scaling, and these networks are too small to gain from it."""
    is_native = compute_dtype(device) == torch.bfloat16
    # A parent may be built and loaded inside, and cached casts would be those of its random start.
    return torch.autocast(device.type, torch.bfloat16, is_native, cache_enabled=False)


def _optimizer(trained: nn.Module, task: Task) -> tuple[torch.optim.Optimizer, list[float]]:
    """With the full learning rates of its groups: a teacher's encoder, and the rest."""
    schedule, named = task.schedule, list(trained.named_parameters())
    groups = [
        {"params": [p for name, p in named if name.startswith("0.encoder.backbone") == in_encoder]}
        for in_encoder in (True, False)
    ]
    create, usual = OPTIMIZERS[schedule.optimizer]
    rate = schedule.lr or usual
    # The others add their decay to the gradient, where AdamW's size would swamp it.
    decay = schedule.weight_decay * (1 if schedule.optimizer == "adamw" else 0.01)
    return create(groups, rate, weight_decay=decay), [rate * task.encoder_lr_factor, rate]


def _batches(lesson: Lesson, task: Task) -> Callable[[np.random.Generator], np.ndarray]:
    """Rows of the lesson. Rare classes come more often. Only an imitator meets the unlabelled."""
    is_known, size = lesson.labels != WITHHELD, task.schedule.batch_size
    known, unknown = np.flatnonzero(is_known), np.flatnonzero(~is_known)
    ends = _class_weights(lesson.labels[known], task.schedule).cumsum()
    share = min(len(unknown) / len(is_known), 0.5) if task.imitation else 0
    extra = round(share * size)

    def draw(rng: np.random.Generator) -> np.ndarray:
        labelled = known[ends.searchsorted(rng.random(size - extra) * ends[-1])]
        return np.concatenate([labelled, rng.choice(unknown, extra)]) if extra else labelled

    return draw


def _class_weights(labels: np.ndarray, schedule: Schedule) -> np.ndarray:
    return np.bincount(labels)[labels] ** -schedule.rare_class_boost


def _losses(
    task: Task,
    lesson: Lesson,
    rows: np.ndarray,
    rng: np.random.Generator,
    progress: float,
    device: torch.device,
) -> dict[str, Tensor]:
    with precision(device):
        logits, embeddings = task.network(task.inputs(lesson.train[rows], rng).to(device))
    logits, labels = logits.float(), torch.from_numpy(lesson.labels[rows]).to(device)
    hard = F.cross_entropy(logits, labels, ignore_index=WITHHELD)
    if task.imitation:
        return task.imitation(hard, logits, embeddings.float(), torch.from_numpy(rows), progress)
    return {"hard": hard, "total": hard + getattr(task.network, "penalty", 0)}


def _follower(average: nn.Module, network: nn.Module) -> Callable[[int], object]:
    """The inverse square root never comes to rest, and an average of the last tenth does."""
    followers, leaders = (
        [tensor for tensor in module.state_dict().values() if tensor.is_floating_point()]
        for module in (average, network)
    )
    return lambda step: torch._foreach_lerp_(followers, leaders, min(10 / (step + 1), 1))


def _is_out_of_patience(losses: list[float], schedule: Schedule) -> bool:
    if not losses or len(losses) % schedule.epoch_steps or losses[-1] == math.inf:
        return False
    return len(losses) - 1 - int(np.argmin(losses)) >= schedule.patience * schedule.epoch_steps


def _validation_loss(network: nn.Module, task: Task, lesson: Lesson) -> float:
    if len(lesson.val) < MIN_VALIDATION:
        return math.inf
    logits, labels = outputs(network, task.inputs, lesson.val), torch.from_numpy(lesson.val_labels)
    each = F.cross_entropy(logits, labels, reduction="none").numpy()
    return float(
        np.float32(np.average(each, weights=_class_weights(lesson.val_labels, task.schedule)))
    )
