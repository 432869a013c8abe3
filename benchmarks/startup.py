"""From a new process to its end, Python's own start included."""

import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.timing import Line, line, medians

COMMANDS = {
    "import": [sys.executable, "-c", "import cdfkd_lib"],
    "help": [Path(sysconfig.get_path("scripts")) / "cdfkd", "--help"],
}


def measure() -> Iterator[Line]:
    for name, command in COMMANDS.items():
        yield line(
            name, *medians(partial(subprocess.run, command, check=True, capture_output=True))
        )
