"""The second stage: classify and refine each proposal."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models.detection._utils import BoxCoder
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.ops import batched_nms, box_area, box_iou

from cdfkd_lib.detection.config import Architecture
from cdfkd_lib.detection.model.batch import COARSEST_STRIDE, Batch
from cdfkd_lib.detection.model.boxes import BOX_LOSS_KNEE, clip, draw_examples
from cdfkd_lib.detection.model.pyramid import ROI_SIZE, Pyramid, flatten_boxes

_POSITIVE_SHARE = 0.25
_POSITIVE_IOU = 0.5
_MIN_SCORE = 0.01
_NMS_IOU = 0.5
_MAX_DETECTIONS = 100
_CODER = BoxCoder(weights=(10.0, 10.0, 5.0, 5.0))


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


class BoxHead(nn.Module):
    """Its class 0 is the background, so label k is its class k + 1."""

    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.mlp = TwoMLPHead(ROI_SIZE**2 * architecture.fpn_channels, architecture.head_width)
        self.predictor = FastRCNNPredictor(architecture.head_width, classes + 1)

    def forward(self, pyramid: Pyramid, rois: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Logits (R, K + 1) and box deltas (R, K + 1, 4)."""
        boxes, images = flatten_boxes(rois)
        # FPN's eq. 1: a box of 224 pixels is read at stride 16, and one of 112 at stride 8.
        stride = (box_area(boxes).sqrt() * 16 / 224).clamp(pyramid.strides[0], COARSEST_STRIDE)
        levels = (torch.log2(stride / pyramid.strides[0]) + 1e-6).long()
        pooled = pyramid.roi_align(boxes, images, levels, self.architecture.roi_samples)
        logits, deltas = self.predictor(self.mlp(pooled))
        return logits.float(), deltas.float().unflatten(1, (-1, 4))

    def losses(
        self, pyramid: Pyramid, proposals: list[Tensor], batch: Batch, generator: torch.Generator
    ) -> dict[str, Tensor]:
        drawn = [
            _draw_rois(*image, self.architecture.sampled_rois, generator)
            for image in zip(proposals, batch.boxes, batch.labels, strict=True)
        ]
        rois, roi_classes, matched = (list(part) for part in zip(*drawn, strict=True))
        classes = torch.cat(roi_classes)
        positive = classes > 0

        logits, deltas = self(pyramid, rois)
        targets = _CODER.encode_single(torch.cat(matched), torch.cat(rois)[positive])
        own_deltas = deltas[positive, classes[positive]]
        box_loss = F.smooth_l1_loss(own_deltas, targets, beta=BOX_LOSS_KNEE, reduction="sum")
        return {"roi_class": F.cross_entropy(logits, classes), "roi_box": box_loss / len(classes)}

    def detect(self, pyramid: Pyramid, proposals: list[Tensor], batch: Batch) -> list[Found]:
        counts = [len(rois) for rois in proposals]
        by_image = (output.split(counts) for output in self(pyramid, proposals))
        found = []
        for size, rois, logits, deltas in zip(batch.sizes, proposals, *by_image, strict=True):
            scores = logits.softmax(dim=1)[:, 1:]
            roi, labels = (scores > _MIN_SCORE).nonzero().T
            boxes = _CODER.decode_single(deltas[roi, labels + 1], rois[roi]).view(-1, 4)
            boxes, keep = clip(boxes, size, min_side=1e-2)
            boxes, scores, labels = boxes[keep], scores[roi, labels][keep], labels[keep]
            best = batched_nms(boxes, scores, labels, _NMS_IOU)[:_MAX_DETECTIONS]
            found.append(Found(boxes[best], scores[best], labels[best], rois[roi[keep][best]]))
        return found


def _draw_rois(
    proposals: Tensor, boxes: Tensor, labels: Tensor, count: int, generator: torch.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """One image's training regions, their classes, and the boxes of those that are objects."""
    rois = torch.cat([proposals, boxes])
    # The row of zeros gives an image without boxes a maximum too.
    best, match = F.pad(box_iou(boxes, rois), (0, 0, 0, 1)).max(dim=0)
    positive = best >= _POSITIVE_IOU
    positives, negatives = draw_examples(positive, ~positive, count, _POSITIVE_SHARE, generator)
    classes = F.pad(labels[match[positives]] + 1, (0, len(negatives)))
    return rois[torch.cat([positives, negatives])], classes, boxes[match[positives]]
