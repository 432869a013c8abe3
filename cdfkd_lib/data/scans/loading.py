"""From a notebook's `data` parameter to a Recording."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from cdfkd_lib.data.scans import kitti, nuscenes
from cdfkd_lib.data.scans.records import Recording
from cdfkd_lib.data.scans.synthetic import open_street
from cdfkd_lib.errors import InputError
from cdfkd_lib.runs.workspace import require_outside

_MAX_DEPTH = 3
# Thousands of files lie in these, and no data set.
_LEAVES = ("samples", "sweeps", "velodyne", "image_2", "image_3", "label_2", "calib")
_Opener = Callable[[str, Path], Recording]


def load_recording(data: str | Path, street_scenes: int) -> Recording:
    if data == "street":
        return open_street(street_scenes)
    root = Path(data).expanduser().resolve()
    require_outside(root)
    with _named_errors():
        found = dict(_data_sets(root, _MAX_DEPTH)) if str(data).strip() and root.is_dir() else {}
        if len(found) > 1:
            raise InputError(
                f"{root} holds {len(found)} data sets. Give one as `data`: "
                f"{', '.join(map(str, found))}."
            )
        if not found:
            raise InputError(
                f"`data` is {str(data)!r}. Valid choices: street, a KITTI folder that holds "
                f"{kitti.LAYOUT}, or a nuScenes folder that holds {nuscenes.LAYOUT}. "
                f"{_content(root)}"
            )
        ((folder, opener),) = found.items()
        recording = opener(root.name, folder)
    return replace(recording, read=_named_errors()(recording.read))


@contextmanager
def _named_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _data_sets(folder: Path, depth: int) -> Iterator[tuple[Path, _Opener]]:
    if (folder / "label_2").is_dir():
        yield folder, kitti.open_kitti
    elif nuscenes.holds_tables(folder):
        yield folder, nuscenes.open_nuscenes
    elif depth:
        for inner in sorted(folder.glob("[!._]*/")):
            if inner.name not in _LEAVES:
                yield from _data_sets(inner, depth - 1)


def _content(root: Path) -> str:
    if not root.is_dir():
        return f"{root} is no folder."
    names = sorted(path.name for path in root.iterdir())
    return f"{root} holds {', '.join(names[:12]) or 'nothing'}{', ...' * (len(names) > 12)}."
