"""Finds files whose names were written on another system, in any case and Unicode form."""

import os
from pathlib import Path

from cdfkd_lib.data.domain import composed


class Listings:
    """Each folder is listed once."""

    def __init__(self) -> None:
        self._names: dict[str, tuple[set[str], dict[str, str]]] = {}

    def find(self, path: str) -> str | None:
        """The file's own spelling, which wins over any other."""
        folder, name = os.path.split(path)
        if folder not in self._names:
            names = sorted(own.name for own in Path(folder).glob("*"))
            self._names[folder] = set(names), {composed(own).lower(): own for own in names}
        exact, others = self._names[folder]
        found = name if name in exact else others.get(composed(name).lower())
        return found and f"{folder}{os.sep}{found}"
