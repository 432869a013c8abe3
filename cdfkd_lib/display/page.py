"""What every notebook's lab shares: a folder for its outputs, and showing and saving them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from IPython.display import Image, Markdown, display
from matplotlib.figure import Figure

from cdfkd_lib.display.style import render
from cdfkd_lib.display.tables import Table, csv_text, escape_markdown
from cdfkd_lib.errors import InputError
from cdfkd_lib.runs.files import write_atomically
from cdfkd_lib.runs.progress import say_in_terminal
from cdfkd_lib.runs.workspace import home


def output_folder(given: str | None, notebook: str, name: str) -> Path:
    return Path(given or home() / "figures" / notebook / name).expanduser().absolute()


def name_seeds(seeds: Sequence[int]) -> str:
    if len(seeds) == 1:
        return f"seed {seeds[0]}"
    named = ", ".join(map(str, seeds))
    return f"seeds {named}.\nScores are their mean; a picture of one run shows seed {seeds[0]}"


class Page(ABC):
    out_dir: Path

    @property
    @abstractmethod
    def origin(self) -> str:
        """Stands under every measured table and figure."""

    def make_out_dir(self) -> None:
        try:
            self.out_dir.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"`out_dir` cannot be made: {error}") from error

    def write_results(self, frame: pd.DataFrame, data: str, synthetic: bool, preset: str) -> None:
        labelled = frame.assign(data=data, synthetic=synthetic, preset=preset)
        write_atomically(self.out_dir / "results.csv", csv_text(labelled))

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
