"""What a format's reader provides, and the words and limits that all of them share."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple, Protocol

from cdfkd_lib.data.box_table import WrittenBoxes
from cdfkd_lib.errors import InputError

CLUTTER = (".", "__MACOSX")
_FILLER = re.compile(
    r"(instance|annotation|label|(jpeg)?image)s?|data|coco|default|result|det|20\d\d|",
    re.IGNORECASE,
)
MAX_PIXELS = 80_000_000
MAX_BOXES = 10_000  # in one image
MAX_MEGABYTES = {"image": 500, "label file": 20, "COCO file": 4000}
LIST_WORDS = {
    "train": "train",
    "training": "train",
    "trainval": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


class Entry(NamedTuple):
    """Paths are strings: at tens of thousands of files, making and hashing Paths adds up."""

    id: str
    image: str
    labels: tuple[str, ...]  # every file that its boxes follow


class Domain(Protocol):
    format: str
    folder: Path
    lists: dict[str, set[str]]  # image ids by list: any of train, val and test

    def locate(self, ids: list[str]) -> list[Entry]:
        """Those whose files are there, in that order."""

    def read(self, entry: Entry) -> WrittenBoxes: ...


def list_named(name: str) -> str | None:
    """The list that a file or folder such as `instances_val2017` is named after."""
    lists = [LIST_WORDS[word] for word in re.findall("[a-z]+", name.lower()) if word in LIST_WORDS]
    return lists[-1] if lists else None


def domain_named(name: str) -> str:
    """What is left of a name such as `instances_night_rainy_val2017`: `night_rainy`."""
    words = re.split(r"[-_/\s]+|\.(?!\d)", name)
    return "_".join(word for word in words if not (list_named(word) or _FILLER.fullmatch(word)))


def is_list(folder: Path) -> bool:
    """`train` or `val2017`, but not `night_test`, which is a domain."""
    return bool(list_named(folder.name)) and not domain_named(folder.name)


def loose(name: str) -> str:
    """`Night-Sunny` and `night_sunny` are one name."""
    return re.sub(r"[-_\s]+", "_", composed(name).lower())


def composed(text: str) -> str:
    """macOS stores the é of a file name as e and an accent; editors write one character."""
    return unicodedata.normalize("NFC", text)


def read_limited(path: str | Path, kind: str = "label file") -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path is slow)
        if (megabytes := file.seek(0, 2) / 1e6) > (limit := MAX_MEGABYTES[kind]):
            raise InputError(
                f"{path} has {megabytes:,.0f} MB. The limit for one {kind} is {limit:,}."
            )
        file.seek(0)
        return file.read()


def read_text(path: str | Path) -> str:
    try:
        return read_limited(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def require_stated_size(
    labels: str, image: str, stated: list[float], size: tuple[int, int]
) -> None:
    """A label file's size only serves as a check, as it is often absent or 0."""
    width, height = size
    if all(stated) and stated != [width, height]:
        question = (
            "Were its boxes drawn before it was rotated, or with its EXIF orientation ignored?"
            if stated == [height, width]
            else "Was it resized after labelling?"
        )
        raise InputError(
            f"{labels} describes an image of {stated[0]:g}x{stated[1]:g}, but {Path(image).name} "
            f"is {width}x{height}. {question}"
        )
