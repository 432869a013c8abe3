"""The `cdfkd` command."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cdfkd_lib.errors import InputError


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "cdfkd", description="Study cross-domain knowledge distillation."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    notebooks = commands.add_parser("notebooks", help="copy the notebooks into a folder")
    notebooks.add_argument("folder", type=Path, metavar="DIR")
    notebooks.set_defaults(run=lambda given: copy_notebooks(given.folder))

    inspect = commands.add_parser("inspect", help="report a detection data set and its problems")
    inspect.add_argument("folder", type=Path, metavar="PATH")
    inspect.add_argument("--json", action="store_true")
    inspect.add_argument("--source", metavar="DOMAIN", help="where more than one could be it")
    inspect.set_defaults(run=lambda given: show_data(given.folder, given.source, given.json))
    runs = commands.add_parser("runs", help="list the workspace's runs, or remove some")
    runs.add_argument("--remove", nargs="+", default=[], metavar="RUN")
    runs.set_defaults(run=lambda given: show_runs(given.remove))

    given = parser.parse_args(arguments)
    try:
        given.run(given)
    except (InputError, OSError) as error:
        sys.exit(f"cdfkd: {error}")


def show_data(folder: Path, source: str | None, as_json: bool) -> None:
    """Exits with 1 if a notebook would stop at this data."""
    from cdfkd_lib.data.inspection import inspect  # here, so that --help stays quick

    report = inspect(folder.expanduser(), source)
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        splits, formats = report["splits"], report["formats"]
        print(_printable(f"Source: {report['source'] or 'not found'}"), end="\n\n")
        for split in splits:
            by_class = split.pop("boxes_by_class")
            split["format"] = formats[split["domain"]]
            split["boxes_by_class"] = ", ".join(f"{name} {n}" for name, n in by_class.items() if n)
        _print_table(splits)
        print(f"\nImages in both training and test: {len(report['in_training_and_test'])}")
        print(f"Problems: {len(report['problems'])}")
        for problem in report["problems"]:
            file = "" if problem["file"] in problem["message"] else f"{problem['file']}: "
            print(_printable(f"{problem['level']}: {file}{problem['message']}"))
    if any(problem["level"] == "error" for problem in report["problems"]):
        sys.exit(1)


def show_runs(removed: Sequence[str]) -> None:
    from cdfkd_lib.runs import listing
    from cdfkd_lib.runs.workspace import home

    root = home() / "runs"
    if removed:
        listing.remove(root, removed)
        print(f"Removed {', '.join(removed)}.")
    else:
        _print_table(lines := listing.describe(root))
        print(f"{len(lines)} runs in {root}")


def _print_table(lines: list[dict[str, Any]]) -> None:
    """Without the columns that are None throughout."""
    names = [n for n in (lines[0] if lines else ()) if any(line[n] is not None for line in lines)]
    columns = [
        [
            name.replace("_", " "),
            *(_printable("-" if line[name] is None else line[name]) for line in lines),
        ]
        for name in names
    ]
    widths = [max(map(len, column)) for column in columns]
    for cells in zip(*columns, strict=True):
        print("  ".join(map(str.ljust, cells, widths)).rstrip())


def _printable(value: object) -> str:
    """A name from a file must not steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def copy_notebooks(folder: Path) -> None:
    """A file that is already there is never overwritten."""
    package = Path(__file__).parent
    # A wheel holds the notebooks inside the package; a checkout holds them beside it.
    originals = sorted(package.glob("notebooks/*.ipynb")) or sorted(
        package.parent.glob("notebooks/[0-9]*.ipynb")
    )
    folder.mkdir(parents=True, exist_ok=True)
    for original in originals:
        copy, content = folder / original.name, original.read_bytes()
        if not copy.exists():
            copy.write_bytes(content)
            print(f"copied     {copy}")
        elif copy.read_bytes() == content:
            print(f"up to date {copy}")
        else:
            print(f"kept       {copy} (it differs; move it away to get this version's)")
