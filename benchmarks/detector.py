"""A training step and inference, against torchvision with the same weights and RoI counts."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace

import torch
from torch import nn
from torchvision.ops import FrozenBatchNorm2d

from benchmarks import inputs
from benchmarks.timing import Line, line, medians
from benchmarks.twin import as_inputs, torchvision_twin
from cdfkd_lib.detection.config import Architecture, Experiment, Method, Schedule
from cdfkd_lib.detection.model import Batch, Detector
from cdfkd_lib.detection.presets import PRESETS
from cdfkd_lib.detection.step import Updater, step_losses
from cdfkd_lib.runs.device import choose_device, compute_dtype, mixed_precision

DEVICE = choose_device()
RESNET18 = Architecture("resnet18")  # with torchvision's default heads and RoI counts
SCHEDULE = Schedule(lr=1e-3, warmup_steps=0, decay_at=())
ROUNDS = 10 if DEVICE.type == "cuda" else 1  # a GPU's steps are short, and their times vary more
TUNED = f"tuned torchvision, {str(compute_dtype(DEVICE)).removeprefix('torch.')}"


def measure() -> Iterator[Line]:
    model, batch = inputs.detector(RESNET18).to(DEVICE), inputs.batch(2, 640, 360).to(DEVICE)
    plain = torchvision_twin(model, 360).to(DEVICE)
    ours, tuned_s, default_s = timed(
        our_step(model, batch), peer_step(tuned(plain), batch), peer_step(plain, batch, False)
    )
    yield line("train_step", ours, "torchvision at its defaults", default_s)
    yield line("train_step_tuned_peer", ours, TUNED, tuned_s)
    yield inference("inference", model, batch)

    standard = PRESETS["standard"].architecture
    others = {
        "standard_preset": (standard, inputs.batch(4, 384, 256), inputs.batch(4, 960, 540)),
        "odd_size": (RESNET18, inputs.batch(3, 371, 247), inputs.batch(3, 371, 247)),
        "64_px": (RESNET18, inputs.batch(4, 64, 64), inputs.batch(4, 64, 64)),
        "200_boxes": (RESNET18, inputs.batch(1, 640, 360, boxes=200), None),
        "4k": (standard, None, inputs.batch(1, 3840, 2160)),
        "resnet101": (replace(RESNET18, backbone="resnet101"), inputs.batch(1, 640, 360), None),
    }
    if DEVICE.type == "cuda":
        full_size = inputs.batch(4, 1067, 600)
        others["paper_preset"] = PRESETS["paper"].architecture, full_size, full_size
    for name, (architecture, trained, tested) in others.items():
        model = inputs.detector(architecture).to(DEVICE)
        if trained:
            trained = trained.to(DEVICE)
            peer = tuned(torchvision_twin(model, min(trained.sizes[0])))
            ours, theirs = timed(our_step(model, trained), peer_step(peer, trained), repeats=2)
            yield line(f"train_step_{name}", ours, TUNED, theirs)
        if tested:
            yield inference(f"inference_{name}", model, tested.to(DEVICE), repeats=2)
    yield convolution_rate()


def timed(*sides: Callable[[], object], repeats: int = 5) -> list[float]:
    return medians(*sides, repeats=repeats * ROUNDS, warm_ups=ROUNDS)


def tuned(twin: nn.Module) -> nn.Module:
    """For training. Channels-last is the faster layout in half precision, but not in float32."""
    is_plain = compute_dtype(DEVICE) == torch.float32
    layout = torch.contiguous_format if is_plain else torch.channels_last
    return copy.deepcopy(twin).to(DEVICE, memory_format=layout)


def precast(twin: nn.Module) -> nn.Module:
    """For inference. In float32, a frozen BatchNorm would turn each map back to float32."""
    twin = copy.deepcopy(twin).eval().to(DEVICE, memory_format=torch.channels_last)
    for layer in twin.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear | FrozenBatchNorm2d):
            layer.to(compute_dtype(DEVICE))
    return twin


def our_step(model: Detector, batch: Batch) -> Callable[[], None]:
    experiment = Experiment(model.architecture, SCHEDULE, Method())
    updater = Updater(model.train(), SCHEDULE, steps=1)
    return lambda: updater.update(step_losses(model, None, batch, experiment, 0)["total"], 0)


def peer_optimizer(twin: nn.Module, fused: bool = True) -> torch.optim.Optimizer:
    trained = [p for p in twin.parameters() if p.requires_grad]
    return torch.optim.SGD(trained, SCHEDULE.lr, 0.9, weight_decay=1e-4, fused=fused or None)


def peer_step(twin: nn.Module, batch: Batch, is_tuned: bool = True) -> Callable[[], None]:
    optimizer, (images, targets) = peer_optimizer(twin.train(), is_tuned), as_inputs(batch)

    def step() -> None:
        with mixed_precision(DEVICE) if is_tuned else torch.autocast(DEVICE.type, enabled=False):
            loss = sum(twin(images, targets).values())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def inference(name: str, model: Detector, batch: Batch, repeats: int = 5) -> Line:
    peer = precast(torchvision_twin(model, min(batch.sizes[0])))
    images, _ = as_inputs(batch)
    model = copy.deepcopy(model).freeze()
    with torch.inference_mode(), mixed_precision(DEVICE):
        ours, theirs = timed(lambda: model.detect(batch), lambda: peer(images), repeats=repeats)
    return line(name, ours, TUNED, theirs)


def convolution_rate() -> Line:
    """The ceiling: one large 3x3 convolution, as fast as this machine computes it."""
    conv = nn.Conv2d(256, 256, 3, padding=1).to(DEVICE, compute_dtype(DEVICE))
    maps = conv.weight.new_ones(2, 96, 160, 256).permute(0, 3, 1, 2)
    with torch.inference_mode():
        (taken,) = medians(lambda: conv(maps), repeats=9)
    flops = 2 * maps.numel() * 256 * 9
    return line("convolution_3x3", taken, note=f"{flops / taken / 1e9:,.0f} GFLOP/s")
