"""The error that every bad parameter or file raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user gave cannot be used. The message says what, and what would do."""


def require_choice(what: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a `value` that is not among `choices`, and name the nearest one."""
    valid = list(choices)
    if value in valid:
        return
    names = [str(choice) for choice in valid]
    nearest = get_close_matches(str(value), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise InputError(f"Unknown {what} {value!r}.{hint} Valid choices: {', '.join(names)}.")
