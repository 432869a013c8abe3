"""The images that a widget offers: some of each domain, and the user's own."""

from dataclasses import replace
from pathlib import Path

import ipywidgets as widgets
import torch

from cdfkd_lib.data.images import read_pixels
from cdfkd_lib.data.records import LabelledImage
from cdfkd_lib.detection.model import Batch
from cdfkd_lib.detection.views import View, fitted, whole_view
from cdfkd_lib.display.lab import Lab

_PER_DOMAIN = 12


class Gallery:
    def __init__(self, lab: Lab, short_side: int) -> None:
        self._short_side, self._data_label = short_side, lab.data_label
        self._images = {
            f"{split.domain} {number}": image
            for split in lab.samples.test_splits
            for number, image in enumerate(split.sample(_PER_DOMAIN).images, start=1)
        }
        self._views: dict[str, View] = {}
        self.choice = widgets.Dropdown(options=list(self._images), description="image")
        self.upload = widgets.FileUpload(description="Your photo", layout={"margin": "2px 20px"})

    @property
    def is_labelled(self) -> bool:
        return self.choice.value in self._images

    @property
    def label(self) -> str:
        return f"{self.choice.value}, {self._data_label}" if self.is_labelled else self.choice.value

    def view(self) -> View:
        """The chosen image at the detector's size. A new upload becomes the chosen one."""
        uploads, self.upload.value = self.upload.value, ()
        for upload in uploads:
            self.add(Path(upload["name"]), bytes(upload["content"]))
        name = self.choice.value
        if name not in self._views:
            self._views[name] = whole_view(self._images[name], self._short_side)
        return self._views[name]

    def add(self, path: Path, content: bytes | None = None) -> None:
        pixels = torch.from_numpy(read_pixels(path, content)).permute(2, 0, 1)
        name = f"yours: {path.name}"
        bare = Batch.unlabelled(pixels)
        self._views[name] = fitted((pixels, bare.boxes[0], bare.labels[0]), self._short_side)
        self.choice.options = list(self._images | self._views)
        self.choice.value = name

    def truth(self, view: View) -> LabelledImage:
        """The chosen image's labels, difficult ones included, at the size of `view`."""
        image, (_, height, width) = self._images[self.choice.value], view[0].shape
        return replace(
            image, boxes=image.boxes * ([width / image.width, height / image.height] * 2)
        )
