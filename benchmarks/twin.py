"""torchvision's Faster R-CNN with the architecture and weights of one of our detectors.

It is the peer of the benchmarks, and the oracle of tests/detection/test_torchvision_twin.py.
"""

import copy
from functools import partial
from unittest.mock import patch

import torch
import torchvision
from torch import Tensor
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.ops import FrozenBatchNorm2d, MultiScaleRoIAlign, poolers, roi_align

from cdfkd_lib.detection.model import Batch, Detector
from cdfkd_lib.detection.model.backbone import FoldedConv
from cdfkd_lib.detection.model.pyramid import ROI_SIZE


class AlignedRoIAlign(MultiScaleRoIAlign):
    """The stock module has no switch for `aligned`, which costs nothing."""

    def forward(self, *arguments: object) -> Tensor:
        with patch.object(poolers, "roi_align", partial(roi_align, aligned=True)):
            return super().forward(*arguments)


def torchvision_twin(ours: Detector, short_side: int) -> FasterRCNN:
    """Images whose short side is `short_side` are not resized."""
    architecture, levels = ours.architecture, len(ours.strides) - 1
    resnet = torchvision.models.get_model(
        architecture.backbone.partition(".")[0], norm_layer=partial(FrozenBatchNorm2d, eps=0.0)
    )
    resnet.conv1.requires_grad_(False)
    resnet.layer1.requires_grad_(False)
    layers = {f"layer{5 - levels + i}": str(i) for i in range(levels)}
    backbone = BackboneWithFPN(
        resnet, layers, ours.backbone.channels[-levels:], architecture.fpn_channels
    )
    backbone.fpn = copy.deepcopy(ours.fpn)

    halves = ours.rpn.half_shapes.cpu()
    anchors = AnchorGenerator([(1,)] * len(halves), [(1,) * halves.shape[1]] * len(halves))
    anchors.cell_anchors = list(torch.cat([-halves, halves], dim=2))
    twin = FasterRCNN(
        backbone,
        min_size=short_side,
        max_size=10 * short_side,
        _skip_resize=True,
        rpn_anchor_generator=anchors,
        rpn_head=copy.deepcopy(ours.rpn.head),
        rpn_pre_nms_top_n_train=2 * architecture.proposals,
        rpn_post_nms_top_n_train=2 * architecture.proposals,
        rpn_pre_nms_top_n_test=architecture.proposals,
        rpn_post_nms_top_n_test=architecture.proposals,
        box_roi_pool=AlignedRoIAlign(list(layers.values()), ROI_SIZE, architecture.roi_samples),
        box_head=copy.deepcopy(ours.box_head.mlp),
        box_predictor=copy.deepcopy(ours.box_head.predictor),
        box_batch_size_per_image=architecture.sampled_rois,
        box_score_thresh=0.01,
    )
    missing, _ = twin.load_state_dict(in_twins_terms(ours, ours.state_dict()), strict=False)
    assert all("running" in name for name in missing), missing  # these stay at 0 and 1
    return twin


def in_twins_terms(ours: Detector, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Weights or gradients under torchvision's names, and in its order of axes."""
    renamed = {}
    for name, tensor in tensors.items():
        owner, _, kind = name.rpartition(".")
        if isinstance(ours.get_submodule(owner), FoldedConv):
            conv = _resnet_name(owner)
            norm = conv.replace("conv", "bn").replace("downsample.0", "downsample.1")
            name = {"weight": f"{conv}.weight", "scale": f"{norm}.weight", "shift": f"{norm}.bias"}[
                kind
            ]
            tensor = tensor.permute(0, 3, 1, 2) if kind == "weight" else tensor
        elif name == "box_head.mlp.fc6.weight":  # ours reads (7, 7, C), and theirs (C, 7, 7)
            tensor = tensor.unflatten(1, (ROI_SIZE**2, -1)).transpose(1, 2).flatten(1)
        for own, theirs in _PREFIXES.items():
            name = theirs + name.removeprefix(own) if name.startswith(own) else name
        renamed[name] = tensor
    return renamed


_PREFIXES = {
    "fpn.": "backbone.fpn.",
    "box_head.mlp.": "roi_heads.box_head.",
    "box_head.predictor.": "roi_heads.box_predictor.",
}


def _resnet_name(module: str) -> str:
    _, part, position, *rest = module.split(".")
    inner = ["conv1"] if part == "stem" else [f"layer{int(position) + 1}", *rest]
    return ".".join(["backbone.body", *inner])


def as_inputs(batch: Batch) -> tuple[list[Tensor], list[dict[str, Tensor]]]:
    targets = zip(batch.boxes, batch.labels, strict=True)
    return (
        [image / 255 for image in batch.images],
        [{"boxes": boxes, "labels": labels + 1} for boxes, labels in targets],
    )
