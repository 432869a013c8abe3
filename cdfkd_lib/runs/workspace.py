"""The folder that holds runs, figures and generated data."""

import os
from pathlib import Path

from cdfkd_lib.errors import InputError


def home() -> Path:
    """`CDFKD_HOME`; without it, the checkout's root, or the current folder outside a checkout."""
    if given := os.environ.get("CDFKD_HOME"):
        return Path(given).expanduser().resolve()
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "pyproject.toml").is_file() and (folder / "cdfkd_lib").is_dir():
            return folder
    return here


def require_outside(data: Path) -> None:
    """Nothing is written into a data folder, unless `CDFKD_HOME` says so."""
    if not os.environ.get("CDFKD_HOME") and home().is_relative_to(data):
        raise InputError(
            f"The workspace {home()} lies in the data folder {data}. Work in another folder, or "
            "set CDFKD_HOME to one."
        )
