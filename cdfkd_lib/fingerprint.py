"""Short digests of settings and of code. Comments, docstrings and layout take no part."""

import ast
import dis
import hashlib
import inspect
import json
import textwrap
from collections.abc import Callable, Iterable
from enum import Enum
from functools import cache, partial
from pathlib import Path, PurePath
from types import CodeType
from typing import Any

from cdfkd_lib.errors import InputError


def digest(value: object, length: int = 12) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def file_digest(path: str) -> str:
    state = Path(path).stat()
    return _file_digest(path, state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns)


@cache
def _file_digest(path: str, *_state: int) -> str:
    with Path(path).open("rb") as opened:
        return f"sha256 {hashlib.file_digest(opened, 'sha256').hexdigest()}"


def code_fingerprint(places: Iterable[str]) -> str:
    """Of this package's modules and folders, such as `detection/losses.py` or `corruptions`."""
    paths = [Path(__file__).parent / place for place in places]
    files = [
        file for path in paths for file in (path.glob("[!.]*.py") if path.is_dir() else [path])
    ]
    return digest(sorted(_source_digest(file.read_text(encoding="utf-8")) for file in files), 6)


def function_fingerprint(function: Callable[..., Any], callers: tuple[object, ...] = ()) -> str:
    """Of a user's function: its source, and the constants and helpers of its own that it uses."""
    if isinstance(function, partial):
        return digest(_held_value((function.func, function.args, function.keywords), callers))
    try:
        if not inspect.isfunction(function) or function.__name__ == "<lambda>":
            raise TypeError("not made by def")
        source = textwrap.dedent(inspect.getsource(function))
    except (TypeError, OSError) as error:
        raise InputError(
            f"A run is keyed by its functions' source, and {function!r} has none to read. "
            "Define it with `def`, in a cell or a file."
        ) from error
    scope = function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
    names = _global_names(function.__code__) | set(function.__code__.co_freevars)
    outer = {name: scope[name] for name in names if name in scope}
    held = (outer, function.__defaults__, function.__kwdefaults__)
    return digest([_source_digest(source), _held_value(held, (*callers, function))])


def _global_names(code: CodeType) -> set[str]:
    own = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    inner = (_global_names(part) for part in code.co_consts if isinstance(part, CodeType))
    return own.union(*inner)


def _held_value(value: Any, callers: tuple[object, ...]) -> object:
    if isinstance(value, dict):
        return {str(key): _held_value(item, callers) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_held_value(item, callers) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(digest(_held_value(item, callers)) for item in value)
    if isinstance(value, int | float | str | None):
        return value
    if isinstance(value, bytes | range | slice | PurePath | Enum):
        return str(value)
    if isinstance(value, partial) or inspect.isfunction(value):
        modules = {getattr(caller, "__module__", None) for caller in callers}
        is_users = isinstance(value, partial) or not callers or value.__module__ in modules
        if is_users and not any(value is caller for caller in callers):
            return function_fingerprint(value, callers)
    elif not isinstance(value, type):
        if hasattr(type(value), "tolist"):  # arrays and tensors
            return digest(value.tolist())
        if hasattr(type(value), "state_dict"):  # modules
            return _held_value(dict(value.state_dict()), callers)
        is_new = not any(value is caller for caller in callers)
        if hasattr(value, "__dict__") and not inspect.ismodule(value) and is_new:
            public = {name: item for name, item in vars(value).items() if name[0] != "_"}
            return [type(value).__name__, _held_value(public, (*callers, value))]
    return getattr(value, "__name__", type(value).__name__)


@cache
def _source_digest(source: str) -> str:
    return digest(_syntax(ast.parse(source)))


def _syntax(node: object) -> object:
    """Like `ast.dump`, but the same in every Python version: empty fields are left out."""
    if isinstance(node, list):
        return [_syntax(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.AST):
        fields = {
            name: _syntax(value) for name, value in ast.iter_fields(node) if value is not None
        }
        return [type(node).__name__, {name: value for name, value in fields.items() if value != []}]
    return repr(node)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
