"""Class activation maps of a detector, through the `grad-cam` package."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cdfkd_lib.detection.model import Batch, Detector, Found
from cdfkd_lib.detection.model.pyramid import flatten_boxes
from cdfkd_lib.errors import require_choice
from cdfkd_lib.runs.device import mixed_precision

try:
    from pytorch_grad_cam import EigenCAM, GradCAM, HiResCAM, LayerCAM
except ImportError as error:
    error.add_note(
        "If OpenCV lacks libGL here, let its headless build win: "
        "pip install --force-reinstall --no-deps 'opencv-python-headless'"
    )
    raise

LAYERS = ("c2", "c3", "c4", "c5")  # the backbone's stages, at strides 4 to 32
MIN_SCORE = 0.3  # of a detection that is worth explaining


class _EigenCAM(EigenCAM):
    """The stock one builds a matrix of cells x cells, 4 GB for C2, and has an arbitrary sign."""

    def get_cam_image(
        self, pixels: Any, layer: Any, targets: Any, activations: np.ndarray, *_: Any
    ) -> np.ndarray:
        cells = activations[0].reshape(activations.shape[1], -1).T
        centred = cells - cells.mean(axis=0)
        component = centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]
        sign = 1 if component @ centred.sum(axis=1) >= 0 else -1  # hot where activations are high
        return sign * component.reshape(1, *activations.shape[2:])


# name -> the class, and what a caption says of it
CAMS = {
    "layercam": (LayerCAM, "LayerCAM"),
    "gradcam": (GradCAM, "Grad-CAM"),
    "hirescam": (HiResCAM, "HiResCAM"),
    "eigencam": (_EigenCAM, "EigenCAM (ignores the class)"),
}


class Explainer:
    """One detector on one image. The detector is left as it was."""

    def __init__(self, model: Detector, pixels: Tensor, min_score: float = MIN_SCORE) -> None:
        """`pixels` are (3, H, W) uint8, at the detector's size."""
        is_frozen = not model.training and not any(p.requires_grad for p in model.parameters())
        self._model = model if is_frozen else copy.deepcopy(model).freeze()
        self._batch = Batch.unlabelled(pixels).to(model.device)
        self._stages = self._model.stages(self._batch)
        (found,) = self._model.detect(self._batch, self._stages)
        self.found = found.where(found.scores >= min_score)

    def heat(self, chosen: Found, layer: str = "c4", cam: str = "layercam") -> np.ndarray:
        """(H, W) from 0 to 1: the evidence for `chosen`, which another detector may have found.

        It is all 0 when nothing is chosen.
        """
        require_choice("layer", layer, LAYERS)
        require_choice("cam", cam, CAMS)
        height, width = self._batch.sizes[0]
        if not len(chosen.labels) and cam != "eigencam":
            return np.zeros((height, width), np.float32)
        position = LAYERS.index(layer)
        upper = _UpperLayers(
            self._stages[position], lambda stage: self._log_odds(position, stage, chosen)
        )
        maker = CAMS[cam][0](upper, [upper.tap])
        try:  # as a context manager, it would swallow an IndexError
            with torch.set_grad_enabled(maker.uses_gradients):
                # The input only tells grad-cam the size of the map.
                heat = maker(self._batch.padded(), [torch.sum])[0, :height, :width]
        finally:
            maker.activations_and_grads.release()
        return heat / max(heat.max(), 1e-7)

    def _log_odds(self, position: int, stage: Tensor, chosen: Found) -> Tensor:
        """(1, D). A probability near 1 has almost no gradient, and its log-odds do."""
        model, stages = self._model, [*self._stages[:position], stage]
        with mixed_precision(model.device):
            for later in model.backbone.stages[position + 1 :]:
                stages.append(later(stages[-1]))
            logits, _ = model.box_head(model.pyramid(stages), *flatten_boxes([chosen.proposals]))
        own = chosen.labels[:, None] + 1
        others = logits.scatter(1, own, -torch.inf).logsumexp(dim=1)
        return (logits.gather(1, own)[:, 0] - others)[None]


class _UpperLayers(nn.Module):
    """The detector from one stage up, as the classifier that grad-cam expects.

    The detector is no submodule, so that grad-cam hooks, resets and switches nothing of it.
    """

    def __init__(self, stage: Tensor, rest: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.stage, self.tap, self._rest = nn.Parameter(stage.float().clone()), nn.Identity(), rest

    def forward(self, pixels: Tensor) -> Tensor:
        stage = self.tap(self.stage * 1)
        return self._rest(stage) if stage.requires_grad else stage
