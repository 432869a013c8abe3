"""Frozen configs that convert and check their fields by their type annotations.

papermill hands over `1` for 1.0, and `"1e-4"`, `"false"` and `"[0,1]"` as text. Converting first
makes equal settings equal, so that they name one run.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from numbers import Real
from os import PathLike, fspath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from cdfkd_lib.errors import InputError, require_choice

_PLAIN_KINDS: dict[object, str] = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    NoneType: "none",
    Callable: "a function",
}


@dataclass(frozen=True)
class Range:
    low: float
    high: float = math.inf
    open_low: bool = False

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high and not (self.open_low and value == self.low)

    def __str__(self) -> str:
        if self.high < math.inf:
            words = ("above", "and up to") if self.open_low else ("from", "to")
            return f"{words[0]} {self.low} {words[1]} {self.high}"
        return f"above {self.low}" if self.open_low else f"of at least {self.low}"


Count = Annotated[int, Range(1)]
Rate = Annotated[float, Range(0, open_low=True)]
Share = Annotated[float, Range(0, 1)]
Weight = Annotated[float, Range(0)]


@dataclass(frozen=True)
class Config:
    def __post_init__(self) -> None:
        for field in fields(self):
            value = convert(field.name, getattr(self, field.name), field.type)
            object.__setattr__(self, field.name, value)


@dataclass(frozen=True)
class Parts:
    """Holds configs whose fields have distinct names, so that users name a setting alone."""

    @classmethod
    def owners(cls) -> dict[str, str]:
        """Each setting, and the part that holds it."""
        parts = {part.name: part.type for part in fields(cls) if isinstance(part.type, type)}
        return {
            setting.name: part
            for part, kind in parts.items()
            if issubclass(kind, Config)
            for setting in fields(kind)
        }

    def changed(self, /, **settings: Any) -> Self:
        """A copy with settings of any of its parts replaced, such as `epochs=2, lr=0.1`."""
        owners, changes = self.owners(), defaultdict[str, dict[str, Any]](dict)
        for name, value in settings.items():
            require_choice("setting", name, owners)
            changes[owners[name]][name] = value
        return replace(self, **{p: replace(getattr(self, p), **own) for p, own in changes.items()})

    def setting(self, name: str) -> Any:
        return getattr(getattr(self, self.owners()[name]), name)


def convert(name: str, value: object, kind: Any) -> Any:
    """`value` as the type `kind`, or an error that says what `name` accepts."""
    try:
        return _as_kind(value, kind)
    except (ValueError, OverflowError):
        raise InputError(f"`{name}` must be {_describe(kind)}, not {value!r}.") from None


def _as_kind(value: Any, kind: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    word = str(value).strip().lower()
    if origin is Annotated:
        if (number := _as_kind(value, arguments[0])) in arguments[1]:
            return number
    elif origin in (Union, UnionType):
        if NoneType in arguments and word in ("none", "null"):
            return None
        for option in arguments:
            with suppress(ValueError):
                return _as_kind(value, option)
    elif origin is Literal:
        for option in arguments:
            if value == option or word == str(option):
                return option
    elif origin is tuple:
        items = _as_list(value)
        kinds = arguments[:1] * len(items) if arguments[-1] is ... else arguments
        return tuple(_as_kind(item, each) for item, each in zip(items, kinds, strict=True))
    elif origin is Callable and callable(value):
        return value
    elif kind is bool and word in ("true", "false"):
        return word == "true"
    elif kind is str and isinstance(value, str | PathLike):
        return fspath(value)
    elif kind in (int, float) and isinstance(value, Real | str):
        number = float(word) + 0.0  # -0.0 becomes 0.0
        if math.isfinite(number) and kind(number) == number:
            return kind(number)
    raise ValueError(value)


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, str):
        # Commas, where there are any, let a name hold spaces.
        items = value.strip("[]() ").split("," if "," in value else None)
        return [item.strip(" '\"") for item in items if item.strip()]
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _describe(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return f"{_describe(arguments[0])} {arguments[1]}"
    if origin in (Union, UnionType):
        return " or ".join(map(_describe, arguments))
    if origin is Literal:
        return f"one of {', '.join(map(str, arguments))}"
    if origin is tuple:
        length = "" if arguments[-1] is ... else f" of {len(arguments)}"
        return f"a list{length}, each {_describe(arguments[0])}"
    return _PLAIN_KINDS[origin or kind]
