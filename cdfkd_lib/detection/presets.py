"""The four sizes of the study, and a user's changes to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from cdfkd_lib.corruptions import TRAINING_CORRUPTIONS
from cdfkd_lib.data.loading import StreetSize
from cdfkd_lib.detection.config import Architecture, Method, Schedule
from cdfkd_lib.errors import require_choice
from cdfkd_lib.runs.settings import Config, Count, Parts, Rate


@dataclass(frozen=True)
class Stages(Config):
    """Where the students' training differs from the teacher's. None: as the teacher."""

    student_start: Literal["imagenet", "teacher"] = "imagenet"
    student_epochs: Count | None = None
    student_lr: Rate | None = None


@dataclass(frozen=True)
class Preset(Parts):
    """The defaults are the paper's recipe."""

    architecture: Architecture = field(default_factory=Architecture)
    schedule: Schedule = field(default_factory=Schedule)
    stages: Stages = field(default_factory=Stages)
    method: Method = field(default_factory=lambda: Method(TRAINING_CORRUPTIONS, min_scale=0.6))
    street_size: StreetSize = field(default_factory=lambda: StreetSize(2000, 200, 400))
    max_images: int | None = None  # of each list
    draws: int = 1000  # bootstrap resamples

    @classmethod
    def owners(cls) -> dict[str, str]:
        """alpha and beta belong to a table's rows."""
        return {n: part for n, part in super().owners().items() if n not in ("alpha", "beta")}


_STANDARD = Preset().changed(
    backbone="resnet18.tv_in1k",
    short_side=448,
    fpn_channels=64,
    fpn_norm=True,
    anchors="fitted",
    proposals=300,
    sampled_rois=96,
    roi_samples=1,
    head_width=512,
    epochs=12,
    crop=(192, 288),
    rare_class_boost=0.5,
    optimizer="adamw",
    lr=5e-4,
    backbone_lr_factor=0.25,
    weight_decay=0.05,
    warmup_steps=100,
    decay="cosine",
    student_start="teacher",
    student_epochs=4,
)
# Ten minutes on two cores, even without bfloat16.
_QUICK = replace(_STANDARD, street_size=StreetSize()).changed(
    short_side=192,
    finest_stride=8,
    crop=(128, 256),
    lr=8e-4,
    warmup_steps=40,
    epochs=5,
    epoch_size=340,
    student_epochs=2,
    proposals=100,
    sampled_rois=64,
)
_SMOKE = replace(_QUICK, street_size=StreetSize(8, 2, 4), max_images=8, draws=20).changed(
    weights=None,
    short_side=64,
    crop=None,
    fpn_channels=16,
    head_width=32,
    proposals=20,
    sampled_rois=16,
    epochs=1,
    epoch_size=8,
    batch_size=2,
    warmup_steps=2,
    student_epochs=1,
)
PRESETS = {"smoke": _SMOKE, "quick": _QUICK, "standard": _STANDARD, "paper": Preset()}


def choose_preset(name: str, settings: Mapping[str, Any] | None = None) -> Preset:
    require_choice("preset", name, PRESETS)
    return PRESETS[name].changed(**{str(key): value for key, value in (settings or {}).items()})
