"""One XML file and its image, as labelling tools write them."""

import pytest
from PIL import ExifTags, Image

from cdfkd_lib.errors import InputError

CAR = [1, 2, 30, 40]
BOX = "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>30</xmax><ymax>40</ymax></bndbox>"
OBJECT = f"<object><name>car</name>{BOX}</object>"
PLAIN = f"<annotation>\n{OBJECT}\n</annotation>\n"
HAND = f"<part><name>hand</name>{BOX.replace('30', '9')}</part>"


def size(width, height):
    return f"<size><width>{width}</width><height>{height}</height></size>"


def with_element(element):
    return PLAIN.replace("<object>", f"{element}<object>")


SAME_CAR = {
    "bom": PLAIN.encode("utf-8-sig"),
    "crlf": PLAIN.replace("\n", "\r\n").encode(),
    "utf-16": PLAIN.encode("utf-16"),
    "declared latin-1": (
        '<?xml version="1.0" encoding="ISO-8859-1"?>' + with_element("<folder>é</folder>")
    ).encode("latin-1"),
    "padded capital name": PLAIN.replace("car", " Car ").encode(),
    "padded number": PLAIN.replace("30", "\n 3.0e1 ").encode(),
    "size": with_element(size(64, 48)).encode(),
    "zero size": with_element(size(0, 0)).encode(),
    "blank size": with_element(size("", "")).encode(),
    "part first": PLAIN.replace("<name>", f"{HAND}<name>").encode(),
    "wrapped": PLAIN.replace(OBJECT, f"<objects>{OBJECT}</objects>").encode(),
    "empty object": with_element("<object/>").encode(),
    "commented object": with_element(f"<!-- {OBJECT} -->").encode(),
    "other file name": with_element("<filename>t.jpg</filename>").encode(),
}


@pytest.mark.parametrize("variant", SAME_CAR)
def test_spellings_of_one_car(voc, variant):
    (voc.labels / "a.xml").write_bytes(SAME_CAR[variant])
    data = voc.load()
    (image,) = data.train.images
    assert data.classes == ("car",)
    assert (image.path.name, image.width, image.height) == ("a.jpg", 64, 48)
    assert (image.boxes.tolist(), image.difficult.tolist()) == ([CAR], [False])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no element found"),
        (PLAIN[:40], "line 2"),
        ("<doc/>", "starts with <doc>"),
        (PLAIN.replace("30", "30,5"), "<xmax> must be a number such as 12.5, not '30,5'"),
        (PLAIN.replace("40", "nan"), "<ymax> must be a number"),
        (PLAIN.replace("<ymin>2</ymin>", ""), "<ymin> must be a number"),
        (PLAIN.replace("car", " "), "has no <name>"),
        (PLAIN.replace(BOX, "<polygon/>"), "has no <bndbox>"),
        (PLAIN.replace("object", "Object"), "outside any <object>"),
        (PLAIN.replace(BOX, f"{BOX}<difficult>hard</difficult>"), "<difficult> must be a number"),
        (with_element(size(128, 96)), "128x96, but a.jpg is 64x48. Was it resized"),
    ],
)
def test_errors_name_the_file_and_the_cause(voc, text, cause):
    (voc.labels / "a.xml").write_text(text)
    with pytest.raises(InputError, match=rf"a\.xml.*{cause}"):
        voc.load()


def test_difficult_flags(voc):
    flags = ["1", " True ", "0", "", "false", "Unspecified"]
    voc.label("a", *(voc.object(extra=f"<difficult>{flag}</difficult>") for flag in flags))
    train = voc.load().train
    assert train.images[0].difficult.tolist() == [True, True, False, False, False, False]
    assert len(train.labels) == 4


def test_composed_and_decomposed_accents_are_one_class(voc):
    voc.label("a", voc.object("v\u00e9lo  rouge"), voc.object("Ve\u0301lo\u00a0rouge"), OBJECT)
    data = voc.load()
    assert data.classes == ("car", "v\u00e9lo rouge")
    assert data.train.labels.tolist() == [1, 1, 0]


def test_each_box_of_an_object_counts(voc):
    voc.label("a", voc.object(extra=voc.box((5, 6, 7, 8))))
    assert voc.load().train.images[0].boxes.tolist() == [[5, 6, 7, 8], CAR]


def test_an_image_without_objects_is_kept(voc):
    voc.add("b", size(64, 48))
    voc.list("train", "a", "b")
    empty = voc.load().train.images[1]
    assert (empty.boxes.shape, empty.labels.shape, empty.difficult.shape) == ((0, 4), (0,), (0,))


def test_boxes_belong_to_the_upright_photograph(voc):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("L", (64, 48)).save(voc.images / "a.jpg", exif=exif)
    voc.label("a", size(48, 64), voc.object(corners=(0, 0, 60, 60)))
    (image,) = voc.load().train.images
    assert (image.width, image.height, image.boxes.tolist()) == (48, 64, [[0, 0, 48, 60]])

    voc.label("a", size(64, 48), OBJECT)
    with pytest.raises(InputError, match=r"a\.xml.*EXIF"):
        voc.load()


def test_a_broken_image_is_named(voc):
    (voc.images / "a.jpg").write_bytes(b"\xff\xd8\xff")
    with pytest.raises(InputError, match=r"Cannot read the image .*a\.jpg"):
        voc.load()
