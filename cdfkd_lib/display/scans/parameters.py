"""The parameters of notebooks 07 to 09, converted and checked. See docs/lidar.md."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Any

from cdfkd_lib.data.scans.records import Recording
from cdfkd_lib.display import papermill
from cdfkd_lib.display.scans.colours import Colouring
from cdfkd_lib.errors import InputError, require_choice
from cdfkd_lib.lidar.ablations import ABLATIONS
from cdfkd_lib.lidar.backbones import require_teacher
from cdfkd_lib.lidar.config import Recipe
from cdfkd_lib.lidar.presets import PRESETS
from cdfkd_lib.lidar.rows import METHODS
from cdfkd_lib.runs.settings import Config, Count, Range
from cdfkd_lib.runs.store import OnCodeChange


@dataclass(frozen=True)
class ScanParameters(Config):
    """Besides these, a notebook may have any setting of the recipe as a parameter."""

    data: str = "street"
    frame: Annotated[int, Range(0)] | None = None
    colour: Colouring = "height"
    classes: tuple[str, ...] = ("default",)
    min_points: Count = 10
    preset: str = "quick"
    seeds: tuple[Annotated[int, Range(0, 2**32)], ...] = (0,)
    device: str = "auto"
    out_dir: str | None = None
    on_code_change: OnCodeChange = "stop"
    rows: tuple[str, ...] = ("all",)
    ablations: tuple[str, ...] = ("all",)
    teachers: tuple[str, ...] = ("preset",)


def checked(given: dict[str, Any]) -> tuple[ScanParameters, Recipe]:
    """The parameters in one spelling, and the recipe. A setting at `preset` stays the preset's."""
    own = [field.name for field in fields(ScanParameters)]
    settings = papermill.given_settings(given, [*own, *Recipe.owners()], Recipe.owners())
    for name in Recipe.owners().keys() & given.keys():
        if name in settings:
            raise InputError(f"Give `{name}` as a parameter of its own, and not in `settings`.")
        if given[name] != "preset":
            settings[name] = given[name]
    parameters = ScanParameters(**{name: given[name] for name in own if name in given})
    require_choice("preset", parameters.preset, PRESETS)
    for name in ("seeds", "classes", "rows", "ablations", "teachers"):
        if not getattr(parameters, name):
            raise InputError(f"`{name}` is empty. Give one, or a list of them.")

    preset = PRESETS[parameters.preset]
    recipe = preset.recipe.changed(**settings)
    groups = {"preset": (recipe.teacher.teacher, *preset.teachers)}
    teachers = tuple(
        dict.fromkeys(n for word in parameters.teachers for n in groups.get(word, (word,)))
    )
    for name in teachers:
        require_teacher(name)
    return replace(
        parameters,
        seeds=tuple(sorted(set(parameters.seeds))),
        rows=_chosen("row", parameters.rows, {"all": METHODS}),
        ablations=_chosen("ablation", parameters.ablations, {"all": ABLATIONS}),
        teachers=teachers,
    ), recipe


def for_recording(given: ScanParameters, recording: Recording) -> ScanParameters:
    """Refuse a frame or a class that the data lacks, and spell the classes out."""
    if given.frame is not None and given.frame not in recording.scenes:
        nearest = min(recording.scenes, key=lambda number: abs(number - (given.frame or 0)))
        raise InputError(
            f"Unknown frame {given.frame}. {recording.name} has {len(recording.scenes):,} frames "
            f"from {min(recording.scenes)} to {max(recording.scenes)}; the nearest is {nearest}."
        )
    groups = {"default": recording.classes, "all": recording.all_classes}
    return replace(given, classes=_chosen("class", given.classes, groups))


def _chosen(
    what: str, words: tuple[str, ...], groups: dict[str, tuple[str, ...]]
) -> tuple[str, ...]:
    """The names that `words` stand for, in the order of the group `all`."""
    for word in words:
        require_choice(what, word, [*groups, *groups["all"]])
    wanted = {name for word in words for name in groups.get(word, (word,))}
    return tuple(name for name in groups["all"] if name in wanted)
