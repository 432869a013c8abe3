"""The `cdfkd` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from cdfkd_lib.errors import InputError


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "cdfkd", description="Study cross-domain knowledge distillation."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    notebooks = commands.add_parser("notebooks", help="copy the notebooks into a folder")
    notebooks.add_argument("folder", type=Path, metavar="DIR")
    notebooks.set_defaults(run=lambda given: copy_notebooks(given.folder))

    given = parser.parse_args(arguments)
    try:
        given.run(given)
    except (InputError, OSError) as error:
        sys.exit(f"cdfkd: {error}")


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
