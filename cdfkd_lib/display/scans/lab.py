"""Notebook 07's set-up: its parameters, the frame that it shows, and the objects."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd

from cdfkd_lib.data.scans.loading import load_recording
from cdfkd_lib.data.scans.objects import FATES, Objects, load_objects
from cdfkd_lib.data.scans.records import Frame, Recording
from cdfkd_lib.display import papermill
from cdfkd_lib.display.page import Page, output_folder
from cdfkd_lib.display.scans.colours import Colouring
from cdfkd_lib.display.tables import Table
from cdfkd_lib.errors import InputError, require_choice
from cdfkd_lib.fingerprint import digest
from cdfkd_lib.runs.device import choose_device
from cdfkd_lib.runs.progress import say
from cdfkd_lib.runs.settings import Config, Range

# preset -> the most frames of a folder to extract objects from, and the number of street scenes
_FRAMES = {"smoke": (3, 3), "quick": (1000, 60), "standard": (8000, 600), "paper": (10**9, 2000)}


@dataclass(frozen=True)
class ScanParameters(Config):
    data: str = "street"
    frame: Annotated[int, Range(0)] | None = None
    colour: Colouring = "height"
    classes: tuple[str, ...] = ("default",)
    min_points: Annotated[int, Range(1)] = 10
    preset: str = "quick"
    seeds: tuple[Annotated[int, Range(0, 2**32)], ...] = (0,)
    device: str = "auto"
    out_dir: str | None = None


@dataclass(frozen=True)
class ScanLab(Page):
    parameters: ScanParameters
    recording: Recording
    out_dir: Path

    @property
    def origin(self) -> str:
        name = self.recording.name
        return f"From synthetic data ({name})." if self.recording.synthetic else f"From {name}."

    @cached_property
    def numbers(self) -> list[int]:
        """The frames whose objects are extracted, evenly spaced."""
        numbers = list(self.recording.scenes)
        count = min(len(numbers), _FRAMES[self.parameters.preset][0])
        return [numbers[position * len(numbers) // count] for position in range(count)]

    @cached_property
    def objects(self) -> Objects:
        given = self.parameters
        return load_objects(self.recording, self.numbers, given.classes, given.min_points)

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


def open_scans(notebook: str, **parameters: Any) -> ScanLab:
    """Every parameter is checked before any scan is read."""
    papermill.show_progress_in_terminal()
    for name in (*papermill.injected_names(), *parameters):
        require_choice("parameter", name, [field.name for field in fields(ScanParameters)])
    given = ScanParameters(**parameters)
    require_choice("preset", given.preset, _FRAMES)
    choose_device(given.device)
    for name in ("seeds", "classes"):
        if not getattr(given, name):
            raise InputError(f"`{name}` is empty. Give one, or a list of them.")

    recording = load_recording(given.data, _FRAMES[given.preset][1])
    if given.frame is not None and given.frame not in recording.scenes:
        nearest = min(recording.scenes, key=lambda number: abs(number - (given.frame or 0)))
        raise InputError(
            f"Unknown frame {given.frame}. {recording.name} has {len(recording.scenes):,} frames "
            f"from {min(recording.scenes)} to {max(recording.scenes)}; the nearest is {nearest}."
        )
    groups = {"default": recording.classes, "all": recording.all_classes}
    for name in given.classes:
        require_choice("class", name, [*groups, *recording.all_classes])
    wanted = {name for word in given.classes for name in groups.get(word, (word,))}
    given = replace(given, classes=tuple(n for n in recording.all_classes if n in wanted))

    data = given.data if recording.synthetic else str(Path(given.data).expanduser().resolve())
    key = digest(asdict(replace(given, data=data, device="auto")), 8)
    out_dir = output_folder(given.out_dir, notebook, f"{recording.name}-{given.preset}-{key}")
    lab = ScanLab(given, recording, out_dir)
    lab.make_out_dir()
    return lab


def _median(values: np.ndarray) -> str:
    return f"{np.median(values):,.0f}" if len(values) else "-"
