"""From a notebook's `data` parameter to a Dataset."""

import gc
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from cdfkd_lib.data import street
from cdfkd_lib.data.assembly import assemble
from cdfkd_lib.data.finding import LAYOUTS, find_domains
from cdfkd_lib.data.records import Dataset
from cdfkd_lib.data.voc import VocDomain
from cdfkd_lib.errors import InputError, require_choice
from cdfkd_lib.fingerprint import code_fingerprint
from cdfkd_lib.runs.progress import progress_bar
from cdfkd_lib.runs.workspace import home, require_outside

# `street_dev` has the same source, so it reuses the runs of `street` and only tests elsewhere.
BUILT_IN = {"street": street.TARGETS, "street_dev": street.DEVELOPMENT}


@dataclass(frozen=True)
class StreetSize:
    train: int = 400
    val: int = 20
    test: int = 100  # for each domain


def load_dataset(
    data: str | Path,
    source: str | None = None,
    street_size: StreetSize | None = None,
    max_images: int | None = None,
    targets: Sequence[str] | None = None,
) -> Dataset:
    """`data` names built-in scenes or a folder. `max_images` keeps the start of each list."""
    if max_images is not None and max_images < 1:
        raise InputError(f"`max_images` must be at least 1, not {max_images}.")
    if data in BUILT_IN:
        require_choice("source", source or street.SOURCE, [street.SOURCE])
        dataset = _street(str(data), street_size or StreetSize(), targets)
    else:
        root = Path(data).expanduser()
        if not str(data).strip() or not root.is_dir():
            raise InputError(
                f"`data` is {str(data)!r}, and {root.absolute()} is no folder. Valid choices: "
                f"{', '.join(BUILT_IN)}, or a folder that holds {LAYOUTS}."
            )
        dataset = _own_data(root.resolve(), source, targets)
    return dataset.with_splits(lambda split: replace(split, images=split.images[:max_images]))


def _own_data(root: Path, source: str | None, targets: Sequence[str] | None) -> Dataset:
    require_outside(root)
    try:
        with _collector_paused():
            return assemble(root.name, find_domains(root), source, targets)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or root}: {error.strerror}.") from error


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Indexing makes many objects but no cycles, and each full collection walks all of torch's."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _street(name: str, size: StreetSize, targets: Sequence[str] | None) -> Dataset:
    try:
        folders = {street.SOURCE: _rendered(street.SOURCE, vars(size))}
        folders |= {domain: _rendered(domain, {"test": size.test}) for domain in BUILT_IN[name]}
    except OSError as error:
        raise InputError(
            f"Cannot write the street scenes into {home()}: {error}. Set CDFKD_HOME to a folder "
            "that you can write to."
        ) from error
    domains = {domain: VocDomain(folder) for domain, folder in folders.items()}
    return replace(assemble(name, domains, street.SOURCE, targets, street.CLASSES), synthetic=True)


def _rendered(domain: str, counts: dict[str, int]) -> Path:
    """A domain's VOC folder. It gets its name only when it is complete."""
    cache = home() / "cache" / f"street-{code_fingerprint(['data/street'])}"
    folder = cache / "-".join([domain, *map(str, counts.values())])
    if not folder.is_dir():
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "lock"):
            if not folder.is_dir():
                partial = cache / "partial"
                shutil.rmtree(partial, ignore_errors=True)
                with progress_bar(f"Rendering {domain}", sum(counts.values()), "images") as bar:
                    street.write_domain(partial, domain, counts, bar.update)
                (partial / domain).rename(folder)
    return folder / "VOC2007"
