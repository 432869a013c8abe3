"""COCO and YOLO folders, as their tools write them."""

import json
import shutil

import numpy as np
import pytest
from copies import as_coco, as_yolo
from PIL import Image

from cdfkd_lib.data.loading import load_dataset
from cdfkd_lib.errors import InputError

BOX = [[8, 12, 40, 36]]  # in an image of 64x48
YOLO_BOX = "0 0.375 0.5 0.5 0.5"


def picture(path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", options.pop("size", (64, 48)), len(str(path))).save(path, **options)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def coco(file="a.jpg", **annotation):
    return {
        "images": [{"id": 0, "file_name": file}],
        "categories": [{"id": 90, "name": " Car "}],
        "annotations": [{"image_id": "0", "category_id": 90, "bbox": [8, 12, 32, 24]} | annotation],
    }


@pytest.fixture
def root(tmp_path):
    return tmp_path / "données 2"


@pytest.fixture
def yolo(root):
    for part in ("train", "val"):
        picture(root / f"images/{part}/a.JPG")
        write(root / f"labels/{part}/a.txt", YOLO_BOX)
    write(root / "data.yaml", "train: images/train\nval: images/val\ntest:\nnames: [car]")
    return root


@pytest.fixture
def with_coco(root):
    def load(content):
        for part, own in (("train", content), ("val", coco())):
            picture(root / part / "a.jpg")
            write(root / f"{part}.json", own if isinstance(own, str) else json.dumps(own))
        return load_dataset(root)

    return load


def summary(data):
    return data.classes, [
        (s.domain, s.name, s.labels_digest, s.pixels_digest, s.clipped_boxes, s.dropped_boxes)
        for s in data.splits
    ]


@pytest.mark.parametrize("convert", [as_coco, as_yolo])
def test_the_same_data_gives_the_same_boxes(convert, voc, tmp_path):
    voc.add("b", voc.object("Van", (3.25, 4.5, 64, 48)), voc.object("no", (-2, 5, 9.1, 6)))
    voc.add("empty", "")
    voc.add("a-1", voc.object("van"))
    voc.list("train", "a", "a-1", "b", "empty")
    voc.sibling("night", train=["n"]).label("n", voc.object(), voc.object("tram"))
    assert summary(load_dataset(convert(voc.root, tmp_path / "copy"))) == summary(voc.load())


@pytest.mark.parametrize("convert", [as_coco, as_yolo])
def test_copies_of_real_data_are_the_same_data(convert, bdd_weather, tmp_path):
    copy = convert(bdd_weather, tmp_path / "copy")
    assert summary(load_dataset(copy)) == summary(load_dataset(bdd_weather))


@pytest.mark.parametrize(
    ("labels", "images", "written"),
    [
        ("annotations/instances_{}2017.json", "{}2017/a.jpg", "a.jpg"),
        ("annotations/{}.json", "images/{}/a.jpg", "a.jpg"),
        ("Annotations/{}.JSON", "images/{}_a.JPG", "{}_a.jpg"),
        ("{}/_annotations.coco.json", "{}/a.jpg", "a.jpg"),
        ("{}/labels.json", "{}/data/a.png", "a.png"),
        ("{}.json", "pictures/{}/é 1.jpg", "pictures\\{}\\e\u0301 1.jpg"),
        ("{}.json", "images/{}/a.jpg", "C:\\old\\place\\a.jpg"),
    ],
)
def test_coco_layouts(root, labels, images, written):
    for part in ("train", "valid"):
        picture(root / images.format(part))
        write(root / labels.format(part), "\ufeff" + json.dumps(coco(written.format(part))))
    write(root / "._train.json", "\0")
    write(root / "predictions.json", "[]")
    data = load_dataset(root)
    assert (data.classes, data.val) == (("car",), None)
    for split, part in ((data.train, "train"), (data.test, "valid")):
        ((path, boxes),) = [(image.path, image.boxes.tolist()) for image in split.images]
        assert (path, boxes) == (root / images.format(part), BOX)


def test_coco_files_of_several_domains_in_one_folder(root):
    for name in ("day_train", "day_test", "night_rainy"):
        picture(root / "images" / name / "a.jpg")
        write(root / f"annotations/instances_{name}.json", json.dumps(coco()))
    folders = [(s.domain, s.images[0].path.parent.name) for s in load_dataset(root).splits]
    assert folders == [("day", "day_train"), ("day", "day_test"), ("night_rainy", "night_rainy")]


@pytest.mark.parametrize(
    "places",
    [
        {"night_val": "night_images"},
        {"night_val": "images/val/night"},
        {"fog_0.01_val": "images/fog_0.01", "fog_0.02_val": "images/fog_0.02"},
        {"night_val": "dark"},
    ],
)
def test_a_coco_target_never_takes_the_sources_images_of_the_same_name(root, places):
    for name, place in ({"train": "images/train", "val": "images/val"} | places).items():
        picture(root / place / "a.jpg")
        write(root / f"annotations/{name}.json", json.dumps(coco()))
    if "dark" in places.values():
        with pytest.raises(InputError, match=r"could be in .*val or in .*dark"):
            load_dataset(root)
    else:
        found = [split.images[0].path.parent for split in load_dataset(root).splits]
        assert found == [root / p for p in ("images/train", "images/val", *places.values())]


def test_domains_inside_a_lists_folder_are_found(root):
    for place in ("train", "valid", "test/fog", "test/night"):
        picture(root / place / "a.jpg")
        write(root / place / "_annotations.coco.json", json.dumps(coco()))
    assert [split.domain for split in load_dataset(root).targets] == ["fog", "night"]


def test_a_roboflow_target_inside_the_source_keeps_its_own_images(root):
    for place in ("train", "valid", "night/valid"):
        picture(root / place / "images/a.jpg")
        write(root / place / "labels/a.txt", YOLO_BOX)
    for folder in (root, root / "night"):
        write(folder / "data.yaml", "train: ../train/images\nval: ../valid/images\nnames: [car]")
    (night,) = load_dataset(root).targets
    assert [image.path for image in night.images] == [root / "night/valid/images/a.jpg"]


def test_a_copy_never_reads_its_original(yolo, tmp_path):
    write(yolo / "data.yaml", f"path: {yolo}\ntrain: images/train\nval: images/val\nnames: [car]")
    assert load_dataset(yolo).train.images
    with pytest.raises(InputError, match="lies beside it"):
        load_dataset(shutil.copytree(yolo, tmp_path / "copy"))


def test_coco_polygons_crowds_and_missing_images(with_coco):
    content = coco(bbox=[], segmentation=[[8, 20, 40, 12, 30, 36]])
    content["annotations"] += coco(iscrowd=1)["annotations"]
    content["images"].append({"id": 5, "file_name": "gone.jpg"})
    train = with_coco(content).train
    (image,) = train.images
    assert (image.boxes.tolist(), train.missing_images) == (BOX * 2, 1)
    assert image.difficult.tolist() == image.crowd.tolist() == [False, True]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(coco())[:-9], "Cannot read .*train.json"),
        (coco(category_id=1), "a.jpg in .*train.json: its category 1"),
        (coco() | {"categories": [{"id": 90, "name": None}]}, "category 90 has no name"),
        (coco(image_id=4), "a box for the image 4"),
        (coco(bbox=[1, 2, 3]), "must be .x, y, width, height"),
        (coco(bbox=[1, 2, 3, float("nan")]), "a bbox holds"),
        (coco() | {"images": coco()["images"] * 2}, "two images have the same id"),
        (coco() | {"images": [{"id": 0}]}, "not as COCO defines it.*file_name"),
        (coco() | {"images": [{"id": 0, "file_name": "a.jpg", "width": 48, "height": 64}]}, "EXIF"),
        (coco() | {"annotations": coco()["annotations"] * 10_001}, "10,001 boxes. The limit is"),
    ],
    ids=range(10),
)
def test_coco_refusals(with_coco, content, message):
    with pytest.raises(InputError, match=message):
        with_coco(content)


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{YOLO_BOX}\r\n\r\n",
        "0.0\t3.75e-1  0.5 0.5 0.5 ",
        "0 0.125 0.5 0.625 0.25 0.5 0.75",  # a polygon
    ],
)
def test_yolo_label_files(yolo, text):
    write(yolo / "labels/train/a.txt", text)
    assert load_dataset(yolo).train.images[0].boxes.tolist() == BOX


@pytest.mark.parametrize(
    "config",
    [
        "\ufeffpath: /elsewhere\r\ntrain: images/train\r\nval: images\\val\r\nnames:\r\n  0: Car",
        "train: ../images/train\nval: ../images/val\ntest: ../images/test\nnc: 1\nnames: ['car']",
        "path: images\ntrain: [train]\nval: val\nnames: [car]",
        "train: train.txt\nval: /content/set/images/val\nnames: [car]",
    ],
)
def test_yolo_configs(yolo, config):
    write(yolo / "data.yaml", config)
    write(yolo / "train.txt", "data/images/train/a.JPG\n\n")
    data = load_dataset(yolo)
    assert [split.images[0].path.parent.name for split in data.splits] == ["train", "val"]
    assert (data.classes, data.test.images[0].boxes.tolist()) == (("car",), BOX)


def test_yolo_background_clutter_and_rotation(yolo):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture(yolo / "images/train/a.JPG", size=(48, 64), exif=exif)
    picture(yolo / "images/train/b.png")
    write(yolo / "images/train/._a.JPG", "\0")
    assert [image.boxes.tolist() for image in load_dataset(yolo).train.images] == [BOX, []]
    write(yolo / "labels/train/b.txt", YOLO_BOX)  # the cache must notice a new file
    assert load_dataset(yolo).train.images[1].boxes.tolist() == BOX


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("labels/train/a.txt", "0 24 24 32 24", "line 1 of .*a.txt: .*not pixels"),
        ("labels/train/a.txt", f"{YOLO_BOX}\n1 0.5 0.5 0.1 0.1", "line 2 .*class 1 is not among"),
        ("labels/train/a.txt", f"{YOLO_BOX} 0.9", "x, y, width and height, or by a polygon"),
        ("labels/train/a.txt", "0 0,5 0,5 0,1 0,1", "line 1 .*'0,5'"),
        ("labels/train/a.txt", " " * 21_000_000, "21 MB. The limit for one label file is 20"),
        ("data.yaml", "train: gone\nval: images/val\nnames: [car]", "source needs a train"),
        ("data.yaml", "train: images/train\nval: images/train\nnames: [car]", "in both"),
        ("data.yaml", "train: images/train\nnames: car", "`names` in .*must be a list"),
        ("data.yaml", "names: [car", "Cannot read .*data.yaml"),
    ],
    ids=range(9),
)
def test_yolo_refusals(yolo, file, text, message):
    write(yolo / file, text)
    with pytest.raises(InputError, match=message):
        load_dataset(yolo)


def test_an_image_past_the_pixel_limit_is_refused_from_its_header(yolo):
    path = yolo / "images/train/huge.png"
    picture(path)
    content = path.read_bytes()
    path.write_bytes(content[:16] + np.array([10_000, 9_000], ">u4").tobytes() + content[24:])
    with pytest.raises(InputError, match=r"huge\.png has 10,000 x 9,000 pixels"):
        load_dataset(yolo)
