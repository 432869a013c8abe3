"""The controls of notebooks 01 and 05, moved from code."""

import io
import json
from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from cdfkd_lib.display import heat, own_photos, sliders
from cdfkd_lib.display.corrupted import RobustnessParameters
from cdfkd_lib.display.gallery import Gallery
from cdfkd_lib.display.lab import open_lab
from cdfkd_lib.errors import InputError


@pytest.fixture(scope="module")
def shared_workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("widgets")


@pytest.fixture
def smoke_lab(shared_workspace, monkeypatch):
    monkeypatch.setenv("CDFKD_HOME", str(shared_workspace))
    return lambda kind, **given: open_lab("test", kind, **{"preset": "smoke"} | given)


def upload(widget, name, content):
    now = datetime.now(UTC)
    widget.value = [
        {"name": name, "content": memoryview(content), "type": "", "size": 0, "last_modified": now}
    ]


def saved(image, file_format="PNG", **options):
    content = io.BytesIO()
    image.save(content, file_format, **options)
    return content.getvalue()


def shape_of(live):
    return np.asarray(Image.open(io.BytesIO(live.picture.value))).shape


def dark_left_half():
    levels = np.full((64, 128), 204, np.uint8)
    levels[:, :64] = 51
    return Image.fromarray(levels)


def rotated(file_format):
    exif = Image.Exif()
    exif[0x0112] = 6  # shown turned clockwise
    return saved(dark_left_half().rotate(90, expand=True), file_format, exif=exif)


UPLOADS = {
    "grey": lambda: saved(dark_left_half()),
    "rgba": lambda: saved(dark_left_half().convert("RGBA")),
    "palette": lambda: saved(dark_left_half().convert("RGB").quantize(4)),
    "16-bit": lambda: saved(Image.fromarray(np.asarray(dark_left_half()).astype(np.uint16) * 257)),
    "cmyk": lambda: saved(dark_left_half().convert("CMYK"), "JPEG"),
    "rotated jpeg": lambda: rotated("JPEG"),
    "rotated tiff": lambda: rotated("TIFF"),
    "24 megapixels": lambda: saved(dark_left_half().resize((6928, 3464), 0), "JPEG"),
}


@pytest.mark.parametrize("kind", UPLOADS)
def test_every_kind_of_upload_gives_the_same_picture(smoke_lab, kind):
    gallery = Gallery(smoke_lab(sliders.SliderParameters), short_side=64)
    upload(gallery.upload, "photo", UPLOADS[kind]())
    pixels, boxes, _ = gallery.view()
    assert (pixels.shape, len(boxes)) == ((3, 64, 128), 0)
    assert np.abs(pixels.numpy().astype(int) - np.asarray(dark_left_half())).mean() < 1


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (2000, 3)])
def test_every_corruption_draws_on_a_tiny_upload(smoke_lab, size):
    live = sliders.explore(smoke_lab(sliders.SliderParameters))
    upload(live.controls["upload"], "tiny.png", saved(Image.new("RGB", size, "teal")))
    live.controls["downscale"].value = 0.3
    frames = set()
    for label, corruption in live.controls["corruption"].options:
        live.controls["corruption"].value = corruption
        assert live.controls["corruption"].label == label
        frames.add(bytes(live.picture.value))
    assert len(frames) == 20


@pytest.mark.parametrize("content", [b"", b"%PDF-1.7", saved(dark_left_half(), "JPEG")[:400]])
def test_a_broken_upload_gets_a_message_and_the_controls_live_on(smoke_lab, content):
    live = sliders.explore(smoke_lab(sliders.SliderParameters))
    before = bytes(live.picture.value)
    with pytest.raises(InputError):
        upload(live.controls["upload"], "<i>.jpg", content)
    assert "Cannot read the image &lt;i&gt;.jpg" in live.message.value
    assert live.picture.value == before
    live.controls["severity"].value = 1
    assert live.picture.value != before and not live.message.value


def test_the_switch_trains_nothing_and_works_once_runs_exist(smoke_lab):
    lab = smoke_lab(sliders.SliderParameters, methods=["cdfkd"], seeds=7)
    live = sliders.explore(lab, detect=True)
    assert "no finished runs" in live.message.value and not live.controls["detect"].value
    assert not lab.study.locate(lab.experiment("baseline")).record()

    height = shape_of(live)[0]
    lab.run()
    live.controls["detect"].value = True
    assert shape_of(live)[0] > 1.8 * height
    upload(live.controls["upload"], "own.png", saved(dark_left_half()))
    assert shape_of(live)[0] > 1.8 * height and not live.message.value


def test_heatmap_controls_compare_runs_of_different_sizes(smoke_lab, monkeypatch):
    monkeypatch.setattr(heat.Explainer.__init__, "__defaults__", (0.0,))  # every guess counts
    larger = smoke_lab(heat.HeatParameters, runs="baseline", settings={"short_side": 96})
    name = larger.runs["baseline"][0].run.name
    live = heat.explore(smoke_lab(heat.HeatParameters, runs=["baseline", name]))
    frames = {bytes(live.picture.value)}
    changes = {
        "detection": "all detections",
        "layer": "c3",
        "cam": "eigencam",
        "image": "night_clear 2",
    }
    for control, value in changes.items():
        live.controls[control].value = value
        frames.add(bytes(live.picture.value))
    assert len(frames) == 5
    assert live.controls["detection"].value.endswith(f"({name}, no. 1)")


def test_a_folder_of_photographs_gives_pictures_and_coco_json(smoke_lab, tmp_path):
    folder = tmp_path / "mes photos"
    folder.mkdir()
    files = {"a.png": UPLOADS["grey"](), "a.JPG": rotated("JPEG"), "b.jpg": b"", "._a.png": b""}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    lab = smoke_lab(RobustnessParameters, runs="baseline", photos=folder)
    own_photos.detect_photos(lab)

    assert {path.name for path in folder.iterdir()} == set(files)
    out = lab.out_dir / "detections"
    assert {path.name for path in out.iterdir()} == {"a.JPG.jpg", "a.png.jpg", "coco.json"}
    assert "b.jpg" in (lab.out_dir / "skipped_photos.md").read_text()
    coco = COCO(out / "coco.json")
    assert coco.dataset["info"]["description"] == (
        "Model-labelled by baseline (seed 0), in a study of synthetic data (street)."
    )
    assert [(i["width"], i["height"]) for i in coco.imgs.values()] == [(128, 64)] * 2
    found = coco.loadRes(json.loads((out / "coco.json").read_text())["annotations"])
    boxes = np.array([annotation["bbox"] for annotation in found.anns.values()])
    assert len(boxes) and (boxes[:, :2] + boxes[:, 2:] <= [128.02, 64.02]).all()
