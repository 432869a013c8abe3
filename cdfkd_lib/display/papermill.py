"""What a notebook has to do for itself under papermill."""

import ast
import io
import sys
from collections.abc import Collection
from typing import Any

import yaml

from cdfkd_lib.errors import InputError, require_choice
from cdfkd_lib.runs.progress import mirror_to

_INJECTED_CELL_START = "# Parameters\n"


def given_settings(
    given: dict[str, Any], parameters: Collection[str], settings: Collection[str]
) -> dict[str, Any]:
    """Refuse a name that the notebook does not have, and return `settings` as a mapping."""
    for name in _injected_names():
        if name in settings and name not in given:
            raise InputError(f"Give `{name}` inside `settings`: -p settings '{{{name}: ...}}'.")
        require_choice("parameter", name, given)
    for name in given:
        require_choice("parameter", name, ["settings", *parameters])
    text = given.get("settings")
    try:
        mapping = yaml.safe_load(text) if isinstance(text, str) else text
    except yaml.YAMLError:
        mapping = text
    if not isinstance(mapping, dict | None):
        raise InputError(f"`settings` must be a mapping such as {{epochs: 2}}, not {text!r}.")
    return {str(name): value for name, value in (mapping or {}).items()}


def _injected_names() -> Collection[str]:
    """The names given with `-p` or `-y`. papermill itself only warns at one that is misspelt."""
    shell = _shell()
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


def _shell() -> Any:
    """None outside a notebook. A GPU server may not have IPython at all."""
    return (module := sys.modules.get("IPython")) and module.get_ipython()


def _is_headless() -> bool:
    kernel = getattr(_shell(), "kernel", None)
    return kernel is not None and not kernel.get_parent()["content"].get("allow_stdin")
