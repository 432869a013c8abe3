"""The Diverse Weather Dataset, known by its folders' names."""

from collections.abc import Iterable

from cdfkd_lib.data.domain import loose
from cdfkd_lib.data.records import Dataset, Split

_DOMAINS = {
    "daytime_clear": "Daytime-Clear",
    "daytime_sunny": "Daytime-Clear",
    "night_sunny": "Night-Clear",
    "night_clear": "Night-Clear",
    "dusk_rainy": "Dusk-Rainy",
    "night_rainy": "Night-Rainy",
    "daytime_foggy": "Daytime-Foggy",
}
_IMAGES = {
    ("Daytime-Clear", "train"): 19_395,
    ("Daytime-Clear", "test"): 8_313,
    ("Night-Clear", "test"): 26_158,
    ("Dusk-Rainy", "test"): 3_501,
    ("Night-Rainy", "test"): 2_494,
    ("Daytime-Foggy", "test"): 3_775,
}


def paper_domains(names: Iterable[str]) -> dict[str, str]:
    """Each name's in the CD-FKD paper. Empty unless all of them are the paper's."""
    known = {name: _DOMAINS.get(loose(name), "") for name in names}
    return known if all(known.values()) else {}


def published_counts(data: Dataset) -> dict[Split, int]:
    """The images that the paper reports for each list."""
    known = {} if data.synthetic else paper_domains(split.domain for split in data.splits)
    keys = {split: (known.get(split.domain, ""), split.name) for split in data.splits}
    return {split: _IMAGES[key] for split, key in keys.items() if key in _IMAGES}
