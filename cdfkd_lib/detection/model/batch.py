"""Images of any sizes with their boxes, and the padded tensor that the network reads."""

from dataclasses import dataclass

import torch
from torch import Tensor

from cdfkd_lib.runs.device import constant

COARSEST_STRIDE = 32
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Batch:
    images: list[Tensor]  # each (3, H, W) uint8
    boxes: list[Tensor]  # each (G, 4), in its image's pixels
    labels: list[Tensor]  # each (G,), counted from 0

    @classmethod
    def unlabelled(cls, pixels: Tensor) -> "Batch":
        return cls([pixels], [torch.zeros(0, 4)], [torch.zeros(0, dtype=torch.int64)])

    @property
    def sizes(self) -> list[tuple[int, int]]:
        return [(image.shape[1], image.shape[2]) for image in self.images]

    def to(self, device: torch.device) -> "Batch":
        parts = (self.images, self.boxes, self.labels)
        return Batch(*([tensor.to(device) for tensor in part] for part in parts))

    def padded(self) -> Tensor:
        """(N, 3, H, W), normalised, with zeros to the right and below. Nothing is resized."""
        height, width = (
            -(-max(sides) // COARSEST_STRIDE) * COARSEST_STRIDE
            for sides in zip(*self.sizes, strict=True)
        )
        pixels = torch.zeros(len(self.images), height, width * 3, device=self.images[0].device)
        # Whole rows of interleaved colours vectorise; a last axis of 3 does not.
        statistics = constant((_IMAGENET_MEAN, _IMAGENET_STD), pixels.device, pixels.dtype)
        mean, std = statistics.repeat(1, width) * 255
        for canvas, image in zip(pixels, self.images, strict=True):
            rows = image.permute(1, 2, 0).flatten(1)
            h, w = rows.shape
            canvas[:h, :w].copy_(rows).sub_(mean[:w]).div_(std[:w])
        return pixels.unflatten(2, (width, 3)).permute(0, 3, 1, 2)
