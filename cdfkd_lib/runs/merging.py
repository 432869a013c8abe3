"""The results of a sweep as one table."""

from os import PathLike
from pathlib import Path

import pandas as pd

from cdfkd_lib.errors import InputError
from cdfkd_lib.runs.measurements import COLUMNS

_FIGURES = ["value", "low", "high"]


def merge_results(*places: str | PathLike) -> pd.DataFrame:
    """Each results.csv given, or found under a folder given. Shared rows appear once."""
    paths: list[Path] = []
    for place in map(Path, places):
        found = sorted(place.rglob("results.csv")) if place.is_dir() else [place] * place.is_file()
        if not found:
            raise InputError(f"There is no results.csv at {place}.")
        paths += found
    merged = pd.concat(map(_read, paths), ignore_index=True)
    return merged.drop_duplicates(ignore_index=True)


def _read(path: Path) -> pd.DataFrame:
    # A class may be called `NA` or `007`, so names are read as text.
    names = dict.fromkeys({*COLUMNS, "data"} - set(_FIGURES), str)
    try:
        frame = pd.read_csv(path, dtype=names, keep_default_na=False, na_values=[""])
    except ValueError as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    if list(frame.columns[: len(COLUMNS)]) != COLUMNS:
        raise InputError(f"{path} does not start with the columns {', '.join(COLUMNS)}.")
    return frame
