"""Keeps a list's BoxTable in the workspace for as long as the files behind it stay the same."""

import hashlib
import json
import os
import struct
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors.numpy

from cdfkd_lib.data.box_table import BoxTable
from cdfkd_lib.fingerprint import code_fingerprint, digest
from cdfkd_lib.runs.files import write_atomically
from cdfkd_lib.runs.workspace import home

# Taken at import: a kernel that outlives an edit must not file old results under the new code.
_READER_CODE = code_fingerprint(["data"])
_SEAL_BYTES = hashlib.sha256().digest_size
_STATE = struct.Struct("3q")


def cached_table(
    folder: Path, list_name: str, files: Sequence[str], parse: Callable[[], BoxTable]
) -> BoxTable:
    """What `parse` makes of `files`. A list has one cache file, which a change overwrites."""
    path = home() / "cache" / "index" / f"{digest([str(folder), list_name], 16)}.boxes"
    stamp = _stamp(files)  # before parsing, so that an edit made meanwhile shows next time
    with suppress(OSError):
        content = path.read_bytes()
        seal, payload = content[:_SEAL_BYTES], content[_SEAL_BYTES:]
        if seal == _seal(stamp, payload):
            return _unpack(payload)
    table = parse()
    payload = _pack(table)
    try:
        write_atomically(path, _seal(stamp, payload) + payload)
    except OSError as error:
        warnings.warn(
            f"Cannot write to {path.parent} ({error.strerror}), so the labels are parsed anew "
            "each time. Set CDFKD_HOME to a folder that you can write to.",
            stacklevel=1,
        )
    return table


def _stamp(files: Sequence[str]) -> bytes:
    # ctime shows an edit whose mtime was put back, as `cp -p` and unzip do.
    states = [_STATE.pack(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, files)]
    names = os.fsencode("\0".join([_READER_CODE, *files]))
    return hashlib.sha256(names + b"".join(states)).digest()


def _seal(stamp: bytes, payload: bytes) -> bytes:
    """One comparison finds both a changed source and a damaged cache file."""
    return hashlib.sha256(stamp + payload).digest()


def _pack(table: BoxTable) -> bytes:
    names = np.frombuffer(json.dumps(table.names).encode(), dtype=np.uint8)
    return safetensors.numpy.save(vars(table) | {"names": names})


def _unpack(payload: bytes) -> BoxTable:
    columns = safetensors.numpy.load(payload)
    names = tuple(json.loads(columns.pop("names").tobytes()))
    return BoxTable(**columns, names=names)
