"""The rows of the paper's tables, as experiments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cdfkd_lib.detection.config import Experiment, Method
from cdfkd_lib.detection.presets import Preset
from cdfkd_lib.errors import InputError, require_choice

METHODS = (
    "baseline",
    "baseline_longer",
    "corrupt_down",
    "global_only",
    "instance_only",
    "cdfkd",
    "cdfkd_no_downscale",
)
DEFAULT_METHODS = ("baseline", "baseline_longer", "corrupt_down", "cdfkd")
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
    """Method names in table order. `default`, `pairs` and `all` each stand for several."""
    groups = {"default": DEFAULT_METHODS, "pairs": PAPER_PAIRS, "all": METHODS + PAPER_PAIRS}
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
        "corrupt_down": replace(full, alpha=0.0, beta=0.0, extra_losses=()),
        "global_only": replace(full, beta=0.0),
        "instance_only": replace(full, alpha=0.0),
        "cdfkd": full,
        "cdfkd_no_downscale": replace(full, min_scale=1.0),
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
