"""The whole detector. It never resizes its input, so a downscaled view stays downscaled."""

from dataclasses import dataclass

import numpy as np
import torch
from timm.layers import LayerNorm2d
from torch import Tensor, nn
from torchvision.ops.feature_pyramid_network import FeaturePyramidNetwork, LastLevelMaxPool

from cdfkd_lib.detection.config import Architecture
from cdfkd_lib.detection.model import anchors
from cdfkd_lib.detection.model.backbone import Backbone, FoldedConv
from cdfkd_lib.detection.model.batch import COARSEST_STRIDE, Batch
from cdfkd_lib.detection.model.box_head import BoxHead, Found, RegionDraw
from cdfkd_lib.detection.model.proposals import ProposalNetwork
from cdfkd_lib.detection.model.pyramid import Pyramid
from cdfkd_lib.runs.device import compute_dtype, mixed_precision


@dataclass(frozen=True)
class Features:
    """One level of a batch's features, with what is needed to find images and objects in it."""

    maps: Tensor  # (N, C, H, W), padding included
    stride: int
    sizes: list[tuple[int, int]]  # each image's height and width in pixels
    boxes: list[Tensor]  # each (G, 4), in its image's pixels

    def unpadded(self) -> list[Tensor]:
        """Each image's own cells, (C, h, w). At stride 32, a height of 360 covers 12 rows."""
        return [
            maps[:, : -(-height // self.stride), : -(-width // self.stride)]
            for maps, (height, width) in zip(self.maps, self.sizes, strict=True)
        ]


class Detector(nn.Module):
    def __init__(
        self,
        architecture: Architecture,
        classes: int,
        box_sizes: np.ndarray | None = None,
        load_weights: bool = True,
    ) -> None:
        """`box_sizes`, the square roots of the training boxes' areas, fit the anchors.

        A detector that is about to load a checkpoint needs neither them nor the backbone's weights.
        """
        super().__init__()
        self.architecture = architecture
        self.strides = [s for s in (4, 8, 16, 32, 64) if s >= architecture.finest_stride]
        self.backbone = Backbone(architecture, load_weights)
        self.fpn = FeaturePyramidNetwork(
            self.backbone.channels[1 - len(self.strides) :],
            architecture.fpn_channels,
            extra_blocks=LastLevelMaxPool(),
            # Normalising each cell alone behaves the same on a crop, a whole image and padding.
            norm_layer=LayerNorm2d if architecture.fpn_norm else None,
        )
        sizes = anchors.standard_sizes(self.strides)
        if architecture.anchors == "fitted":
            sizes = anchors.fitted_sizes(self.strides, sizes if box_sizes is None else box_sizes)
        self.rpn = ProposalNetwork(architecture.fpn_channels, anchors.half_shapes(sizes))
        self.box_head = BoxHead(architecture, classes)

    @property
    def device(self) -> torch.device:
        return self.rpn.half_shapes.device

    def forward(
        self, batch: Batch, rng: np.random.Generator, features: str = "c5", is_hard: bool = False
    ) -> tuple[dict[str, Tensor], list[Features]]:
        """The four detection losses, and the features to distil."""
        regions = RegionDraw.of(self.architecture, is_hard)
        with mixed_precision(self.device):
            stages = self.stages(batch)
            pyramid = self.pyramid(stages)
            proposals = self.rpn.propose(pyramid, batch, regions.proposals)
            losses = self.rpn.losses(pyramid, batch, rng)
            losses |= self.box_head.losses(pyramid, proposals, batch, regions, rng)
        maps = stages[-1:] if features == "c5" else pyramid.maps[:-1]
        return losses, self._distilled(batch, maps)

    def stages(self, batch: Batch) -> list[Tensor]:
        """C2 to C5. `features` and `detect` can share them."""
        with mixed_precision(self.device):
            return self.backbone(batch.padded())

    def features(
        self, batch: Batch, features: str = "c5", stages: list[Tensor] | None = None
    ) -> list[Features]:
        """The features to distil alone, which is all that a teacher computes."""
        stages = stages or self.stages(batch)
        with mixed_precision(self.device):
            maps = stages[-1:] if features == "c5" else self.pyramid(stages).maps[:-1]
        return self._distilled(batch, maps)

    @torch.no_grad()
    def detect(self, batch: Batch, stages: list[Tensor] | None = None) -> list[Found]:
        """Each image's detections."""
        with mixed_precision(self.device):
            pyramid = self.pyramid(stages or self.stages(batch))
            proposals = self.rpn.propose(pyramid, batch, self.architecture.proposals)
            return self.box_head.detect(pyramid, proposals, batch)

    def freeze(self) -> "Detector":
        """For teaching and testing: weights are scaled and cast now, and not at every call."""
        for layer in self.eval().requires_grad_(False).modules():
            if isinstance(layer, FoldedConv):
                layer.merge_scale()
            if isinstance(layer, FoldedConv | nn.Conv2d | nn.Linear):
                layer.to(compute_dtype(self.device))
        return self

    def pyramid(self, stages: list[Tensor]) -> Pyramid:
        used = stages[1 - len(self.strides) :]
        levels = self.fpn({str(position): stage for position, stage in enumerate(used)})
        return Pyramid(list(levels.values()), self.strides)

    @staticmethod
    def _distilled(batch: Batch, maps: list[Tensor]) -> list[Features]:
        return [
            Features(level, COARSEST_STRIDE >> (len(maps) - 1 - position), batch.sizes, batch.boxes)
            for position, level in enumerate(maps)
        ]
