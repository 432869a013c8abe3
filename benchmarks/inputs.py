"""Seeded street pictures and detectors, so that the benchmark needs no download and no data."""

import io
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from cdfkd_lib.data import street
from cdfkd_lib.data.records import Dataset, LabelledImage, Split
from cdfkd_lib.detection.config import Architecture
from cdfkd_lib.detection.model import Batch, Detector
from cdfkd_lib.runs.workspace import home


def quietly() -> AbstractContextManager:
    return redirect_stdout(io.StringIO())


def picture(width: int, height: int, scene: int = 0) -> Image.Image:
    """Rendered at 640x360, and resized."""
    return Image.open(images(scene + 1)[scene].path).resize((width, height))


def images(count: int) -> tuple[LabelledImage, ...]:
    """JPEG files of 640x360 in the benchmark's workspace."""
    return tuple(_image(home() / f"{scene}.jpg", scene) for scene in range(count))


_RENDERED: dict[Path, LabelledImage] = {}


def _image(path: Path, scene: int) -> LabelledImage:
    if path not in _RENDERED:
        photo = street.photograph(street.make_scene(scene), street.SOURCE, size=(640, 360))
        Image.fromarray(photo.pixels).save(path, quality=92)
        _RENDERED[path] = LabelledImage(path, 640, 360, photo.boxes, photo.labels, photo.difficult)
    return _RENDERED[path]


def dataset(count: int, repeats: int = 1) -> Dataset:
    train, test = (
        Split(street.SOURCE, name, images(count) * repeats) for name in ("train", "test")
    )
    return Dataset("benchmark", street.CLASSES, train, None, test, (), synthetic=True)


def batch(count: int, width: int, height: int, boxes: int | None = None) -> Batch:
    """With the pictures' own boxes, or with so many random ones in each."""
    pixels = [torch.tensor(np.asarray(picture(width, height, i))) for i in range(count)]
    scale = torch.tensor([width / 640, height / 360] * 2)
    own = [torch.tensor(image.boxes) * scale for image in images(count)]
    labels = [torch.tensor(image.labels) for image in images(count)]
    if boxes:
        generator = torch.Generator().manual_seed(0)
        corners = torch.rand(count, boxes, 2, generator=generator) * torch.tensor([570, 290])
        sides = 8 + 60 * torch.rand(count, boxes, 2, generator=generator)
        own = list(torch.cat([corners, corners + sides], dim=2) * scale)
        labels = list(torch.randint(len(street.CLASSES), (count, boxes), generator=generator))
    return Batch([image.permute(2, 0, 1) for image in pixels], own, labels)


def detector(architecture: Architecture) -> Detector:
    """Frozen as if pretrained, with random weights."""
    torch.manual_seed(0)
    sizes = np.geomspace(15, 250, 20)
    model = Detector(architecture, len(street.CLASSES), sizes, load_weights=False)
    for name, scale in model.backbone.named_buffers():
        if name.endswith("scale"):  # timm starts each block's last one at 0, which would skip it
            scale.clamp_(min=0.3)
    return model
