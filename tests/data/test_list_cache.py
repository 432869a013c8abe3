import os
import time

import pytest
from PIL import Image

from cdfkd_lib.data import lists
from cdfkd_lib.data import voc as voc_module
from cdfkd_lib.runs.workspace import home

CAR = [1, 2, 30, 40]


@pytest.fixture
def parsed(voc, monkeypatch):
    """The XML files that are parsed after a first load has filled the cache."""
    voc.load()
    files, read = [], voc_module.read_annotation

    def recording(path, image):
        files.append(path.rpartition(os.sep)[2])
        return read(path, image)

    monkeypatch.setattr(voc_module, "read_annotation", recording)
    return files


def train_boxes(voc):
    return [image.boxes.tolist() for image in voc.load().train.images]


def cache_files():
    return sorted((home() / "cache" / "index").iterdir())


def test_a_second_load_parses_nothing(voc, parsed):
    assert (train_boxes(voc), voc.load().classes, parsed) == ([[CAR]], ("car",), [])


def test_nothing_is_written_into_the_data(voc):
    before = sorted(voc.root.rglob("*"))
    voc.load()
    assert sorted(voc.root.rglob("*")) == before


def test_an_edit_that_keeps_size_and_date(voc, parsed):
    path = voc.labels / "a.xml"
    old = path.stat()
    time.sleep(0.02)  # past a tick of the file system's clock
    voc.label("a", voc.object(corners=(1, 2, 31, 40)))
    os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert path.stat().st_size == old.st_size
    assert (train_boxes(voc), parsed) == ([[[1, 2, 31, 40]]], ["a.xml"])
    assert len(cache_files()) == 2  # overwritten, not piled up


def test_a_replaced_image(voc, parsed):
    Image.new("RGB", (20, 10)).save(voc.images / "a.jpg")
    assert train_boxes(voc) == [[[1, 2, 20, 10]]]


@pytest.mark.parametrize("file", ["Annotations/b.xml", "JPEGImages/b.jpg"])
def test_added_and_removed_files_and_lines(voc, parsed, file):
    other = [5, 6, 7, 8]
    voc.list("train", "a", "b")
    assert train_boxes(voc) == [[CAR]]
    voc.add("b", voc.object(corners=other))
    assert train_boxes(voc) == [[CAR], [other]]
    voc.list("train", "b")
    assert train_boxes(voc) == [[other]]
    voc.list("train", "a", "b")
    (voc.folder / file).unlink()
    assert train_boxes(voc) == [[CAR]]


def test_changed_reader_code(voc, parsed, monkeypatch):
    monkeypatch.setattr(lists, "READER_CODE", "edited")
    assert (train_boxes(voc), parsed) == ([[CAR]], ["a.xml", "t.xml"])


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:-9], lambda b: b[:-30] + bytes([b[-30] ^ 1]) + b[-29:]],
    ids=["emptied", "cut", "one bit"],
)
def test_a_damaged_cache_is_rebuilt(voc, parsed, damage):
    intact = {path: path.read_bytes() for path in cache_files()}
    for path, content in intact.items():
        path.write_bytes(damage(content))
    assert (train_boxes(voc), parsed) == ([[CAR]], ["a.xml", "t.xml"])
    assert {path: path.read_bytes() for path in cache_files()} == intact


def test_a_workspace_that_cannot_be_written_only_warns(voc, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CDFKD_HOME", str(tmp_path / "file"))
    with pytest.warns(UserWarning, match="Set CDFKD_HOME"):
        assert train_boxes(voc) == [[CAR]]
