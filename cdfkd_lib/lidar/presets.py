"""The four sizes of the study."""

from dataclasses import dataclass

from cdfkd_lib.lidar.config import Recipe


@dataclass(frozen=True)
class Preset:
    recipe: Recipe
    frames: int  # the most to read from a folder
    street_scenes: int
    teachers: tuple[str, ...] = ("dinov2", "efficientnet", "alexnet")  # that notebook 09 compares
    label_folds: int = 5  # for each share of labels
    draws: int = 1000  # bootstrap resamples


_STANDARD = Recipe()
_QUICK = _STANDARD.changed(
    epochs=12, epoch_steps=10, batch_size=32, teacher_epochs=6, distiller_epochs=3, inner_folds=2
)
_SMOKE = _QUICK.changed(
    epochs=1,
    epoch_steps=2,
    batch_size=4,
    size="small",
    points=32,
    teacher="alexnet",
    weights=None,
    crop_side=32,
    teacher_epochs=1,
    width=32,
    distiller_epochs=1,
)
_PAPER = _STANDARD.changed(
    epochs=100,
    epoch_steps=1000,
    lr=3e-3,
    size="large",
    points=256,
    teacher="efficientnet",
    fine_tune=True,
    teacher_epochs=20,
    distiller_epochs=10,
)
PRESETS = {
    "smoke": Preset(_SMOKE, 8, 8, teachers=("alexnet",), label_folds=1, draws=20),
    "quick": Preset(_QUICK, 1000, 60, label_folds=1),
    "standard": Preset(_STANDARD, 8000, 600),
    "paper": Preset(_PAPER, 10**9, 2000),
}
