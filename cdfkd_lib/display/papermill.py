"""What a notebook has to do for itself under papermill."""

import ast
import io
import sys
from collections.abc import Collection

from IPython.core.getipython import get_ipython

from cdfkd_lib.runs.progress import mirror_to

_INJECTED_CELL_START = "# Parameters\n"


def injected_names() -> Collection[str]:
    """The names given with `-p` or `-y`. papermill itself only warns at one that is misspelt."""
    shell = get_ipython()
    cells = shell.history_manager.input_hist_raw if shell and shell.history_manager else []
    injected = (
        [cell for cell in cells if cell.startswith(_INJECTED_CELL_START)] if _is_headless() else []
    )
    return [
        node.id
        for cell in injected
        for node in ast.walk(ast.parse(cell))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]


def show_progress_in_terminal() -> None:
    """papermill hides a cell's output, which for an hour of training would look like a hang."""
    if _is_headless():
        try:
            mirror_to(sys.stderr.fileno())  # the kernel's copy of the real standard error
        except io.UnsupportedOperation:  # it has not redirected that, as on Windows
            mirror_to(2)


def _is_headless() -> bool:
    kernel = getattr(get_ipython(), "kernel", None)
    return kernel is not None and not kernel.get_parent()["content"].get("allow_stdin")
