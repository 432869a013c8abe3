"""The library behind the cdfkd notebooks."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cdfkd_lib.corruptions import corrupt

__all__ = ["corrupt"]


def __getattr__(name: str) -> Any:
    # torch takes seconds to import, and the command line does not need it.
    if name == "corrupt":
        from cdfkd_lib.corruptions import corrupt

        return corrupt
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
