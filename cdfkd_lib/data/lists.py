"""A domain's list as a table of boxes, parsed once."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cdfkd_lib.data.box_table import BoxTable, WrittenBoxes, tabulate
from cdfkd_lib.data.domain import MAX_BOXES, MAX_PIXELS, Domain, Entry, composed
from cdfkd_lib.data.file_cache import Arrays, cached_arrays
from cdfkd_lib.errors import InputError
from cdfkd_lib.fingerprint import code_fingerprint, digest

# Taken at import: a kernel that outlives an edit must not file old results under the new code.
READER_CODE = code_fingerprint(["data", "data/scans"])


class ReadList(NamedTuple):
    paths: list[Path]
    table: BoxTable
    missing: int


def read_list(domain: Domain, label: str, ids: set[str]) -> ReadList:
    """Sorted by name, so that neither the format nor the order of a list's lines changes a run."""
    entries = sorted(domain.locate(sorted(ids)), key=lambda e: composed(e.image.rpartition(".")[0]))
    if not entries:
        raise InputError(
            f"None of the {len(ids)} {label} images of {domain.folder}, such as {min(ids)!r}, "
            "has both an image file and labels."
        )

    def as_arrays() -> Arrays:
        table = tabulate(read_entry(domain, entry) for entry in entries)
        return vars(table) | {"names": np.frombuffer(json.dumps(table.names).encode(), np.uint8)}

    files = list(dict.fromkeys(file for e in entries for file in (e.image, *e.labels)))
    name = f"index/{digest([str(domain.folder), label], 16)}.boxes"
    columns = cached_arrays(name, READER_CODE, files, as_arrays)
    names = tuple(json.loads(columns.pop("names").tobytes()))
    paths = [Path(entry.image) for entry in entries]
    return ReadList(paths, BoxTable(**columns, names=names), len(ids) - len(entries))


def read_entry(domain: Domain, entry: Entry) -> WrittenBoxes:
    boxes = domain.read(entry)
    if boxes.width * boxes.height > MAX_PIXELS:
        raise InputError(
            f"{entry.image} has {boxes.width:,} x {boxes.height:,} pixels. The limit is "
            f"{MAX_PIXELS // 10**6} million: cut it into tiles."
        )
    if len(boxes.names) > MAX_BOXES:
        raise InputError(
            f"{entry.image} has {len(boxes.names):,} boxes. The limit is {MAX_BOXES:,}."
        )
    return boxes
