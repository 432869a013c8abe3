"""The teachers' image networks. Each turns pixels from 0 to 1 into one feature map."""

from importlib.util import find_spec
from typing import Any

import timm
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from cdfkd_lib.errors import InputError
from cdfkd_lib.hub import loading_weights

TIMM_ALIASES = {
    "dinov2": "vit_small_patch14_dinov2.lvd142m",
    "efficientnet": "efficientnet_b1.ra4_e3600_r240_in1k",
}
_YOLO_FILES = {"yolov4": "LibreYOLO4b", "yolov7": "LibreYOLO7b"}
_YOLO_BACKBONE_LAYERS = {"yolov4": 105, "yolov7": 51}


def require_teacher(name: str) -> None:
    known = ["alexnet", *TIMM_ALIASES, *_YOLO_FILES]
    model, dot, _ = name.partition(".")
    if name in _YOLO_FILES and not find_spec("libreyolo"):
        raise InputError(f"The teacher {name} needs libreyolo: pip install 'libreyolo==1.6.*'")
    if name not in known and not (
        timm.is_model(model) and (not dot or name in timm.list_pretrained(f"{model}.*"))
    ):
        raise InputError(
            f"Unknown teacher {name!r}. Valid choices: {', '.join(known)}, or a timm model's name "
            "such as resnet18.tv_in1k."
        )


def create_backbone(name: str, weights: str | None, side: int) -> tuple[nn.Module, int]:
    """With its channels. `weights` is `hub`, a file, or None for a random start."""
    task = {"hub": "download the weights of", None: "build"}.get(weights, f"load {weights} into")
    with loading_weights(f"{task} the teacher {name}"):
        backbone: nn.Module
        if name == "alexnet":
            backbone = AlexNet(None if weights == "hub" else weights)
        else:
            kind = Yolo if name in _YOLO_FILES else Timm
            backbone = kind(TIMM_ALIASES.get(name, name), weights, side)
    try:
        with torch.no_grad():
            return backbone, backbone.eval()(torch.zeros(1, 3, side, side)).shape[1]
    except Exception as error:
        raise InputError(
            f"The teacher {name} gives no feature map for crops of {side} pixels. Try its own size "
            f"as the setting `crop_side`, or another teacher. The cause: {error}"
        ) from error


class AlexNet(nn.Module):
    """The thesis's: five downsampling convolutions, a dense block, and spatial pyramid pooling."""

    def __init__(self, weights: str | None) -> None:
        super().__init__()
        widths, growth = (3, 16, 32, 64, 128, 128), 32
        self.down = nn.Sequential(*map(_conv, widths, widths[1:], [2] * 5))
        self.dense = nn.ModuleList(_conv(widths[-1] + i * growth, growth, 1) for i in range(3))
        if weights:
            self.load_state_dict(load_file(weights))

    def forward(self, pixels: Tensor) -> Tensor:
        maps = self.down(2 * pixels - 1)
        for layer in self.dense:
            maps = torch.cat([maps, layer(maps)], dim=1)
        return torch.cat([maps, *(F.max_pool2d(maps, k, 1, k // 2) for k in (3, 5))], dim=1)


def _conv(inputs: int, outputs: int, stride: int) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


class Timm(nn.Module):
    def __init__(self, name: str, weights: str | None, side: int) -> None:
        super().__init__()
        config: Any = timm.models.get_pretrained_cfg(name)
        self._statistics = config.mean, config.std
        sized: dict[str, Any] = {"img_size": side} if config.fixed_input_size else {}
        overlay = None if weights == "hub" else {"file": weights}
        self.body: Any = timm.create_model(
            name, bool(weights), pretrained_cfg_overlay=overlay, num_classes=0, **sized
        )

    def forward(self, pixels: Tensor) -> Tensor:
        mean, std = pixels.new_tensor(self._statistics)[..., None, None]
        maps = self.body.forward_features((pixels - mean) / std)
        if maps.ndim == 3:  # tokens, of which the last square number are patches
            side = int((maps.shape[1] - getattr(self.body, "num_prefix_tokens", 0)) ** 0.5)
            return maps[:, -side * side :].unflatten(1, (side, side)).permute(0, 3, 1, 2)
        return maps if maps.shape[1] == self.body.num_features else maps.permute(0, 3, 1, 2)


class Yolo(nn.Module):
    """libreyolo's detector without its neck and heads."""

    def __init__(self, name: str, weights: str | None, side: int) -> None:
        from libreyolo import LibreYOLO4, LibreYOLO7

        super().__init__()
        self._side = -(-side // 32) * 32  # its branches meet only at multiples of its stride
        if weights == "hub":
            weights = hf_hub_download(f"LibreYOLO/{_YOLO_FILES[name]}", f"{_YOLO_FILES[name]}.pt")
        kind = LibreYOLO4 if name == "yolov4" else LibreYOLO7
        detector = kind(weights, size="b", device="cpu").model
        self.body = getattr(detector, "net", detector)
        # Its forward pass ends with the layers, and returns only what its heads make.
        self.body.layers = self.body.layers[: _YOLO_BACKBONE_LAYERS[name]]

    def forward(self, pixels: Tensor) -> Tensor:
        caught: list[Tensor] = []
        with self.body.layers[-1].register_forward_hook(lambda *given: caught.append(given[2])):
            self.body(F.interpolate(pixels, self._side, mode="bilinear"))
        return caught[0]
