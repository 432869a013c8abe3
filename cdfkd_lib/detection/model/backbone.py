"""A timm ResNet that returns its four stages, C2 to C5."""

from itertools import pairwise
from typing import Any

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cdfkd_lib.detection.config import Architecture
from cdfkd_lib.hub import loading_weights


class FoldedConv(nn.Module):
    """A convolution and the frozen BatchNorm after it, as one operation.

    The scale stays apart from the weight, so the gradients are those of the unfolded pair.
    """

    scale: Tensor | None
    shift: Tensor

    def __init__(self, conv: nn.Conv2d, norm: Any) -> None:
        super().__init__()
        # (out, H, W, in): what channels-last kernels read, yet contiguous for the optimiser.
        self.weight = nn.Parameter(conv.weight.permute(0, 2, 3, 1).contiguous())
        self.geometry: Any = (conv.stride, conv.padding, conv.dilation, conv.groups)
        scale = (norm.weight * (norm.running_var + norm.eps).rsqrt()).detach()
        self.register_buffer("scale", scale)
        self.register_buffer("shift", (norm.bias - norm.running_mean * scale).detach())

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, self._scaled().permute(0, 3, 1, 2), self.shift, *self.geometry)

    def merge_scale(self) -> None:
        """For a weight that will not train again."""
        self.weight.data, self.scale = self._scaled().detach(), None

    def _scaled(self) -> Tensor:
        return self.weight if self.scale is None else self.weight * self.scale.view(-1, 1, 1, 1)


class ForwardMaxPool(nn.Module):
    """3x3 max-pooling at stride 2 of an even-sized map, without the indices for a backward pass."""

    def forward(self, x: Tensor) -> Tensor:
        for _ in range(2):  # rows, then columns
            pooled = torch.maximum(x[:, :, 0::2], x[:, :, 1::2])
            pooled[:, :, 1:].clamp_(min=x[:, :, 1:-1:2])
            x = pooled.transpose(2, 3)
        return x


class Backbone(nn.Module):
    """With `frozen_norm`, pretrained BatchNorm, stem and first stage are frozen.

    A random start has nothing worth freezing, so there everything trains.
    """

    def __init__(self, architecture: Architecture, load_weights: bool) -> None:
        super().__init__()
        resnet = _create_resnet(architecture, load_weights)
        if architecture.frozen_norm and architecture.weights is not None:
            _fold_norms(resnet)
            resnet.conv1.requires_grad_(False)
            resnet.layer1.requires_grad_(False)
            resnet.maxpool = ForwardMaxPool()
        # ReLU and max-pooling commute, and pooling first leaves a quarter of the work.
        self.stem = nn.Sequential(resnet.conv1, resnet.bn1, resnet.maxpool, nn.ReLU())
        self.stages = nn.ModuleList([resnet.layer1, resnet.layer2, resnet.layer3, resnet.layer4])
        self.channels: list[int] = [info["num_chs"] for info in resnet.feature_info[1:]]

    def forward(self, pixels: Tensor) -> list[Tensor]:
        maps = [self.stem(pixels)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]


def _create_resnet(architecture: Architecture, load_weights: bool) -> Any:
    name, weights = architecture.backbone, architecture.weights
    if weights is None or not load_weights:
        return timm.create_model(name)
    task, overlay = f"load {weights} as weights", {"file": weights}
    if weights == "imagenet":
        task, overlay = "download the ImageNet weights", {}
    source = f"model.safetensors from https://huggingface.co/timm/{name}"
    with loading_weights(f"{task} of {name}", source):
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay)


@torch.no_grad()
def _fold_norms(resnet: nn.Module) -> None:
    for parent in list(resnet.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, FoldedConv(conv, norm))
                setattr(parent, norm_name, nn.Identity())
