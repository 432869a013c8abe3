from pathlib import Path

import pytest
from PIL import Image

from cdfkd_lib.data.loading import load_dataset


class VocFolder:
    """Writes one domain of 64x48 images."""

    def __init__(self, root: Path, place: str):
        self.root, self.folder = root, root / place
        self.images, self.labels = self.folder / "JPEGImages", self.folder / "Annotations"
        self.lists = self.folder / "ImageSets" / "Main"
        for part in (self.images, self.labels, self.lists):
            part.mkdir(parents=True)

    @staticmethod
    def box(corners=(1, 2, 30, 40)):
        tags = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
        return f"<bndbox>{''.join(f'<{tag}>{value}</{tag}>' for tag, value in tags)}</bndbox>"

    def object(self, name="car", corners=(1, 2, 30, 40), extra=""):
        return f"<object><name>{name}</name>{extra}{self.box(corners)}</object>"

    def label(self, image_id, *elements):
        text = f"<annotation>{''.join(elements)}</annotation>"
        (self.labels / f"{image_id}.xml").write_text(text, encoding="utf-8")

    def add(self, image_id, *elements, suffix=".jpg"):
        Image.new("RGB", (64, 48)).save(self.images / f"{image_id}{suffix}")
        self.label(image_id, *(elements or [self.object()]))

    def list(self, name, *lines):
        (self.lists / f"{name}.txt").write_text("\n".join(lines), encoding="utf-8")

    def sibling(self, place, **lists):
        """Another domain, with one car in each listed image."""
        domain = VocFolder(self.root, place)
        for name, ids in lists.items():
            domain.list(name, *ids)
            for image_id in ids:
                domain.add(image_id)
        return domain

    def load(self, **options):
        return load_dataset(self.root, **options)


@pytest.fixture
def voc(tmp_path):
    """The source `day`, with a car at (1, 2, 30, 40) in image a (train) and in image t (test)."""
    source = VocFolder(tmp_path / "données 2", "day/VOC2007")
    for name, image_id in (("train", "a"), ("test", "t")):
        source.add(image_id)
        source.list(name, image_id)
    return source
