"""One Pascal VOC annotation file to its boxes, as written."""

import math
from functools import cache
from xml.etree import ElementTree

from cdfkd_lib.data.box_table import WrittenBoxes
from cdfkd_lib.data.domain import read_limited, require_stated_size
from cdfkd_lib.data.headers import header_size
from cdfkd_lib.errors import InputError

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_SIDES = ("width", "height")
_DIFFICULT_WORDS = {"": False, "unspecified": False, "false": False, "true": True}


def read_annotation(path: str, image: str) -> WrittenBoxes:
    (width, height), content = header_size(image), read_limited(path)
    try:
        root = ElementTree.fromstring(content)
        if root.tag != "annotation":
            raise ValueError(f"it starts with <{root.tag}>, not <annotation>")
        stated = _stated_size(root)
        boxes = WrittenBoxes(width, height, *_objects(root))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from error
    require_stated_size(path, image, stated, (width, height))
    return boxes


def _stated_size(root: ElementTree.Element) -> list[float]:
    size = root.find("size")
    if size is None:
        return [0, 0]
    return _numbers([size.findtext(side, "").strip() or "0" for side in _SIDES], _SIDES)


def _objects(root: ElementTree.Element) -> tuple[list[float], list[str], list[int]]:
    corners: list[str] = []
    names: list[str] = []
    difficult: list[int] = []
    for element in root.iter("object"):  # at any depth: some tools wrap them in <objects>
        if not len(element):  # how some tools write "no objects"
            continue
        name = element.findtext("name", "")
        boxes = element.findall("bndbox")  # its own, not those of a <part> such as a hand
        if not name.strip() or not boxes:
            raise ValueError(f"an <object> has no <{'name' if boxes else 'bndbox'}>")
        for box in boxes:
            text = box.findtext
            corners += text("xmin", ""), text("ymin", ""), text("xmax", ""), text("ymax", "")
            names.append(name)
            difficult.append(_is_difficult(element.findtext("difficult", "")))
    if not names and any(element.tag.lower() == "bndbox" for element in root.iter()):
        raise ValueError("it has a <bndbox> outside any <object> (tags are lower case)")
    return _numbers(corners, _CORNERS), names, difficult


@cache
def _is_difficult(text: str) -> bool:
    word = text.strip().lower()
    return _DIFFICULT_WORDS[word] if word in _DIFFICULT_WORDS else _number(word, "difficult") != 0


def _numbers(texts: list[str], tags: tuple[str, ...]) -> list[float]:
    """`tags` repeat along `texts`. The slow last line runs only to name a faulty value."""
    try:
        values = list(map(float, texts))
        if math.isfinite(sum(values)):
            return values
    except ValueError:
        pass
    return [_number(text, tags[i % len(tags)]) for i, text in enumerate(texts)]


def _number(text: str, tag: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"<{tag}> must be a number such as 12.5, not {text.strip()!r}")
    return value
