"""Against torchvision's parser, and against the published counts of a real folder."""

from xml.etree import ElementTree

import numpy as np

from cdfkd_lib.data.loading import load_dataset


def test_torchvision_reads_the_same_objects(voc):
    from torchvision.datasets import VOCDetection  # slow, and only this test needs it

    random = np.random.default_rng(0)
    hand = f"<part><name>hand</name>{voc.box((3, 3, 9, 9))}</part>"
    ids = [f"{i:02d}" for i in range(20)]
    for image_id in ids:
        objects = [
            voc.object(
                random.choice(["bus", "car", "person"]),
                random.uniform((0, 0, 32, 24), (30, 22, 64, 48)).round(2),
                f"<difficult>{random.integers(2)}</difficult>{hand * random.integers(3)}",
            )
            for _ in range(random.integers(6))
        ]
        voc.add(image_id, "<segmented>0</segmented>", *objects)
    voc.list("train", *ids)

    data = voc.load()
    for image_id, image in zip(ids, data.train.images, strict=True):
        root = ElementTree.parse(voc.labels / f"{image_id}.xml").getroot()
        objects = VOCDetection.parse_voc_xml(root)["annotation"]["object"]
        boxes = [[float(o["bndbox"][k]) for k in ("xmin", "ymin", "xmax", "ymax")] for o in objects]
        assert image.boxes.tolist() == np.float32(boxes).tolist()
        assert [data.classes[label] for label in image.labels] == [o["name"] for o in objects]
        assert image.difficult.tolist() == [o["difficult"] == "1" for o in objects]


def test_bdd_weather_counts(bdd_weather):
    parsed, cached = load_dataset(bdd_weather), load_dataset(bdd_weather)
    assert parsed.classes == ("bike", "bus", "car", "motor", "person", "rider", "truck")
    counts = [
        (s.domain, s.name, len(s.images), len(s.labels) + s.dropped_boxes, s.dropped_boxes)
        for s in parsed.splits
    ]
    assert counts == [
        ("daytime_clear", "train", 1376, 18813, 4),
        ("daytime_clear", "val", 200, 2864, 1),
        ("daytime_clear", "test", 351, 4760, 2),
        ("daytime_rainy", "test", 431, 5454, 4),
        ("night_rainy", "test", 275, 2722, 0),
        ("night_sunny", "test", 510, 5493, 0),
    ]
    assert [s.labels_digest for s in cached.splits] == [s.labels_digest for s in parsed.splits]
    # A run's key follows this digest: if it changes, every stored run on these images is orphaned.
    assert parsed.train.labels_digest.startswith("ec918c1cd2c1")
