"""Writes that a crash or a full disk cannot leave half done."""

import os
import uuid
from pathlib import Path


def write_atomically(path: Path, content: bytes | str) -> None:
    """Afterwards `path` holds either its old content or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except PermissionError as error:  # on Windows, a spreadsheet locks the file that it shows
        error.add_note(f"If {path.name} is open in another program, close it and run this again.")
        raise
    finally:
        partial.unlink(missing_ok=True)
