"""The second stage: classify and refine each proposal."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.ops import batched_nms, box_area, box_iou

from cdfkd_lib.detection.config import Architecture
from cdfkd_lib.detection.model.batch import COARSEST_STRIDE, Batch
from cdfkd_lib.detection.model.boxes import BOX_LOSS_KNEE, clip, decode, encode, far_corners, pick
from cdfkd_lib.detection.model.examples import Examples, draw_examples
from cdfkd_lib.detection.model.pyramid import ROI_SIZE, Pyramid, flatten_boxes

_POSITIVE_IOU = 0.5
_MIN_SCORE = 0.01
_NMS_IOU = 0.5
_MAX_DETECTIONS = 100
_DELTA_WEIGHTS = (10.0, 5.0)


class Found(NamedTuple):
    """One image's detections, best first."""

    boxes: Tensor  # (D, 4)
    scores: Tensor
    labels: Tensor
    proposals: Tensor  # (D, 4): the regions that they were scored on

    def where(self, chosen: Tensor | list[int]) -> "Found":
        return Found(*(part[chosen] for part in self))

    def scaled(self, factor: float) -> "Found":
        return self._replace(boxes=self.boxes * factor, proposals=self.proposals * factor)


class RegionDraw(NamedTuple):
    """How an image's training regions are drawn."""

    proposals: int  # the best so many are candidates
    size: int
    positive_share: float  # at most

    @classmethod
    def of(cls, architecture: Architecture, is_hard: bool) -> "RegionDraw":
        """Most of a long list of proposals is plain background, which teaches little."""
        proposals, count = 2 * architecture.proposals, architecture.sampled_rois
        if is_hard:
            return cls(-(-proposals // 3), count * 4 // 3, 0.5)
        return cls(proposals, count, 0.25)


class BoxHead(nn.Module):
    """Its class 0 is the background, so label k is its class k + 1."""

    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.mlp = TwoMLPHead(ROI_SIZE**2 * architecture.fpn_channels, architecture.head_width)
        self.predictor = FastRCNNPredictor(architecture.head_width, classes + 1)

    def forward(self, pyramid: Pyramid, boxes: Tensor, images: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (R, K + 1) and box deltas (R, 4 * (K + 1)) of regions in the images given."""
        # FPN's eq. 1: a box of 224 pixels is read at stride 16, and one of 112 at stride 8.
        stride = (box_area(boxes).sqrt() * 16 / 224).clamp(pyramid.strides[0], COARSEST_STRIDE)
        levels = (torch.log2(stride / pyramid.strides[0]) + 1e-6).long()
        pooled = pyramid.roi_align(boxes, images, levels, self.architecture.roi_samples)
        logits, deltas = self.predictor(self.mlp(pooled))
        return logits.float(), deltas.float()

    def losses(
        self,
        pyramid: Pyramid,
        proposals: list[Tensor],
        batch: Batch,
        regions: RegionDraw,
        rng: np.random.Generator,
    ) -> dict[str, Tensor]:
        drawn, rois, classes, matched = _draw_rois(proposals, batch, regions, rng)

        logits, deltas = self(pyramid, rois, drawn.image)
        targets = encode(matched[drawn.objects], rois[drawn.objects], _DELTA_WEIGHTS)
        own_deltas = pick(deltas, classes, 4).index_select(0, drawn.objects)
        box_loss = F.smooth_l1_loss(own_deltas, targets, beta=BOX_LOSS_KNEE, reduction="sum")
        class_loss = F.cross_entropy(logits, classes) * (len(classes) / drawn.divisor)
        return {"roi_class": class_loss, "roi_box": box_loss / drawn.divisor}

    def detect(self, pyramid: Pyramid, proposals: list[Tensor], batch: Batch) -> list[Found]:
        rois, images = flatten_boxes(proposals)
        logits, deltas = self(pyramid, rois, images)
        scores = logits.softmax(dim=1)[:, 1:]
        roi, labels = (scores > _MIN_SCORE).nonzero(as_tuple=True)
        rois, images = rois[roi], images[roi]
        boxes = decode(pick(deltas[roi], labels + 1, 4), rois, _DELTA_WEIGHTS)
        boxes, usable = clip(boxes, far_corners(batch.sizes, boxes.device)[images], min_side=1e-2)

        kept = usable.nonzero()[:, 0]
        counts = images[kept].bincount(minlength=len(proposals)).tolist()
        candidates = Found(boxes, scores[roi, labels], labels, rois).where(kept)
        return [
            own.where(batched_nms(own.boxes, own.scores, own.labels, _NMS_IOU)[:_MAX_DETECTIONS])
            for own in map(Found, *(part.split(counts) for part in candidates))
        ]


def _draw_rois(
    proposals: list[Tensor], batch: Batch, regions: RegionDraw, rng: np.random.Generator
) -> tuple[Examples, Tensor, Tensor, Tensor]:
    """The training regions: the draw, and each one's box, class and best labelled box."""
    candidates = [torch.cat(own) for own in zip(proposals, batch.boxes, strict=True)]
    rois, boxes, labels = (
        pad_sequence(part, batch_first=True) for part in (candidates, batch.boxes, batch.labels)
    )
    # One more empty box gives a batch without boxes a maximum too.
    boxes, labels = F.pad(boxes, (0, 0, 0, 1)), F.pad(labels, (0, 1))
    best, match = box_iou(boxes, rois).max(dim=1)  # NaN for padding, which is thus never drawn
    positive, negative = best >= _POSITIVE_IOU, best < _POSITIVE_IOU
    drawn = draw_examples(positive, negative, regions.size, regions.positive_share, rng)
    places = drawn.image, drawn.candidate
    matches = drawn.image, match[places]
    return drawn, rois[places], (labels[matches] + 1) * drawn.is_object, boxes[matches]
