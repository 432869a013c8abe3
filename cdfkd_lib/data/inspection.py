"""`cdfkd inspect`: read a folder as the notebooks do, but go on after a problem."""

import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np

from cdfkd_lib.data.assembly import assemble
from cdfkd_lib.data.box_table import WrittenBoxes, make_split, tabulate
from cdfkd_lib.data.contents import checked_digest, copies
from cdfkd_lib.data.diverse_weather import published_counts
from cdfkd_lib.data.domain import Domain, Entry
from cdfkd_lib.data.finding import find_domains
from cdfkd_lib.data.lists import ReadList, read_entry
from cdfkd_lib.data.records import Split
from cdfkd_lib.errors import InputError


@dataclass
class _Inspector:
    problems: list[dict[str, str]] = field(default_factory=list)
    digests: dict[Path, bytes] = field(default_factory=dict)
    _entries: dict[Entry, WrittenBoxes | None] = field(default_factory=dict)

    def note(self, level: str, file: object, message: object) -> None:
        if (
            problem := {"level": level, "file": str(file), "message": str(message)}
        ) not in self.problems:
            self.problems.append(problem)

    def read(self, domain: Domain, label: str, ids: set[str]) -> ReadList:
        entries = self._tried(domain.folder, lambda: domain.locate(sorted(ids))) or []
        for missing in sorted(ids - {entry.id for entry in entries}):
            self.note("warning", missing, "It is listed, but its image or labels are not there.")
        new = [entry for entry in entries if entry not in self._entries]
        with ThreadPoolExecutor() as pool:
            self._entries |= zip(new, pool.map(lambda e: self._read(domain, e), new), strict=True)
        good = {Path(e.image): boxes for e in entries if (boxes := self._entries[e])}
        return ReadList(list(good), tabulate(good.values()), len(ids) - len(entries))

    def raw_splits(self, domains: Mapping[str, Domain]) -> list[tuple[Split, tuple[str, ...]]]:
        """Each list as it is named, with its own classes."""
        splits = []
        for name, domain in domains.items():
            for part, ids in domain.lists.items():
                paths, table, missing = self.read(domain, part, ids)
                split = self._tried(
                    domain.folder,
                    partial(make_split, name, part, paths, table, table.names, missing),
                )
                splits += [(split, table.names)] if split else []
        return splits

    def _read(self, domain: Domain, entry: Entry) -> WrittenBoxes | None:
        boxes = self._tried(entry.labels[0], lambda: read_entry(domain, entry), entry.image)
        own = boxes and self._tried(entry.image, lambda: checked_digest(Path(entry.image)))
        if own:
            self.digests[Path(entry.image)] = own
        return boxes if own else None

    def _tried[Result](
        self, file: object, work: Callable[[], Result], other: str = ""
    ) -> Result | None:
        try:
            return work()
        except (InputError, OSError) as error:
            self.note("error", other if other and other in str(error) else file, error)
            return None


def inspect(root: Path, source: str | None = None) -> dict[str, Any]:
    """Ready for JSON. Errors stop a notebook, and warnings are what it leaves out."""
    if not root.is_dir():
        raise InputError(f"{root} is no folder.")
    inspector, root = _Inspector(), root.resolve()
    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        redirect_stdout(StringIO()) as said,
    ):
        domains = find_domains(root)
    for message in (*(str(warning.message) for warning in caught), *said.getvalue().splitlines()):
        inspector.note("warning", root, message)
    try:
        data = assemble(root.name, domains, source, read=inspector.read)
        splits, published = [(s, data.classes) for s in data.splits], published_counts(data)
    except InputError as error:
        inspector.note("error", root, error)
        data, splits, published = None, inspector.raw_splits(domains), {}

    shared = []
    for train in [data.train] if data else [s for s, _ in splits if s.name == "train"]:
        known = [inspector.digests[image.path] for image in train.images]
        for split in (
            s for s, _ in splits if s is not train and (data or s.domain == train.domain)
        ):
            twins = copies(known, [inspector.digests[image.path] for image in split.images])
            shared += [
                [str(train.images[j].path), str(split.images[i].path)] for i, j in twins.items()
            ]
    for original, copy in shared:
        inspector.note(
            "warning", copy, f"It is held out, but equals the training image {original}."
        )
    for split, _ in splits:
        if split.unknown_classes:
            names = ", ".join(split.unknown_classes)
            inspector.note("warning", domains[split.domain].folder, f"Not trained on: {names}.")
    return {
        "formats": {name: domain.format for name, domain in domains.items()},
        "source": data and data.train.domain,
        "classes": sorted({name for _, classes in splits for name in classes}),
        "splits": [_counts(split, classes, published.get(split)) for split, classes in splits],
        "in_training_and_test": shared,
        "problems": sorted(inspector.problems, key=lambda own: (own["level"], own["file"])),
    }


def _counts(split: Split, classes: tuple[str, ...], published: int | None) -> dict[str, Any]:
    boxes = np.concatenate([np.zeros((0, 4)), *(i.boxes[~i.difficult] for i in split.images)])
    sides = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
    by_class = np.bincount(split.labels, minlength=len(classes))
    return {
        "domain": split.domain,
        "split": split.name,
        "images": len(split.images),
        "boxes": len(boxes),
        "images_in_the_paper": published,
        "missing_images": split.missing_images,
        "dropped_boxes": split.dropped_boxes,
        "box_side_quartiles": np.percentile(sides, [25, 50, 75]).round(1).tolist()
        if len(sides)
        else [],
        "boxes_by_class": dict(zip(classes, by_class.tolist(), strict=True)),
    }
