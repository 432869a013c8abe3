"""The first stage: the region proposal network."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models.detection.rpn import RPNHead
from torchvision.ops import batched_nms

from cdfkd_lib.detection.model.anchors import AnchorGrid, Places
from cdfkd_lib.detection.model.batch import Batch
from cdfkd_lib.detection.model.boxes import BOX_LOSS_KNEE, clip, decode, encode, far_corners, pick
from cdfkd_lib.detection.model.examples import Examples, draw_examples
from cdfkd_lib.detection.model.pyramid import Pyramid, flatten_boxes

SAMPLED_ANCHORS = 256
_POSITIVE_SHARE = 0.5
_POSITIVE_IOU, _NEGATIVE_IOU = 0.7, 0.3
_NMS_IOU = 0.7
_DELTA_WEIGHTS = (1.0, 1.0)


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
        best = []
        for first, logits, deltas in zip(
            grid.first_of_level, *self.head(pyramid.maps), strict=True
        ):
            logits = logits.flatten(1).float()  # (N, A * H * W)
            top, positions = logits.topk(min(count, logits.shape[1]))
            deltas = deltas.permute(0, 2, 3, 1).unflatten(3, (-1, 4)).movedim(3, 1).flatten(1, 3)
            chosen = deltas.gather(1, positions[..., None].expand(-1, -1, 4))
            best.append((top, first + positions, chosen))
        logits, positions, deltas = (torch.cat(part, dim=1) for part in zip(*best, strict=True))
        places = grid.locate(positions)
        boxes = decode(deltas.float(), grid.boxes(places), _DELTA_WEIGHTS)
        boxes, usable = clip(boxes, far_corners(batch.sizes, boxes.device)[:, None], min_side=1e-3)

        kept, counts = usable.nonzero(as_tuple=True), usable.count_nonzero(dim=1).tolist()
        by_image = (part[kept].split(counts) for part in (boxes, logits, places.level))
        return [
            own[batched_nms(own, scores, levels, _NMS_IOU)[:count]]
            for own, scores, levels in zip(*by_image, strict=True)
        ]

    def losses(self, pyramid: Pyramid, batch: Batch, rng: np.random.Generator) -> dict[str, Tensor]:
        grid = AnchorGrid(self.half_shapes, pyramid)
        drawn, matched = _draw_anchors(grid, batch.boxes, rng)
        places = grid.locate(drawn.candidate)

        logits, deltas = self._head_at(pyramid, drawn.image, places)
        targets = encode(matched, grid.boxes(places)[drawn.objects], _DELTA_WEIGHTS)
        own_deltas = deltas.index_select(0, drawn.objects)
        box_loss = F.smooth_l1_loss(own_deltas, targets, beta=BOX_LOSS_KNEE, reduction="sum")
        objectness = F.binary_cross_entropy_with_logits(logits, drawn.is_object.float())
        return {
            "rpn_objectness": objectness * (len(logits) / drawn.divisor),
            "rpn_box": box_loss / drawn.divisor,
        }

    def _head_at(self, pyramid: Pyramid, image: Tensor, places: Places) -> tuple[Tensor, Tensor]:
        """The head's outputs at single anchors: the loss needs 256 an image, not the whole grid."""
        conv, scorer, regressor = self.head.conv[0][0], self.head.cls_logits, self.head.bbox_pred
        patches = pyramid.patches(image, places.level, places.row, places.column).flatten(1)
        hidden = F.linear(patches, conv.weight.permute(0, 2, 3, 1).flatten(1), conv.bias).relu()
        logits = F.linear(hidden, scorer.weight.flatten(1), scorer.bias)  # (R, A)
        deltas = F.linear(hidden, regressor.weight.flatten(1), regressor.bias)
        return pick(logits, places.shape, 1)[:, 0].float(), pick(deltas, places.shape, 4).float()


def _draw_anchors(
    grid: AnchorGrid, own_boxes: list[Tensor], rng: np.random.Generator
) -> tuple[Examples, Tensor]:
    """The training anchors, and the boxes of those that are objects."""
    boxes, owners = flatten_boxes(own_boxes)
    iou = grid.iou(boxes)  # (G, anchors)

    def largest(by_box: Tensor) -> Tensor:  # -> (N, anchors), and -1 without boxes
        parts = by_box.split([len(own) for own in own_boxes])
        return torch.stack([p.amax(0) if len(p) else p.new_full(p.shape[1:], -1) for p in parts])

    # An anchor is an object from IoU 0.7, or from less where its box has no better anchor.
    needed = iou.amax(dim=1, keepdim=True).clamp(1e-6, _POSITIVE_IOU)
    positive = largest(iou - needed) >= 0
    negative = (largest(iou) < _NEGATIVE_IOU) & ~positive
    drawn = draw_examples(positive, negative, SAMPLED_ANCHORS, _POSITIVE_SHARE, rng)
    own = iou[:, drawn.candidate[drawn.objects]] * (owners[:, None] == drawn.image[drawn.objects])
    return drawn, boxes[own.argmax(dim=0)] if len(boxes) else boxes
