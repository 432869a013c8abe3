"""The rows of the paper's tables, as experiments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from cdfkd_lib.detection.config import Experiment, Method
from cdfkd_lib.detection.presets import Preset
from cdfkd_lib.errors import InputError, require_choice

# What `cdfkd_plus` changes in the paper's method. docs/plus.md says how each was chosen.
INGREDIENTS: dict[str, dict[str, Any]] = {
    "rescaling": {"min_scale": 0.8, "max_scale": 1.25},
    "sparing": {"corrupted_share": 0.3},
    "mildness": {"severities": (1, 2, 3)},
    "lighting": {"relit_share": 0.5},
    "hard_regions": {"hard_regions": True},
}
LEFT_OUT = {f"cdfkd_plus_no_{name}": name for name in INGREDIENTS}
METHODS = (
    "baseline",
    "baseline_longer",
    "baseline_hard_regions",
    "corrupt_down",
    "global_only",
    "instance_only",
    "cdfkd",
    "cdfkd_no_downscale",
    "cdfkd_plus",
    *LEFT_OUT,
)
DEFAULT_METHODS = ("baseline", "baseline_longer", "corrupt_down", "cdfkd", "cdfkd_plus")
PAPER_PAIRS = ("cdfkd_a0.5_b1.5", "cdfkd_a1.5_b0.5")  # with `cdfkd`, Table VIII
_PAIR = re.compile(r"cdfkd_a(\d+(?:\.\d+)?)_b(\d+(?:\.\d+)?)")


@dataclass(frozen=True)
class Row:
    method: str
    experiment: Experiment

    @property
    def label(self) -> str:
        return f"{self.method} (seed {self.experiment.seed})"


def method_names(wanted: Sequence[str]) -> list[str]:
    """Method names in table order. A group's name, such as `default`, stands for several."""
    groups = {
        "default": DEFAULT_METHODS,
        "pairs": PAPER_PAIRS,
        "ingredients": ("baseline_hard_regions", "cdfkd_plus", *LEFT_OUT),
        "all": METHODS + PAPER_PAIRS,
    }
    if not wanted:
        raise InputError(f"`rows` is empty. Valid choices: {', '.join([*groups, *groups['all']])}.")
    for name in wanted:
        if not _PAIR.fullmatch(name):
            require_choice("row", name, [*groups, *groups["all"]])
    names = {method for name in wanted for method in groups.get(name, (name,))}
    return [name for name in METHODS if name in names] + sorted(names.difference(METHODS))


def make_rows(
    preset: Preset,
    wanted: Sequence[str],
    seeds: Sequence[int] = (0,),
    alpha: float = 1.0,
    beta: float = 1.0,
) -> list[Row]:
    return [
        Row(name, make_experiment(preset, name, seed, alpha, beta))
        for seed in seeds
        for name in method_names(wanted)
    ]


def make_experiment(
    preset: Preset, name: str, seed: int = 0, alpha: float = 1.0, beta: float = 1.0
) -> Experiment:
    """Rows that train alike are equal experiments, and so share a run."""
    teacher = Experiment(preset.architecture, preset.schedule, Method(), seed)
    if name == "baseline":
        return teacher
    if pair := _PAIR.fullmatch(name):
        name, alpha, beta = "cdfkd", float(pair[1]), float(pair[2])
    full = replace(preset.method, alpha=alpha, beta=beta)
    method = {
        "baseline_longer": Method(),
        "baseline_hard_regions": Method(hard_regions=True),
        "corrupt_down": replace(full, alpha=0.0, beta=0.0, extra_losses=()),
        "global_only": replace(full, beta=0.0),
        "instance_only": replace(full, alpha=0.0),
        "cdfkd": full,
        "cdfkd_no_downscale": replace(full, min_scale=1.0),
        "cdfkd_plus": _plus(preset.method),
        **{row: _plus(preset.method, without) for row, without in LEFT_OUT.items()},
    }[name]
    if not method.distils:
        method = replace(method, features=Method().features)

    stages = preset.stages
    schedule = replace(
        preset.schedule,
        epochs=stages.student_epochs or preset.schedule.epochs,
        lr=stages.student_lr or preset.schedule.lr,
    )
    continues = stages.student_start == "teacher"
    parent = teacher if continues or method.distils else None
    return Experiment(preset.architecture, schedule, method, seed, parent, continues)


def _plus(method: Method, without: str | None = None) -> Method:
    """A fixed recipe: a table's alpha and beta do not reach it. What is left out is the paper's."""
    changes: dict[str, Any] = {"alpha": 1.0, "beta": 1.0}
    for name, own in INGREDIENTS.items():
        changes |= (
            {setting: Preset().setting(setting) for setting in own} if name == without else own
        )
    return replace(method, **changes)
