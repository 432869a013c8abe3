"""Run a detector over a list of images."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from cdfkd_lib.data.records import LabelledImage
from cdfkd_lib.detection.metrics import Detections
from cdfkd_lib.detection.model import Batch, Detector
from cdfkd_lib.detection.model.pyramid import flatten_boxes
from cdfkd_lib.detection.views import as_batch, whole_view
from cdfkd_lib.runs.prefetch import prefetched

BATCH_SIZE = 4


def predict(
    model: Detector,
    images: Sequence[LabelledImage],
    advance: Callable[[int], object] = int,
    alter: Callable[[int, Tensor], Tensor] | None = None,
) -> Detections:
    """Detections in each image's original pixels.

    `advance` is told of every batch's size. `alter` gets each image's position and pixels.
    """
    device = model.device
    short_side = model.architecture.short_side
    groups = _equal_sized_groups(images)

    def load(group: list[int]) -> Batch:
        return as_batch(
            [whole_view(images[i], short_side, alter and partial(alter, i)) for i in group]
        )

    batches = prefetched(load, groups, device)
    found = {}
    model.eval()
    for group, batch in zip(groups, batches, strict=True):
        detected = model.detect(batch.to(device))
        for i, (height, width), own in zip(group, batch.sizes, detected, strict=True):
            factors = own.boxes.new_tensor([images[i].width / width, images[i].height / height] * 2)
            found[i] = [part.cpu() for part in (own.boxes * factors, own.scores, own.labels)]
        advance(len(group))
    own_boxes, scores, labels = zip(*(found[i] for i in range(len(images))), strict=True)
    boxes, owners = flatten_boxes(list(own_boxes))
    return Detections(*(t.numpy() for t in (owners, boxes, torch.cat(scores), torch.cat(labels))))


def _equal_sized_groups(images: Sequence[LabelledImage]) -> list[list[int]]:
    """Batches without extra padding, so that no image's result depends on its neighbours."""
    by_size: dict[tuple[int, int], list[int]] = {}
    for position, image in enumerate(images):
        by_size.setdefault((image.width, image.height), []).append(position)
    return [g[i : i + BATCH_SIZE] for g in by_size.values() for i in range(0, len(g), BATCH_SIZE)]
