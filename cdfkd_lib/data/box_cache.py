"""A list's BoxTable, parsed once."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from cdfkd_lib.data.box_table import BoxTable
from cdfkd_lib.data.file_cache import Arrays, cached_arrays
from cdfkd_lib.fingerprint import code_fingerprint, digest

# Taken at import: a kernel that outlives an edit must not file old results under the new code.
_READER_CODE = code_fingerprint(["data"])


def cached_table(
    folder: Path, list_name: str, files: Sequence[str], parse: Callable[[], BoxTable]
) -> BoxTable:
    """What `parse` makes of `files`."""

    def as_arrays() -> Arrays:
        table = parse()
        return vars(table) | {"names": np.frombuffer(json.dumps(table.names).encode(), np.uint8)}

    name = f"index/{digest([str(folder), list_name], 16)}.boxes"
    columns = cached_arrays(name, _READER_CODE, files, as_arrays)
    names = tuple(json.loads(columns.pop("names").tobytes()))
    return BoxTable(**columns, names=names)
