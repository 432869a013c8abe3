"""Keeps arrays in the workspace for as long as the files that they came from stay the same."""

import hashlib
import os
import struct
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import safetensors.numpy

from cdfkd_lib.runs.files import write_atomically
from cdfkd_lib.runs.workspace import home

Arrays = dict[str, np.ndarray]

_SEAL_BYTES = hashlib.sha256().digest_size
_STATE = struct.Struct("3q")


def cached_arrays(name: str, code: str, files: Sequence[str], read: Callable[[], Arrays]) -> Arrays:
    """What `read`, at version `code`, makes of `files`. A change overwrites the file `name`."""
    path = home() / "cache" / name
    stamp = _stamp(code, files)  # before reading, so that an edit made meanwhile shows next time
    with suppress(OSError):
        content = path.read_bytes()
        seal, payload = content[:_SEAL_BYTES], content[_SEAL_BYTES:]
        if seal == _seal(stamp, payload):
            return safetensors.numpy.load(payload)
    arrays = read()
    payload = safetensors.numpy.save(arrays)
    try:
        write_atomically(path, _seal(stamp, payload) + payload)
    except OSError as error:
        warnings.warn(
            f"Cannot write to {path.parent} ({error.strerror}), so the data is read anew "
            "each time. Set CDFKD_HOME to a folder that you can write to.",
            stacklevel=1,
        )
    return arrays


def _stamp(code: str, files: Sequence[str]) -> bytes:
    # ctime shows an edit whose mtime was put back, as `cp -p` and unzip do.
    states = [_STATE.pack(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, files)]
    names = os.fsencode("\0".join([code, *files]))
    return hashlib.sha256(names + b"".join(states)).digest()


def _seal(stamp: bytes, payload: bytes) -> bytes:
    """One comparison finds both a changed source and a damaged cache file."""
    return hashlib.sha256(stamp + payload).digest()
