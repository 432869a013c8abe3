from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from cdfkd_lib.data.street import (
    CLASSES,
    DOMAINS,
    make_scene,
    photograph,
    scene_ids,
    write_domain,
)
from cdfkd_lib.data.street.export import SPLIT_CAPACITY, SPLITS
from cdfkd_lib.errors import InputError


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*.*")}


def test_no_scene_is_in_two_splits():
    spans = [scene_ids(*key, SPLIT_CAPACITY) for key in product(DOMAINS, SPLITS)]
    spans.sort(key=lambda span: span.start)
    assert all(spans[i].stop <= spans[i + 1].start for i in range(len(spans) - 1))


def test_a_smaller_count_is_a_prefix():
    assert list(scene_ids("night_clear", "test", 2)) == [12_000_000, 12_000_001]
    assert scene_ids("night_clear", "test", 50)[:2] == scene_ids("night_clear", "test", 2)


def test_the_voc_files_hold_the_photograph(tmp_path):
    calls = []
    write_domain(tmp_path, "daytime_clear", {"train": 2, "val": 1}, lambda: calls.append(1))
    folder = tmp_path / "daytime_clear" / "VOC2007"
    assert len(calls) == 3
    assert (folder / "ImageSets/Main/train.txt").read_text() == "00000000\n00000001\n"
    assert (folder / "ImageSets/Main/val.txt").read_text() == "01000000\n"

    photo = photograph(make_scene(1_000_000), "daytime_clear")
    with Image.open(folder / "JPEGImages/01000000.jpg") as image:
        assert np.abs(np.asarray(image, dtype=int) - photo.pixels).mean() < 5
    xml = ElementTree.parse(folder / "Annotations/01000000.xml")
    assert (xml.findtext("size/width"), xml.findtext("size/height")) == ("384", "192")
    items = xml.findall("object")
    edges = ("xmin", "ymin", "xmax", "ymax")
    assert [[int(i.findtext(f"bndbox/{e}")) for e in edges] for i in items] == photo.boxes.tolist()
    assert [CLASSES.index(i.findtext("name")) for i in items] == photo.labels.tolist()
    assert [i.findtext("difficult") == "1" for i in items] == photo.difficult.tolist()


def test_files_do_not_depend_on_the_worker_count(tmp_path):
    calls = []
    write_domain(tmp_path / "one", "dusk_rainy", {"test": 4}, workers=1)
    write_domain(tmp_path / "two", "dusk_rainy", {"test": 4}, lambda: calls.append(1), workers=2)
    assert len(calls) == 4
    assert len(contents(tmp_path / "one")) == 9
    assert contents(tmp_path / "one") == contents(tmp_path / "two")


@pytest.mark.parametrize(
    ("domain", "counts", "message"),
    [
        ("foggy", {"test": 1}, "Unknown street domain"),
        ("night_clear", {"tset": 1}, "Did you mean 'test'"),
        ("night_clear", {"test": -1}, "not -1"),
        ("night_clear", {"test": SPLIT_CAPACITY + 1}, "0 to 1,000,000"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, domain, counts, message):
    with pytest.raises(InputError, match=message):
        write_domain(tmp_path, domain, counts)
    assert not list(tmp_path.iterdir())
