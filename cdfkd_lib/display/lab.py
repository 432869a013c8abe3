"""A detection notebook's set-up: open the data and the runs."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from cdfkd_lib.data.loading import BUILT_IN, StreetSize
from cdfkd_lib.data.records import TARGET_MEAN, Dataset
from cdfkd_lib.detection.config import Experiment
from cdfkd_lib.detection.plan import plan
from cdfkd_lib.detection.presets import Preset, choose_preset
from cdfkd_lib.detection.results import Results
from cdfkd_lib.detection.rows import Row, make_experiment, make_rows
from cdfkd_lib.detection.study import Study
from cdfkd_lib.detection.trained import Trained
from cdfkd_lib.display import papermill
from cdfkd_lib.display.overview import class_counts, data_counts, plan_table
from cdfkd_lib.display.page import Page, name_seeds, output_folder
from cdfkd_lib.display.parameters import RUN_NAME, Parameters, checked, open_data, open_study
from cdfkd_lib.fingerprint import digest
from cdfkd_lib.runs.device import choose_device, compute_dtype
from cdfkd_lib.runs.measurements import Measurements
from cdfkd_lib.runs.progress import say
from cdfkd_lib.runs.store import RunStore, plain
from cdfkd_lib.runs.workspace import home

_FEW_STREETS = StreetSize(train=1, val=1, test=5)


@dataclass(frozen=True)
class Lab[Kind: Parameters](Page):
    parameters: Kind
    preset: Preset
    device: torch.device
    store: RunStore
    out_dir: Path
    measured: Measurements = field(default_factory=Measurements)  # `close` writes them

    @cached_property
    def study(self) -> Study:
        """The first use renders the street scenes or checks each image, unless that is cached."""
        given = self.parameters
        return open_study(
            given, self.preset, self.device, None if given.data in BUILT_IN else self.samples
        )

    @cached_property
    def samples(self) -> Dataset:
        """The data unchecked, or of the street scenes only the first few, which take a second."""
        return open_data(self.parameters, replace(self.preset, street_size=_FEW_STREETS))

    @cached_property
    def rows(self) -> list[Row]:
        given = self.parameters
        names, seeds = given.rows, given.seeds
        return make_rows(self.preset, names, seeds, given.alpha, given.beta) if names else []

    @cached_property
    def runs(self) -> dict[str, list[Trained]]:
        """Each name in `runs` -> its run for each seed. Those that are missing are trained."""
        names = self.parameters.runs or self.parameters.rows
        found = {name: [self.study.stored(name)] for name in names if RUN_NAME.fullmatch(name)}
        for row in self.rows:
            found.setdefault(row.method, []).append(self.study.trained(row.experiment, row.label))
        return {name: found[name] for name in names}

    @property
    def data_label(self) -> str:
        name = _data_name(self.parameters)
        return f"synthetic data ({name})" if self.parameters.data in BUILT_IN else name

    @property
    def origin(self) -> str:
        given = self.parameters
        changed = "" if self.preset == choose_preset(given.preset) else " with changed settings"
        seeds = name_seeds(given.seeds)
        named = "" if set(given.runs or ()) <= set(given.rows) else " Named runs have their own."
        return f"From {self.data_label}, preset {given.preset}{changed}, {seeds}.{named}"

    def experiment(self, method: str) -> Experiment:
        """With the first seed."""
        given = self.parameters
        return make_experiment(self.preset, method, given.seeds[0], given.alpha, given.beta)

    def teacher_of(self, name: str, trained: Trained) -> Trained:
        """A method's is its seed's baseline. A named run's is its parent, or else itself."""
        if not RUN_NAME.fullmatch(name):
            return self.study.trained(make_experiment(self.preset, "baseline", trained.seed))
        return self.study.stored(trained.parent) if trained.parent else trained

    def changed(self, **settings: Any) -> "Lab[Kind]":
        """With other settings, and a folder of its own inside `out_dir`."""
        preset = self.preset.changed(**settings)
        out_dir = self.out_dir / f"changed-{digest(_plain_settings(preset, settings), 8)}"
        return replace(self, preset=preset, out_dir=out_dir, measured=Measurements())

    def show_data(self) -> None:
        self.show(data_counts(self.study.data), in_terminal=True)
        self.show(class_counts(self.study.data))

    def show_plan(self, tests: bool = True) -> None:
        if self.rows:
            self.show(plan_table(plan(self.study, self.rows, tests), tests), in_terminal=True)

    def run(self) -> Results:
        """Train and test what the store lacks, and write results.csv."""
        results = Results(self.study, self.rows)
        self._write_results(results.frame())
        return results

    def close(self) -> None:
        if len(frame := self.measured.frame()):
            self._write_results(frame)
        say(f"Saved in {self.out_dir}")
        if self.store.runs():
            say(f'Loss curves: tensorboard --logdir "{self.store.root}"')

    def _write_results(self, frame: pd.DataFrame) -> None:
        data = self.study.data
        usual = choose_preset(self.parameters.preset)
        changed = [n for n in Preset.owners() if self.preset.setting(n) != usual.setting(n)]
        settings = _plain_settings(self.preset, changed)
        if settings.get("weights"):
            settings["weights"] = Path(settings["weights"]).name
        frame = frame.assign(
            **{n: str(v) if isinstance(v, list) else v for n, v in settings.items()}
        )
        left_out = {
            "left_out_images": {
                s.domain: s.missing_images + s.copied_images for s in data.test_splits
            },
            "left_out_boxes": {s.domain: s.dropped_boxes for s in data.test_splits},
        }
        for name, counts in left_out.items():
            counts[TARGET_MEAN] = sum(counts[split.domain] for split in data.targets)
            frame[name] = frame["domain"].map(counts)
        self.write_results(frame, data.name, data.synthetic, self.parameters.preset)


def open_lab(
    notebook: str,
    kind: type[Any] = Parameters,
    /,
    methods: list[str] | None = None,
    **parameters: Any,
) -> Lab:
    """`kind` holds the notebook's own parameters, and `methods` the rows of one without `rows`.

    Every parameter is checked before anything slow begins.
    """
    papermill.show_progress_in_terminal()
    given, settings = checked(kind, methods, parameters)
    preset, device = choose_preset(given.preset, settings), choose_device(given.device)
    # The folder follows what decides the results, however it was spelt.
    data = given.data if given.data in BUILT_IN else str(Path(given.data).expanduser().resolve())
    deciding = replace(given, device="auto", on_code_change="stop", train_own=False)
    key = digest([asdict(deciding) | {"data": data}, _plain_settings(preset, settings)], 8)
    out_dir = output_folder(given.out_dir, notebook, f"{_data_name(given)}-{given.preset}-{key}")

    lab = Lab(given, preset, device, RunStore(home() / "runs", given.on_code_change), out_dir)
    given.check(lab.samples)
    lab.make_out_dir()
    say(f"Computing on {device} in {str(compute_dtype(device)).removeprefix('torch.')}.")
    return lab


def _data_name(given: Parameters) -> str:
    return given.data if given.data in BUILT_IN else Path(given.data).expanduser().resolve().name


def _plain_settings(preset: Preset, names: Iterable[str]) -> dict[str, Any]:
    return {name: plain(preset.setting(name)) for name in names}
