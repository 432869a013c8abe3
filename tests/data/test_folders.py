"""Lists, file names, and which folder plays which role."""

import shutil

import pytest

from cdfkd_lib.data.loading import StreetSize, load_dataset
from cdfkd_lib.errors import InputError

pytestmark = pytest.mark.filterwarnings("error:.*is left out")


def names(split):
    return [image.path.name for image in split.images]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffa\r\nb\r\n",
        "\n b \n\n\ta\n \n",
        "a\nb\na",
        "a.jpg\nb.JPG",
        "a.xml\nb.xml",
        "a -1\nb  1",
        "./a.jpg\n/data/day/VOC2007/JPEGImages/b.jpg",
        "JPEGImages\\a.jpg\nC:\\my data\\JPEGImages\\b.jpg",
    ],
)
def test_spellings_of_one_list(voc, text):
    voc.add("b")
    (voc.lists / "train.txt").write_bytes(text.encode())
    train = voc.load().train
    assert (names(train), train.missing_images) == (["a.jpg", "b.jpg"], 0)


def test_names_that_look_like_flags_or_suffixes(voc):
    voc.add("a 1")
    voc.add("a.png")
    voc.list("train", "a 1", "a 0")
    voc.list("val", "a.png")
    data = voc.load()
    assert (names(data.train), data.train.missing_images) == (["a 1.jpg"], 1)
    assert names(data.val) == ["a.png.jpg"]


def test_file_names_from_cameras_and_macos(voc):
    voc.add("b", suffix=".JPG")
    voc.add("cafe\u0301", suffix=".png")
    (voc.labels / "b.xml").rename(voc.labels / "b.XML")
    for clutter in (voc.labels / "._a.xml", voc.images / "._a.jpg", voc.images / "Thumbs.db"):
        clutter.write_bytes(b"\0\5\26\7")
    (voc.root / "__MACOSX" / "day" / "Annotations").mkdir(parents=True)
    voc.list("train", "a", "b", "caf\u00e9")
    assert names(voc.load().train) == ["a.jpg", "b.JPG", "cafe\u0301.png"]


def test_images_in_subfolders(voc):
    for part in (voc.images, voc.labels):
        (part / "ride").mkdir()
    voc.add("ride/a", voc.object(corners=(5, 6, 7, 8)))
    voc.list("train", "a", "ride/a")
    assert [i.boxes.tolist() for i in voc.load().train.images] == [[[1, 2, 30, 40]], [[5, 6, 7, 8]]]


def test_images_without_both_files_are_counted(voc):
    voc.add("b")
    (voc.labels / "b.xml").unlink()
    voc.label("c", voc.object())
    voc.list("train", "a", "b", "c", "d")
    train = voc.load().train
    assert (names(train), train.missing_images) == (["a.jpg"], 3)


def test_trainval_stands_in_for_train(voc):
    voc.add("v")
    voc.list("val", "v")
    voc.list("trainval", "a", "v")
    (voc.lists / "train.txt").unlink()
    data = voc.load()
    assert (names(data.train), names(data.val)) == (["a.jpg"], ["v.jpg"])


def test_classes_come_from_the_training_list_alone(voc):
    before = voc.load().train.labels_digest
    voc.label("t", voc.object("bus"), voc.object())
    data = voc.load()
    assert (data.classes, data.train.labels_digest) == (("car",), before)
    assert (data.test.unknown_classes, data.test.dropped_boxes) == (("bus",), 1)


@pytest.mark.parametrize(
    "place",
    ["night", "night/VOC2012", "night/VOCdevkit/VOC2007", "more/night", "day/VOC2007/night"],
)
def test_a_target_is_found_and_all_of_its_lists_are_tested_on(voc, place):
    voc.sibling(place, train=["c"], val=["b"])
    (target,) = voc.load(source="day").targets
    assert (target.domain, target.name, names(target)) == ("night", "test", ["b.jpg", "c.jpg"])


def test_a_target_in_lower_case(voc):
    night = voc.sibling("night", Test=["n"])
    for part in (night.lists, night.lists.parent, night.images, night.labels):
        part.rename(part.with_name(part.name.lower()))
    assert names(voc.load().targets[0]) == ["n.jpg"]


def test_folders_that_hold_no_domain_are_named(voc):
    (voc.root / "fog" / "images").mkdir(parents=True)
    (voc.root / "rain").symlink_to(voc.root / "unmounted")
    voc.sibling("snow/1/2/3/4", test=["s"])
    (voc.folder / "SegmentationClass").mkdir()
    with pytest.warns(UserWarning) as caught:
        assert voc.load().targets == ()
    left_out = [str(warning.message).split(" is left out")[0] for warning in caught]
    assert left_out == [str(voc.root / name) for name in ("fog", "rain", "snow")]


def test_two_possible_sources(voc):
    voc.sibling("night", train=["n"], test=["m"])
    with pytest.raises(InputError, match=r"day, night\. Name one with `source`"):
        voc.load()
    with pytest.raises(InputError, match="Did you mean 'night'"):
        voc.load(source="nigth")
    data = voc.load(source="night")
    assert (names(data.train), names(data.targets[0])) == (["n.jpg"], ["a.jpg", "t.jpg"])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda v: v.list("test", "t", "a.jpg"), "train and the test list, such as a"),
        (lambda v: v.list("val", "a"), "train and the val list, such as a"),
        (lambda v: v.list("train"), r"day \(train is empty, test\)"),
        (lambda v: v.list("train", "x"), "None of the 1 day train images .* 'x'"),
        (lambda v: (v.lists / "val.txt").write_text("v", "utf-16"), "val.txt is not UTF-8"),
        (lambda v: (v.lists / "val.txt").symlink_to("gone"), "Cannot read .*val.txt"),
        (lambda v: v.add("a", suffix=".png"), "more than one file for 'a'"),
        (lambda v: v.sibling("night"), "night.* lists no image"),
        (lambda v: v.sibling("copy/day", test=["t"]), "Two domains are called day"),
        (lambda v: v.label("t", v.object(corners=(0.1, 0.1, 0.5, 0.5))), "no usable box"),
        (lambda v: shutil.rmtree(v.labels), "VOC2007 lacks Annotations"),
        (lambda v: shutil.rmtree(v.folder), "No domain .* found day"),
        (lambda v: shutil.rmtree(v.root), "is no folder"),
    ],
)
def test_refusals(voc, spoil, message):
    spoil(voc)
    with pytest.raises(InputError, match=message):
        voc.load()


def test_max_images_keeps_the_first_ids(voc):
    voc.add("b")
    voc.list("train", "b", "a")
    assert names(voc.load(max_images=1).train) == ["a.jpg"]
    with pytest.raises(InputError, match="max_images"):
        voc.load(max_images=-1)


def test_street_names_a_workspace_that_it_cannot_write(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CDFKD_HOME", str(tmp_path / "file"))
    with pytest.raises(InputError, match="Set CDFKD_HOME"):
        load_dataset("street", street_size=StreetSize(1, 1, 1))
