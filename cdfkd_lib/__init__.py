"""The library behind the cdfkd notebooks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cdfkd_lib.corruptions import corrupt
    from cdfkd_lib.runs.merging import merge_results

__all__ = ["corrupt", "merge_results"]
_MODULES = {"corrupt": "corruptions", "merge_results": "runs.merging"}


def __getattr__(name: str) -> Any:
    # torch takes seconds to import, and the command line does not need it.
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
