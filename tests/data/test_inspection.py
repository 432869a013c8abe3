"""What is found before training: by the notebooks, and by `cdfkd inspect`."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from cdfkd_lib.cli import main
from cdfkd_lib.data.contents import verified
from cdfkd_lib.data.diverse_weather import published_counts
from cdfkd_lib.data.loading import load_dataset
from cdfkd_lib.display.lab import open_lab
from cdfkd_lib.display.overview import data_counts
from cdfkd_lib.errors import InputError


def distinct(root):
    for seed, path in enumerate(sorted(root.rglob("*.jpg"))):
        noise = np.random.default_rng(seed).integers(256, size=(48, 64, 3), dtype=np.uint8)
        Image.fromarray(noise).save(path)


def truncate(path):
    path.write_bytes(path.read_bytes()[:-500])


def report(capsys, *arguments):
    capsys.readouterr()
    try:
        main(["inspect", *map(str, arguments), "--json"])
    except SystemExit as stop:
        assert stop.code == 1
        return json.loads(capsys.readouterr().out) | {"failed": True}
    return json.loads(capsys.readouterr().out)


def test_the_diverse_weather_dataset_as_it_unzips(voc):
    shutil.rmtree(voc.root)
    voc.sibling("Daytime_Sunny/daytime_clear/VOC2007", train=["a", "b"], test=["c"])
    voc.sibling("Night-Sunny/Night-Sunny/VOC2007", train=["d"], test=["e"])
    voc.sibling("Daytime-Foggy/daytime_foggy/VOC2007", train=["f"])
    voc.sibling("Night_rainy/night_rainy/VOC2007", train=["g"])
    voc.sibling("Dusk-rainy/dusk_rainy/VOC2007", train=["h"]).list("train", "h", "gone")
    data = voc.load()
    assert [
        (s.domain, len(s.images), s.missing_images, n) for s, n in published_counts(data).items()
    ] == [
        ("daytime_clear", 2, 0, 19_395),
        ("daytime_clear", 1, 0, 8_313),
        ("daytime_foggy", 1, 0, 3_775),
        ("dusk_rainy", 1, 1, 3_501),
        ("Night-Sunny", 2, 0, 26_158),
        ("night_rainy", 1, 0, 2_494),
    ]
    assert data_counts(data).cells["in the paper"][0] == "19,395"
    assert [s.domain for s in voc.load(targets=["night_sunny"]).targets] == ["Night-Sunny"]
    with pytest.raises(InputError, match=r"Unknown target 'fog'.*daytime_foggy"):
        voc.load(targets=["fog"])


def test_a_truncated_image_is_named_before_training(voc, workspace):
    distinct(voc.root)
    assert verified(voc.load()).test.images
    truncate(voc.images / "t.jpg")
    with pytest.raises(InputError, match=r"t\.jpg.*truncated"):
        open_lab("test", data=voc.root, preset="smoke").run()
    assert not (workspace / "runs").exists()


def test_what_is_left_out_is_counted_in_the_results(voc):
    night = voc.sibling("night", train=["m", "n"])
    night.list("train", "m", "n", "gone")
    night.label("m", voc.object(), voc.object("tram"))
    distinct(voc.root)
    shutil.copyfile(voc.images / "a.jpg", night.images / "n.jpg")
    before = sorted(voc.root.rglob("*"))
    lab = open_lab("test", data=voc.root, preset="smoke", rows="baseline", settings={"lr": 0.002})
    lab.run()
    assert [image.path.stem for image in lab.study.data.targets[0].images] == ["m"]
    header, *rows = (lab.out_dir / "results.csv").read_text().splitlines()
    assert ",lr,left_out_images,left_out_boxes," in header
    assert all((",0.002,2,1," in row) != (",day," in row) for row in rows)
    assert sorted(voc.root.rglob("*")) == before


def test_the_workspace_is_never_the_data_folder(voc, monkeypatch, capsys):
    monkeypatch.delenv("CDFKD_HOME")
    monkeypatch.chdir(voc.root)
    before = sorted(voc.root.rglob("*"))
    with pytest.raises(InputError, match="lies in the data folder"):
        load_dataset(".")
    assert report(capsys, ".")["source"] == "day"
    assert sorted(voc.root.rglob("*")) == before


def test_inspect_reports_every_problem_with_its_file(voc, capsys):
    for name in "bcd":
        voc.add(name)
    voc.list("train", *"abcd", "gone")
    distinct(voc.root)
    voc.label("b", "<object>")
    truncate(voc.images / "c.jpg")
    shutil.copyfile(voc.images / "d.jpg", voc.images / "t.jpg")
    found = report(capsys, voc.root)
    assert found["failed"] and found["formats"] == {"day": "VOC"} and found["classes"] == ["car"]
    assert [
        [s[key] for key in ("domain", "split", "images", "boxes")] for s in found["splits"]
    ] == [
        ["day", "train", 2, 2],
        ["day", "test", 1, 1],
    ]
    assert found["splits"][0]["box_side_quartiles"] == [33.2] * 3  # 29 x 38
    assert found["in_training_and_test"] == [[str(voc.images / "d.jpg"), str(voc.images / "t.jpg")]]
    assert [
        (p["level"], p["file"].removeprefix(str(voc.folder))[-5:]) for p in found["problems"]
    ] == [
        ("error", "b.xml"),
        ("error", "c.jpg"),
        ("warning", "t.jpg"),
        ("warning", "gone"),
    ]


def test_inspect_lists_what_it_found_when_the_source_is_unclear(voc, capsys):
    voc.sibling("night", train=["m"], test=["n"])
    distinct(voc.root)
    found = report(capsys, voc.root)
    assert (found["source"], len(found["splits"])) == (None, 4)
    assert "Name one with `source`" in found["problems"][0]["message"]
    assert not report(capsys, voc.root, "--source", "Night")["problems"]


def test_inspect_survives_a_list_without_a_readable_image(voc, capsys):
    voc.label("t", "<object>")
    assert [split["images"] for split in report(capsys, voc.root)["splits"]] == [1, 0]


def test_a_name_cannot_steer_the_terminal(voc, capsys):
    distinct(voc.root)
    voc.list("train", "a", "\x1b[2Jgone")
    main(["inspect", str(voc.root)])
    shown = capsys.readouterr().out
    assert "\\x1b[2Jgone" in shown and "\x1b" not in shown and "car 1" in shown
