"""From domains of any format to a Dataset: which is the source, and what the classes are."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from cdfkd_lib.data.box_table import BoxTable, make_split
from cdfkd_lib.data.records import Dataset, Split
from cdfkd_lib.errors import InputError, require_choice


class Domain(Protocol):
    """What a format's reader provides."""

    lists: dict[str, set[str]]  # image ids by list: any of train, val and test

    def read(self, list_name: str, ids: list[str]) -> tuple[list[Path], BoxTable]:
        """The images of `ids` that can be found, in that order, and their boxes."""


def assemble(
    name: str, domains: Mapping[str, Domain], source: str | None, classes: tuple[str, ...] = ()
) -> Dataset:
    """The classes default to those of the training images, so no other list can change a run."""
    source = _choose_source(name, domains, source)
    lists = domains[source].lists
    _refuse_overlap(source, lists)

    # Ids are sorted, so that the order of a list's lines changes no run.
    found = {split: domains[source].read(split, sorted(ids)) for split, ids in lists.items() if ids}
    _, train_table = found["train"]
    classes = classes or train_table.names
    splits = {
        split: make_split(source, split, paths, table, classes, len(lists[split]) - len(paths))
        for split, (paths, table) in found.items()
    }
    targets = tuple(
        _target(target, domain, classes) for target, domain in domains.items() if target != source
    )
    return Dataset(name, classes, splits["train"], splits.get("val"), splits["test"], targets)


def _target(name: str, domain: Domain, classes: tuple[str, ...]) -> Split:
    """Nothing of a target is trained on, so all of its lists are test images."""
    ids = sorted(set().union(*domain.lists.values()))
    paths, table = domain.read("target", ids)
    return make_split(name, "test", paths, table, classes, len(ids) - len(paths))


def _choose_source(name: str, domains: Mapping[str, Domain], source: str | None) -> str:
    if source is not None:
        require_choice("source", source, domains)
        domains = {source: domains[source]}
    candidates = [n for n, d in domains.items() if d.lists.get("train") and d.lists.get("test")]
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise InputError(
            f"{len(candidates)} domains in {name} have a train and a test list: "
            f"{', '.join(candidates)}. Name one with `source`."
        )
    found = "; ".join(f"{n} ({_describe_lists(d)})" for n, d in domains.items())
    raise InputError(f"The source needs a train and a test list. Found in {name}: {found}.")


def _describe_lists(domain: Domain) -> str:
    return ", ".join(name if ids else f"{name} is empty" for name, ids in domain.lists.items())


def _refuse_overlap(source: str, lists: dict[str, set[str]]) -> None:
    for held_out in ("test", "val"):
        if shared := lists["train"] & lists.get(held_out, set()):
            raise InputError(
                f"{len(shared)} images of {source} are in both the train and the {held_out} list, "
                f"such as {min(shared)}. Remove them from one list."
            )
