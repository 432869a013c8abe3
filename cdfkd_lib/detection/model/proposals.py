"""The first stage: the region proposal network."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models.detection._utils import BoxCoder
from torchvision.models.detection.rpn import RPNHead
from torchvision.ops import batched_nms

from cdfkd_lib.detection.model.anchors import AnchorGrid
from cdfkd_lib.detection.model.batch import Batch
from cdfkd_lib.detection.model.boxes import BOX_LOSS_KNEE, clip, draw_examples
from cdfkd_lib.detection.model.pyramid import Pyramid, flatten_boxes

SAMPLED_ANCHORS = 256
_POSITIVE_SHARE = 0.5
_POSITIVE_IOU, _NEGATIVE_IOU = 0.7, 0.3
_NMS_IOU = 0.7
_CODER = BoxCoder(weights=(1.0, 1.0, 1.0, 1.0))


class ProposalNetwork(nn.Module):
    half_shapes: Tensor

    def __init__(self, channels: int, half_shapes: Tensor) -> None:
        super().__init__()
        self.head: Any = RPNHead(channels, half_shapes.shape[1])
        self.register_buffer("half_shapes", half_shapes)

    @torch.no_grad()
    def propose(self, pyramid: Pyramid, batch: Batch, count: int) -> list[Tensor]:
        """Up to `count` boxes for each image, best first."""
        grid = AnchorGrid(self.half_shapes, pyramid)
        images = torch.arange(len(batch.images), device=self.half_shapes.device)[:, None]
        best = []
        for first, logits, deltas in zip(
            grid.first_of_level, *self.head(pyramid.maps), strict=True
        ):
            logits = logits.flatten(1).float()  # (N, A * H * W)
            top, positions = logits.topk(min(count, logits.shape[1]))
            level, shape, row, column = grid.locate(first + positions)
            deltas = deltas.unflatten(1, (-1, 4))[images, shape, :, row, column].float()
            anchors = grid.boxes(first + positions)
            boxes = _CODER.decode_single(deltas.flatten(0, 1), anchors.flatten(0, 1))
            best.append((boxes.view_as(anchors), top, level))

        proposals = []
        by_image = (torch.cat(part, dim=1) for part in zip(*best, strict=True))
        for size, boxes, logits, levels in zip(batch.sizes, *by_image, strict=True):
            boxes, keep = clip(boxes, size, min_side=1e-3)
            boxes = boxes[keep]
            proposals.append(
                boxes[batched_nms(boxes, logits[keep], levels[keep], _NMS_IOU)[:count]]
            )
        return proposals

    def losses(
        self, pyramid: Pyramid, batch: Batch, generator: torch.Generator
    ) -> dict[str, Tensor]:
        grid = AnchorGrid(self.half_shapes, pyramid)
        drawn = [_draw_anchors(grid, boxes, generator) for boxes in batch.boxes]
        anchors, is_object, matched = (list(part) for part in zip(*drawn, strict=True))
        positions, images = flatten_boxes(anchors)
        positive = torch.cat(is_object)

        logits, deltas = self._head_at(pyramid, images, *grid.locate(positions))
        targets = _CODER.encode_single(torch.cat(matched), grid.boxes(positions[positive]))
        box_loss = F.smooth_l1_loss(deltas[positive], targets, beta=BOX_LOSS_KNEE, reduction="sum")
        return {
            "rpn_objectness": F.binary_cross_entropy_with_logits(logits, positive.float()),
            "rpn_box": box_loss / len(positions),
        }

    def _head_at(
        self,
        pyramid: Pyramid,
        image: Tensor,
        level: Tensor,
        shape: Tensor,
        row: Tensor,
        column: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """The head's outputs at single anchors: the loss needs 256 an image, not the whole grid."""
        conv, scorer, regressor = self.head.conv[0][0], self.head.cls_logits, self.head.bbox_pred
        patches = pyramid.patches(image, level, row, column).flatten(1)
        hidden = F.linear(patches, conv.weight.permute(0, 2, 3, 1).flatten(1), conv.bias).relu()
        logits = F.linear(hidden, scorer.weight.flatten(1), scorer.bias)  # (R, A)
        deltas = F.linear(hidden, regressor.weight.flatten(1), regressor.bias).unflatten(1, (-1, 4))
        each = torch.arange(len(shape), device=shape.device)
        return logits[each, shape].float(), deltas[each, shape].float()


def _draw_anchors(
    grid: AnchorGrid, boxes: Tensor, generator: torch.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """One image's training anchors, which of them are objects, and those objects' boxes."""
    iou = grid.iou(boxes)  # (G, anchors)
    best = iou.amax(dim=0) if len(boxes) else iou.new_zeros(iou.shape[1])
    # An anchor is an object from IoU 0.7, or from less where its box has no better anchor.
    needed = iou.amax(dim=1, keepdim=True).clamp(1e-6, _POSITIVE_IOU)
    positive = (iou - needed).amax(dim=0) >= 0 if len(boxes) else best > 0
    negative = (best < _NEGATIVE_IOU) & ~positive
    positives, negatives = draw_examples(
        positive, negative, SAMPLED_ANCHORS, _POSITIVE_SHARE, generator
    )
    anchors = torch.cat([positives, negatives])
    return (
        anchors,
        positive[anchors],
        boxes[iou[:, positives].argmax(dim=0)] if len(boxes) else boxes,
    )
