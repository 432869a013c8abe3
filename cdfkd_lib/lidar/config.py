"""A recipe: everything, besides the data and the seed, that decides what the study's models learn.

The defaults are the `standard` preset. A run's key holds each setting that its stage reads.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from cdfkd_lib.errors import InputError
from cdfkd_lib.lidar.backbones import require_teacher
from cdfkd_lib.runs.settings import Config, Count, Parts, Range, Rate, Share, Weight

RECIPE_VERSION = 1

Optimizer = Literal["adamw", "sgd", "adagrad", "adadelta"]


@dataclass(frozen=True)
class Splitting(Config):
    folds: Count = 1  # 1 is the 70/15/15 split
    label_share: Annotated[float, Range(0, 1, open_low=True)] = 1.0


@dataclass(frozen=True)
class Schedule(Config):
    """Of every point network, so that all have one budget."""

    epochs: Count = 25
    epoch_steps: Count = 24
    batch_size: Annotated[int, Range(2)] = 64
    optimizer: Optimizer = "adamw"
    lr: Rate | None = None  # None: the optimiser's own in training.py
    weight_decay: Weight = 0.05
    warmup_share: Annotated[float, Range(0, 1, open_low=True)] = 0.1
    patience: Count = 10  # epochs
    rare_class_boost: Share = 0.5


@dataclass(frozen=True)
class Student(Config):
    size: Literal["small", "medium", "large"] = "medium"


@dataclass(frozen=True)
class Sampling(Config):
    points: Annotated[int, Range(32, 4096)] = 64


@dataclass(frozen=True)
class Teacher(Config):
    teacher: str = "dinov2"
    weights: str | None = "hub"  # or a file, or None for a random start
    crop_side: Annotated[int, Range(28, 448)] = 112
    fine_tune: bool = False  # a random start always trains
    teacher_epochs: Count = 12
    teacher_lr: Rate = 0.01  # its head's; the backbone gets a share

    def __post_init__(self) -> None:
        super().__post_init__()
        require_teacher(self.teacher)
        if self.weights not in ("hub", None) and not Path(str(self.weights)).is_file():
            raise InputError(
                f"`weights` is {self.weights!r}, which is no file. Valid choices: hub, none, or a "
                "file of the teacher's weights."
            )

    @property
    def is_pretrained(self) -> bool:
        return self.weights is not None and (self.teacher, self.weights) != ("alexnet", "hub")

    @property
    def start(self) -> str:
        if not self.is_pretrained:
            return "random start"
        return "pretrained, fine-tuned" if self.fine_tune else "pretrained, frozen"

    @property
    def is_frozen(self) -> bool:
        return self.is_pretrained and not self.fine_tune


@dataclass(frozen=True)
class Transformer(Config):
    width: Count = 512
    heads: Count = 16
    distiller_epochs: Count = 4
    inner_folds: Count = 3  # 1 fits it on logits that both models were trained on

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % self.heads:
            divisors = [str(n) for n in range(1, 65) if self.width % n == 0]
            raise InputError(
                f"`heads` is {self.heads}, which does not divide the width {self.width}. Valid "
                f"choices: {', '.join(divisors)}."
            )


@dataclass(frozen=True)
class Distillation(Config):
    soft_target: Literal["transformer", "teacher"] = "transformer"
    soft_weight: Share = 0.5
    temperature: Rate = 2.0
    final_soft_weight: Share | None = None  # reached in a straight line; None: constant
    final_temperature: Rate | None = None
    feature_weight: Weight = 0.0
    adversarial_weight: Weight = 0.0
    shuffled: bool = False  # the control: each object gets another one's picture

    @property
    def is_soft(self) -> bool:
        return bool(self.soft_weight or self.final_soft_weight)

    @property
    def matches_features(self) -> bool:
        return bool(self.feature_weight or self.adversarial_weight)


@dataclass(frozen=True)
class Recipe(Parts):
    splitting: Splitting = field(default_factory=Splitting)
    schedule: Schedule = field(default_factory=Schedule)
    student: Student = field(default_factory=Student)
    sampling: Sampling = field(default_factory=Sampling)
    teacher: Teacher = field(default_factory=Teacher)
    transformer: Transformer = field(default_factory=Transformer)
    distillation: Distillation = field(default_factory=Distillation)
