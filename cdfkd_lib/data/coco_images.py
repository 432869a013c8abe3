"""Where a COCO file's images are. The format does not say, and every tool has its own place."""

import os
from pathlib import Path, PurePosixPath, PureWindowsPath

from cdfkd_lib.data.domain import CLUTTER, domain_named, list_named, loose
from cdfkd_lib.data.listing import Listings
from cdfkd_lib.errors import InputError

_MAX_DEPTH = 3
_SAMPLE = 200


def subfolders(folder: Path) -> list[Path]:
    return sorted(p for p in folder.glob("*/") if not p.name.startswith(CLUTTER))


def place_images(
    written: list[str],
    path: Path,
    folder: Path,
    list_name: str,
    is_shared: bool,
    listings: Listings,
) -> list[str]:
    """In the folder that holds the most of them. Names repeat, so a tie goes by the folders' names.

    `is_shared` says that `folder` holds several domains.
    """
    step, levels = len(written) // _SAMPLE + 1, [[folder]]
    for _ in range(_MAX_DEPTH):
        levels.append([inner for outer in levels[-1] for inner in subfolders(outer)])
    # Exports keep the paths of other machines, and a copied data set those of its original.
    bare = [PurePosixPath(name).name for name in written]
    is_absolute = any(
        name.startswith("/") or PureWindowsPath(name).drive for name in written[::step]
    )
    for names in (bare, written) if is_absolute else (written, bare):
        counts = {
            place: sum(bool(listings.find(file)) for file in _joined(place, names[::step]))
            for level in levels
            for place in level
        }
        if most := max(counts.values()):
            fullest = {tuple(_joined(p, names[::step])): p for p in counts if counts[p] == most}
            return _joined(_best(list(fullest.values()), path, folder, list_name, is_shared), names)
    return _joined(folder, written)


def _best(places: list[Path], path: Path, folder: Path, list_name: str, is_shared: bool) -> Path:
    domain = loose(domain_named(path.stem))

    def kinship(place: Path) -> tuple[bool, ...]:
        name = place.relative_to(folder).as_posix()
        return (
            list_named(name) in (None, list_name) or not list_named(str(path.relative_to(folder))),
            loose(domain_named(name)) == domain,
            not domain_named(name),
            list_named(name) == list_name,
        )

    best, *others = sorted(places, key=kinship, reverse=True)
    is_guess = is_shared and not kinship(best)[1]
    for other in others:
        if kinship(other) == kinship(best) or (is_guess and kinship(other)[0]):
            raise InputError(
                f"The images of {path} could be in {best} or in {other}. Write their folder into "
                "each `file_name`, or name the folder after the file."
            )
    return best


def _joined(place: Path, names: list[str]) -> list[str]:
    return [os.path.normpath(place / name) for name in names]
