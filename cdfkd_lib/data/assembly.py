"""From domains of any format to a Dataset: which is the source, and what the classes are."""

from collections.abc import Callable, Mapping, Sequence

from cdfkd_lib.data.box_table import make_split
from cdfkd_lib.data.diverse_weather import paper_domains
from cdfkd_lib.data.domain import Domain, loose
from cdfkd_lib.data.lists import ReadList, read_list
from cdfkd_lib.data.records import Dataset, Split
from cdfkd_lib.errors import InputError, require_choice


def assemble(
    name: str,
    domains: Mapping[str, Domain],
    source: str | None,
    targets: Sequence[str] | None = None,
    classes: tuple[str, ...] = (),
    read: Callable[[Domain, str, set[str]], ReadList] = read_list,
) -> Dataset:
    """The classes default to those of the training images, so no other list can change a run."""
    source = _choose_source(name, domains, source)
    others = {n: domain for n, domain in domains.items() if n != source}
    chosen = others if targets is None else {_named("target", n, others) for n in targets}
    lists = source_lists(domains[source])
    _refuse_overlap(source, lists)

    train = read(domains[source], f"{source} train", lists["train"])
    classes = classes or train.table.names

    def split(domain: str, part: str, ids: set[str]) -> Split:
        paths, table, missing = (
            train if part == "train" else read(domains[domain], f"{domain} {part}", ids)
        )
        return make_split(domain, part, paths, table, classes, missing)

    own = {part: split(source, part, ids) for part, ids in lists.items()}
    # Nothing of a target is trained on, so all of its lists are test images.
    tested = [
        split(n, "test", set().union(*others[n].lists.values())) for n in others if n in chosen
    ]
    return Dataset(name, classes, own["train"], own.get("val"), own["test"], tuple(tested))


def source_lists(domain: Domain) -> dict[str, set[str]]:
    """Without a test list, as in most YOLO and COCO folders, the val list is tested on."""
    lists = {name: ids for name, ids in domain.lists.items() if ids}
    if "test" not in lists and "val" in lists:
        lists["test"] = lists.pop("val")
    return lists


def _choose_source(name: str, domains: Mapping[str, Domain], source: str | None) -> str:
    if source is None and (known := paper_domains(domains)):
        source = next((own for own in domains if known[own] == "Daytime-Clear"), None)
    if source is not None:
        source = _named("source", source, domains)
        domains = {source: domains[source]}
    lists = {
        n: own for n, d in domains.items() if {"train", "test"} <= (own := source_lists(d)).keys()
    }
    # YOLO demands both lists, so a target often names its one folder twice.
    candidates = [n for n, own in lists.items() if own["train"] != own["test"]] or list(lists)
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise InputError(
            f"{len(candidates)} domains in {name} have a train and a test list: "
            f"{', '.join(candidates)}. Name one with `source`."
        )
    found = "; ".join(f"{n} ({_describe_lists(d)})" for n, d in domains.items())
    raise InputError(f"The source needs a train and a test list. Found in {name}: {found}.")


def _named(what: str, name: str, domains: Mapping[str, Domain]) -> str:
    matches = [own for own in domains if loose(own) == loose(name)]
    name = matches[0] if len(matches) == 1 else name
    require_choice(what, name, domains)
    return name


def _describe_lists(domain: Domain) -> str:
    return ", ".join(name if ids else f"{name} is empty" for name, ids in domain.lists.items())


def _refuse_overlap(source: str, lists: dict[str, set[str]]) -> None:
    for held_out in ("test", "val"):
        if shared := lists["train"] & lists.get(held_out, set()):
            raise InputError(
                f"{len(shared)} images of {source} are in both the train and the {held_out} list, "
                f"such as {min(shared)}. Remove them from one list."
            )
