"""An experiment: everything, besides the data, that decides what a run learns.

The defaults are the paper's baseline. A run's key leaves out settings at their default, so a new
setting keeps old keys valid, and a changed default needs a new `RECIPE_VERSION`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import timm

from cdfkd_lib.corruptions import CORRUPTIONS
from cdfkd_lib.errors import InputError, require_choice
from cdfkd_lib.runs.settings import Config, Count, Range, Rate, Share, Weight

RECIPE_VERSION = 1
RESNETS = ("resnet18", "resnet34", "resnet50", "resnet101")

Pixels = Annotated[int, Range(32, 4096)]


@dataclass(frozen=True)
class Architecture(Config):
    """The detector, and the image size that it works at."""

    backbone: str = "resnet101.tv_in1k"  # a timm name
    weights: str | None = "imagenet"  # or a file, or None for a random start
    frozen_norm: bool = True  # pretrained BatchNorm, stem and first stage stay as they are
    short_side: Pixels = 600
    fpn_channels: Count = 256
    fpn_norm: bool = False
    finest_stride: Literal[4, 8] = 4
    anchors: Literal["standard", "fitted"] = "standard"
    proposals: Count = 1000  # an image, when testing; twice as many when training
    sampled_rois: Count = 512  # an image
    roi_samples: Count = 2  # bilinear samples along each side of a RoIAlign bin
    head_width: Count = 1024

    def __post_init__(self) -> None:
        super().__post_init__()
        model, dot, _ = self.backbone.partition(".")
        require_choice("backbone", model, RESNETS)
        if dot:
            require_choice("backbone", self.backbone, timm.list_pretrained(f"{model}.*"))
        if self.weights not in ("imagenet", None) and not Path(str(self.weights)).is_file():
            raise InputError(
                f"`weights` is {self.weights!r}, which is no file. Valid choices: imagenet, none, "
                "or a file of the backbone's weights."
            )


@dataclass(frozen=True)
class Schedule(Config):
    """What is drawn for each step, and how the weights move."""

    epochs: Count = 12
    epoch_size: Count | None = None  # images drawn in an epoch; None: as many as the list has
    batch_size: Count = 4
    crop: tuple[Pixels, Pixels] | None = None  # (height, width) of a window around an object
    rare_class_boost: Share = 0.0  # a box is drawn as its class's count to the minus this power
    optimizer: Literal["sgd", "adamw"] = "sgd"
    lr: Rate = 0.01
    backbone_lr_factor: Weight = 1.0
    momentum: Annotated[float, Range(0, 0.999)] = 0.9
    weight_decay: Weight = 1e-4
    warmup_steps: Annotated[int, Range(0)] = 500
    decay: Literal["steps", "cosine"] = "steps"
    decay_at: tuple[Share, ...] = (8 / 12, 11 / 12)  # shares of the run where "steps" divides by 10
    max_grad_norm: Rate | None = None


@dataclass(frozen=True)
class Method(Config):
    """What the student sees and imitates. The defaults are plain training on clean images."""

    corruptions: tuple[str | Callable[..., Any], ...] = ()
    severities: tuple[Literal[1, 2, 3, 4, 5], ...] = (1, 2, 3, 4, 5)
    corrupted_share: Share = 1.0  # of the images
    relit_share: Share = 0.0
    min_scale: Annotated[float, Range(0.1, 1)] = 1.0
    max_scale: Annotated[float, Range(1, 2)] = 1.0
    alpha: Weight = 0.0
    beta: Weight = 0.0
    hard_regions: bool = False  # the box head trains on the best proposals alone
    features: Literal["c5", "fpn"] = "c5"
    extra_losses: tuple[Callable[..., Any], ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for corruption in self.corruptions:
            if not callable(corruption):
                require_choice("corruption", corruption, CORRUPTIONS)
        if not self.severities:
            raise InputError("`severities` is empty. Valid choices: 1, 2, 3, 4, 5.")

    @property
    def corrupts(self) -> float:
        """The share of the images that it does corrupt."""
        return self.corrupted_share if self.corruptions else 0.0

    @property
    def distils(self) -> bool:
        return bool(self.alpha or self.beta or self.extra_losses)


@dataclass(frozen=True)
class Experiment:
    architecture: Architecture
    schedule: Schedule
    method: Method
    seed: int = 0
    teacher: "Experiment | None" = None
    starts_from_teacher: bool = False

    def __post_init__(self) -> None:
        if self.teacher is None and (self.method.distils or self.starts_from_teacher):
            raise ValueError("An experiment that distils or starts from a teacher needs `teacher`.")
