"""How long `load_dataset` takes on a VOC folder the size of the Diverse Weather source domain."""

import io
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from torchvision.datasets import VOCDetection

from benchmarks.timing import Line, line
from cdfkd_lib.data.loading import load_dataset

PEER = "torchvision VOCDetection.parse_voc_xml in a loop (XML only, no cache)"
CLASSES = ("bike", "bus", "car", "motor", "person", "rider", "truck")
WIDTH, HEIGHT = 640, 360
MEAN_BOXES = 13
TRAIN_SHARE = 0.7


def measure() -> Iterator[Line]:
    """Wall times. The files were just written, so both sides read them from the system's cache."""
    first, again, peer = _time_folder(28_000)
    tenth, _, peer_tenth = _time_folder(2_800)
    yield line("index_voc_28000", first, PEER, peer)
    yield line("index_voc_28000_again", again, PEER, peer)
    yield line("index_voc_2800", tenth, PEER, peer_tenth)


def _time_folder(images: int) -> tuple[float, float, float]:
    """Seconds for the first load, for the second, and for the peer."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / "data"
        annotations = _write_domain(root / "day" / "VOC2007", images)

        def ours() -> int:
            return sum(len(split.images) for split in load_dataset(root).splits)

        def peer() -> int:
            # Results are not kept, which spares the peer the garbage collector's time.
            roots = (ElementTree.parse(path).getroot() for path in annotations)
            return sum("annotation" in VOCDetection.parse_voc_xml(node) for node in roots)

        with patch.dict(os.environ, CDFKD_HOME=str(Path(scratch) / "home")):
            return _seconds(ours, images), _seconds(ours, images), _seconds(peer, images)


def _seconds(read: Callable[[], int], images: int) -> float:
    start = time.perf_counter()
    count = read()
    seconds = time.perf_counter() - start
    if count != images:
        raise RuntimeError(f"{read.__name__} read {count} of {images} images.")
    return seconds


def _write_domain(folder: Path, images: int) -> list[Path]:
    """Returns the XML files. The picture is blank, as indexing reads only its header."""
    for part in ("Annotations", "JPEGImages", "ImageSets/Main"):
        (folder / part).mkdir(parents=True)
    picture = io.BytesIO()
    Image.new("RGB", (WIDTH, HEIGHT)).save(picture, "JPEG")
    random = np.random.default_rng(0)
    ids = [f"{number:06d}" for number in range(images)]
    annotations = [folder / "Annotations" / f"{image_id}.xml" for image_id in ids]
    for image_id, annotation in zip(ids, annotations, strict=True):
        (folder / "JPEGImages" / f"{image_id}.jpg").write_bytes(picture.getvalue())
        annotation.write_bytes(_annotation(image_id, random).encode())
    cut = round(TRAIN_SHARE * images)
    for name, listed in (("train", ids[:cut]), ("test", ids[cut:])):
        (folder / "ImageSets" / "Main" / f"{name}.txt").write_bytes("\n".join(listed).encode())
    return annotations


def _annotation(image_id: str, random: np.random.Generator) -> str:
    count = random.poisson(MEAN_BOXES)
    starts = random.uniform(0, (WIDTH, HEIGHT), (count, 2))
    boxes = np.hstack([starts, starts + random.uniform(0.5, 80, (count, 2))]).tolist()
    labels = random.integers(len(CLASSES), size=count)
    objects = "".join(
        f"  <object><name>{CLASSES[label]}</name><difficult>0</difficult><bndbox>"
        f"<xmin>{left:.1f}</xmin><ymin>{top:.1f}</ymin>"
        f"<xmax>{right:.1f}</xmax><ymax>{bottom:.1f}</ymax></bndbox></object>\n"
        for label, (left, top, right, bottom) in zip(labels, boxes, strict=True)
    )
    return (
        f"<annotation>\n  <filename>{image_id}.jpg</filename>\n"
        f"  <size><width>{WIDTH}</width><height>{HEIGHT}</height><depth>3</depth></size>\n"
        f"{objects}</annotation>\n"
    )
