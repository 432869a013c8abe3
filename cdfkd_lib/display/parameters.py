"""A detection notebook's parameters, converted and checked. See docs/parameters.md."""

import re
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any

import torch

from cdfkd_lib.data.contents import verified
from cdfkd_lib.data.loading import load_dataset
from cdfkd_lib.data.records import Dataset
from cdfkd_lib.detection.presets import Preset
from cdfkd_lib.detection.rows import method_names
from cdfkd_lib.detection.study import Study
from cdfkd_lib.display import papermill
from cdfkd_lib.errors import InputError
from cdfkd_lib.runs.settings import Config, Range, Weight
from cdfkd_lib.runs.store import OnCodeChange, RunStore
from cdfkd_lib.runs.workspace import home

RUN_NAME = re.compile(r"[0-9a-f]{12}-[0-9a-f]{6}")


@dataclass(frozen=True)
class Parameters(Config):
    """Those that notebooks share, apart from `settings`. A notebook's own go into a subclass."""

    data: str = "street"
    source: str | None = None
    targets: tuple[str, ...] | None = None
    preset: str = "quick"
    weights: str | None = "preset"
    seeds: tuple[Annotated[int, Range(0, 2**32)], ...] = (0,)
    device: str = "auto"
    out_dir: str | None = None
    on_code_change: OnCodeChange = "stop"
    alpha: Weight = 1.0
    beta: Weight = 1.0
    rows: tuple[str, ...] = ("default",)
    runs: tuple[str, ...] | None = None  # in place of `rows`: methods, or folders under runs/
    train_own: bool = False

    def check(self, data: Dataset) -> None:
        """A subclass refuses here the names of classes or domains that the data lacks."""


def checked[Kind: Parameters](
    kind: type[Kind], methods: list[str] | None, given: dict[str, Any]
) -> tuple[Kind, dict[str, Any]]:
    """The parameters in one spelling, and the changes that they make to the preset."""
    own = [field.name for field in fields(kind)]
    settings = papermill.given_settings(given, own, Preset.owners())
    parameters = kind(**{name: value for name, value in given.items() if name != "settings"})
    if not parameters.seeds:
        raise InputError("`seeds` is empty. Give one whole number, or a list of them.")
    if parameters.weights != "preset":
        settings["weights"] = parameters.weights

    if "runs" in given:
        if not parameters.runs:
            raise InputError("`runs` is empty. Give methods such as cdfkd, or folders under runs/.")
        names = [[n] if RUN_NAME.fullmatch(n) else method_names([n]) for n in parameters.runs]
        runs = tuple(dict.fromkeys(name for group in names for name in group))
        parameters = replace(parameters, runs=runs)
        rows = [name for name in runs if not RUN_NAME.fullmatch(name)]
    else:
        rows = method_names(methods or parameters.rows)
    seeds = tuple(sorted(set(parameters.seeds)))
    return replace(parameters, seeds=seeds, rows=tuple(rows)), settings


def open_data(given: Parameters, preset: Preset) -> Dataset:
    """The first use renders the street scenes."""
    return load_dataset(
        given.data, given.source, preset.street_size, preset.max_images, given.targets
    )


def open_study(
    given: Parameters, preset: Preset, device: torch.device, data: Dataset | None = None
) -> Study:
    data = data or open_data(given, preset)
    store = RunStore(home() / "runs", given.on_code_change)
    return Study(data if data.synthetic else verified(data), store, device, preset.draws)
