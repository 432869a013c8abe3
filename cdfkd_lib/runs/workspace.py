"""The folder that holds runs, figures and generated data."""

import os
from pathlib import Path


def home() -> Path:
    """`CDFKD_HOME`; without it, the checkout's root, or the current folder outside a checkout."""
    if given := os.environ.get("CDFKD_HOME"):
        return Path(given).expanduser().resolve()
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "pyproject.toml").is_file() and (folder / "cdfkd_lib").is_dir():
            return folder
    return here
