"""The set-up of notebooks 07 to 09: the frame that is shown, the objects, and the runs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cdfkd_lib.data.scans.loading import load_recording
from cdfkd_lib.data.scans.objects import FATES, Objects, load_objects
from cdfkd_lib.data.scans.records import Frame, Recording
from cdfkd_lib.display import papermill
from cdfkd_lib.display.page import Page, name_seeds, output_folder
from cdfkd_lib.display.scans.parameters import ScanParameters, checked, for_recording
from cdfkd_lib.display.tables import Table
from cdfkd_lib.errors import InputError
from cdfkd_lib.fingerprint import digest
from cdfkd_lib.lidar.ablations import Ablation, make_ablation
from cdfkd_lib.lidar.config import Recipe
from cdfkd_lib.lidar.pairs import Pairs
from cdfkd_lib.lidar.presets import PRESETS, Preset
from cdfkd_lib.lidar.results import Outcome, Results
from cdfkd_lib.lidar.rows import Row
from cdfkd_lib.lidar.splits import Split
from cdfkd_lib.lidar.stage import Stage, Study
from cdfkd_lib.lidar.teachers import Encoder
from cdfkd_lib.runs.device import choose_device
from cdfkd_lib.runs.progress import say
from cdfkd_lib.runs.store import RunStore
from cdfkd_lib.runs.workspace import home

_ALWAYS_IN_RESULTS = ("soft_weight", "temperature", "heads", "teacher", "folds", "label_share")


@dataclass(frozen=True)
class ScanLab(Page):
    parameters: ScanParameters
    recipe: Recipe
    recording: Recording
    out_dir: Path
    trains: bool  # whether the preset and the seeds belong under its figures
    _outcomes: dict[Row, list[Outcome]] = field(default_factory=dict)
    _reported: dict[Row, None] = field(default_factory=dict)  # an ordered set

    @property
    def preset(self) -> Preset:
        return PRESETS[self.parameters.preset]

    @property
    def origin(self) -> str:
        given, name = self.parameters, self.recording.name
        data = f"synthetic data ({name})" if self.recording.synthetic else name
        changed = "" if self.recipe == self.preset.recipe else " with changed settings"
        seeds = name_seeds(given.seeds)
        return f"From {data}{f', preset {given.preset}{changed}, {seeds}' * self.trains}."

    @cached_property
    def numbers(self) -> list[int]:
        """The frames whose objects are extracted, evenly spaced."""
        numbers = list(self.recording.scenes)
        count = min(len(numbers), self.preset.frames)
        return [numbers[position * len(numbers) // count] for position in range(count)]

    @cached_property
    def objects(self) -> Objects:
        given = self.parameters
        return load_objects(self.recording, self.numbers, given.classes, given.min_points)

    @cached_property
    def study(self) -> Study:
        given = self.parameters
        if not self.objects:
            raise InputError(
                f"No object of {', '.join(given.classes)} has {given.min_points} or more points "
                "and a camera. Lower `min_points`, or choose other `classes`."
            )
        store = RunStore(home() / "runs", given.on_code_change)
        return Study(Pairs.of(self.recording, self.objects), store, choose_device(given.device))

    @property
    def rows(self) -> list[Row]:
        return [self.row(method) for method in self.parameters.rows]

    @property
    def lesson_rows(self) -> list[Row]:
        """With those that notebook 08's figures show."""
        return [*map(self.row, ("student_distilled", "student_features")), *self.rows]

    @cached_property
    def ablations(self) -> dict[str, Ablation]:
        given, folds = self.parameters, self.preset.label_folds
        return {n: make_ablation(n, self.recipe, given.teachers, folds) for n in given.ablations}

    def row(self, method: str) -> Row:
        return Row(method, self.recipe)

    def results(self, rows: Sequence[Row]) -> Results:
        """It trains nothing until a figure is asked for."""
        study, draws = self.study, self.preset.draws
        if len(present := np.unique(self.objects.labels)) < 2:
            name = self.objects.classes[present[0]]
            raise InputError(f"All objects are of the class {name}. Training needs two `classes`.")
        for row in rows:
            if row not in self._outcomes:
                seeds = self.parameters.seeds
                self._outcomes[row] = [Outcome(s, row.stages(study, s), draws) for s in seeds]
        return Results(study, {row: self._outcomes[row] for row in rows})

    def run(self, rows: Sequence[Row]) -> Results:
        """Train what the store lacks, and write all rows run so far to results.csv."""
        results = self.results(rows)
        results.train()
        self._reported.update(dict.fromkeys(rows))
        varied = [
            name
            for name in Recipe.owners()
            if name in _ALWAYS_IN_RESULTS
            or len({r.recipe.setting(name) for r in self._reported}) > 1
        ]
        frame = self.results(list(self._reported)).measurements(varied).frame()
        recording = self.recording
        self.write_results(frame, recording.name, recording.synthetic, self.parameters.preset)
        return results

    def outcome(self, method: str) -> Outcome:
        """Trained, with the first seed."""
        results = self.results([self.row(method)])
        results.train()
        return results.outcomes[self.row(method)][0]

    def first_fold(self, method: str) -> tuple[Stage, Split]:
        return self.outcome(method).folds[0]

    def plan(self, rows: Sequence[Row]) -> Table:
        """It also builds each teacher that has yet to train, so that a bad one is refused now."""
        stages = self.results(rows).stages()
        for teacher in {
            s.recipe.teacher for s in stages if s.kind == "teacher" and not s.run.finished
        }:
            Encoder(teacher)
        runs = pd.DataFrame(
            {"stage": stage.kind, "to train": not stage.run.finished, "reused": stage.run.finished}
            for stage in stages
        )
        cells = runs.groupby("stage", sort=False).sum().reset_index()
        return Table("plan", "Plan", cells, "Runs, with those of the inner folds.")

    @cached_property
    def number(self) -> int:
        """Of the frame that is shown. By default, the first with the most objects."""
        if self.parameters.frame is not None:
            return self.parameters.frame
        return int(np.bincount(self.objects.frames).argmax()) if self.objects else self.numbers[0]

    @cached_property
    def frame(self) -> Frame:
        return self.recording.read(self.number)

    def object_counts(self) -> Table:
        objects, scenes = self.objects, self.recording.scenes
        sizes = np.diff(objects.point_bounds)
        lines = [
            [name, *(f"{count:,}" for count in fates), _median(sizes[objects.labels == label])]
            for label, (name, fates) in enumerate(zip(objects.classes, objects.fates, strict=True))
        ]
        note = (
            f"Frames read: {len(self.numbers):,} of {len(scenes):,}. Scenes among them: "
            f"{len({scenes[number] for number in self.numbers}):,}. An object needs "
            f"{self.parameters.min_points} or more points in its box, and then a camera."
        )
        cells = pd.DataFrame(lines, columns=["class", *FATES, "median points"])
        return Table("objects", "Objects seen by both sensors", cells, note)

    def close(self) -> None:
        say(f"Saved in {self.out_dir}")


def open_scans(notebook: str, /, trains: bool = False, **parameters: Any) -> ScanLab:
    """Every parameter is checked before any scan is read."""
    papermill.show_progress_in_terminal()
    given, recipe = checked(parameters)
    choose_device(given.device)
    recording = load_recording(given.data, PRESETS[given.preset].street_scenes)
    given = for_recording(given, recording)

    data = given.data if recording.synthetic else str(Path(given.data).expanduser().resolve())
    deciding = replace(given, data=data, device="auto", on_code_change="stop")
    key = digest([asdict(deciding), asdict(recipe)], 8)
    out_dir = output_folder(given.out_dir, notebook, f"{recording.name}-{given.preset}-{key}")
    lab = ScanLab(given, recipe, recording, out_dir, trains)
    lab.make_out_dir()
    return lab


def _median(values: np.ndarray) -> str:
    return f"{np.median(values):,.0f}" if len(values) else "-"
