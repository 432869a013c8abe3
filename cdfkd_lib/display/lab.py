"""A detection notebook's set-up: check the parameters, open the data, and save what is shown."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import yaml
from IPython.display import Image, Markdown, display
from matplotlib.figure import Figure

from cdfkd_lib.data.loading import BUILT_IN, load_dataset
from cdfkd_lib.detection.config import Experiment, Weight
from cdfkd_lib.detection.plan import plan
from cdfkd_lib.detection.presets import SETTINGS, Preset, choose_preset
from cdfkd_lib.detection.results import Results
from cdfkd_lib.detection.rows import Row, make_experiment, make_rows, method_names
from cdfkd_lib.detection.study import Study
from cdfkd_lib.display import papermill
from cdfkd_lib.display.overview import class_counts, data_counts, plan_table
from cdfkd_lib.display.style import render
from cdfkd_lib.display.tables import Table, csv_text, escape_markdown
from cdfkd_lib.errors import InputError, require_choice
from cdfkd_lib.fingerprint import digest
from cdfkd_lib.runs.device import choose_device, compute_dtype
from cdfkd_lib.runs.files import write_atomically
from cdfkd_lib.runs.progress import say, say_in_terminal
from cdfkd_lib.runs.settings import Config, Range
from cdfkd_lib.runs.store import OnCodeChange, RunStore, plain
from cdfkd_lib.runs.workspace import home


@dataclass(frozen=True)
class Parameters(Config):
    """Those of all detection notebooks, apart from `settings`. See docs/parameters.md."""

    data: str = "street"
    source: str | None = None
    preset: str = "quick"
    weights: str | None = "preset"
    seeds: tuple[Annotated[int, Range(0, 2**32)], ...] = (0,)
    device: str = "auto"
    out_dir: str | None = None
    on_code_change: OnCodeChange = "stop"
    alpha: Weight = 1.0
    beta: Weight = 1.0
    rows: tuple[str, ...] = ("default",)


@dataclass(frozen=True)
class Lab:
    parameters: Parameters
    preset: Preset
    study: Study
    rows: list[Row]
    out_dir: Path

    @property
    def origin(self) -> str:
        """Stands under every measured table and figure."""
        data, given = self.study.data, self.parameters
        what = f"synthetic data ({data.name})" if data.synthetic else data.name
        changed = "" if self.preset == choose_preset(given.preset) else " with changed settings"
        seeds = f"seed{'s' * (len(given.seeds) > 1)} {', '.join(map(str, given.seeds))}"
        return f"Measured on {what}, preset {given.preset}{changed}, {seeds}."

    def experiment(self, method: str) -> Experiment:
        """With the first seed."""
        given = self.parameters
        return make_experiment(self.preset, method, given.seeds[0], given.alpha, given.beta)

    def show(self, *items: Table | Figure | list[str], in_terminal: bool = False) -> None:
        """Display tables, figures and lists of findings. The first two are saved in `out_dir`."""
        for item in items:
            if isinstance(item, Table):
                note = item.note if item.published else f"{item.note} {self.origin}".strip()
                table = replace(item, note=note)
                write_atomically(self.out_dir / f"{table.name}.md", table.markdown())
                write_atomically(self.out_dir / f"{table.name}.tex", table.latex())
                display(table)
                if in_terminal:
                    say_in_terminal(f"\n{table}\n")
            elif isinstance(item, Figure):
                files = {suffix: render(item, self.origin, suffix) for suffix in ("png", "pdf")}
                for suffix, content in files.items():
                    write_atomically(self.out_dir / f"{item.get_label()}.{suffix}", content)
                display(Image(files["png"], alt=item.get_suptitle()))
            else:
                display(Markdown("\n".join(f"- {escape_markdown(line)}" for line in item)))

    def show_data(self) -> None:
        self.show(data_counts(self.study.data), in_terminal=True)
        self.show(class_counts(self.study.data))

    def show_plan(self) -> None:
        self.show(plan_table(plan(self.study, self.rows)), in_terminal=True)

    def run(self) -> Results:
        """Train and test what the store lacks, and write results.csv."""
        results = Results(self.study, self.rows)
        data = self.study.data
        frame = results.frame().assign(
            data=data.name, synthetic=data.synthetic, preset=self.parameters.preset
        )
        write_atomically(self.out_dir / "results.csv", csv_text(frame))
        return results

    def close(self) -> None:
        say(f"Tables, figures and results.csv: {self.out_dir}")
        say(f'Loss curves: tensorboard --logdir "{self.study.store.root}"')


def open_lab(notebook: str, methods: list[str] | None = None, **parameters: Any) -> Lab:
    """`methods` fixes the rows of a notebook that has no `rows` parameter.

    Every parameter is checked before anything slow begins.
    """
    papermill.show_progress_in_terminal()
    for name in papermill.injected_names():
        if name in SETTINGS and name not in parameters:
            raise InputError(f"Give `{name}` inside `settings`: -p settings '{{{name}: ...}}'.")
        require_choice("parameter", name, parameters)
    settings = _as_mapping(parameters.pop("settings", None))
    given = Parameters(**parameters)
    if not given.seeds:
        raise InputError("`seeds` is empty. Give one whole number, or a list of them.")
    names = tuple(method_names(methods or given.rows))
    given = replace(given, seeds=tuple(sorted(set(given.seeds))), rows=names)
    if given.weights != "preset":
        settings["weights"] = given.weights
    preset = choose_preset(given.preset, settings)
    rows = make_rows(preset, given.rows, given.seeds, given.alpha, given.beta)
    device = choose_device(given.device)

    data = load_dataset(given.data, given.source, preset.street_size, preset.max_images)
    study = Study(data, RunStore(home() / "runs", given.on_code_change), device, preset.draws)
    own_folder = f"{data.name}-{given.preset}-{_digest(given, preset, list(settings))}"
    out_dir = (
        Path(given.out_dir or home() / "figures" / notebook / own_folder).expanduser().absolute()
    )
    try:
        out_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"`out_dir` cannot be made: {error}") from error
    say(f"Computing on {device} in {str(compute_dtype(device)).removeprefix('torch.')}.")
    return Lab(given, preset, study, rows, out_dir)


def _as_mapping(settings: object) -> dict[str, Any]:
    try:
        mapping = yaml.safe_load(settings) if isinstance(settings, str) else settings
    except yaml.YAMLError:
        mapping = settings
    if not isinstance(mapping, dict | None):
        raise InputError(f"`settings` must be a mapping such as {{epochs: 2}}, not {settings!r}.")
    return dict(mapping or {})


def _digest(given: Parameters, preset: Preset, changed: list[str]) -> str:
    """Of what decides the results, however it was spelt."""
    data = given.data if given.data in BUILT_IN else str(Path(given.data).expanduser().resolve())
    deciding = replace(given, data=data, device="auto", on_code_change="stop")
    settings = {name: plain(getattr(getattr(preset, SETTINGS[name]), name)) for name in changed}
    return digest([asdict(deciding), settings], 8)
