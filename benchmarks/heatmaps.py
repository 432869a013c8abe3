"""One heatmap from an image, its detection included, with the standard preset's detector."""

from collections.abc import Iterator
from functools import partial

from torch import Tensor

from benchmarks import inputs
from benchmarks.timing import Line, line, medians
from cdfkd_lib.detection.heatmaps import Explainer
from cdfkd_lib.detection.model import Detector
from cdfkd_lib.detection.presets import PRESETS
from cdfkd_lib.runs.device import choose_device

# name -> width, height, layer, method
CASES = {
    "heatmap": (640, 360, "c4", "layercam"),
    "heatmap_gradcam": (640, 360, "c4", "gradcam"),
    "heatmap_960x540_c2": (960, 540, "c2", "gradcam"),
    "heatmap_960x540_c2_eigencam": (960, 540, "c2", "eigencam"),
}


def measure() -> Iterator[Line]:
    model = inputs.detector(PRESETS["standard"].architecture).to(choose_device()).freeze()
    for name, (width, height, layer, cam) in CASES.items():
        (pixels,) = inputs.batch(1, width, height).images
        yield line(name, *medians(partial(_heatmap, model, pixels, layer, cam), repeats=3))


def _heatmap(model: Detector, pixels: Tensor, layer: str, cam: str) -> None:
    # Random weights detect nothing with confidence, so take their best guess.
    explainer = Explainer(model, pixels, min_score=0)
    explainer.heat(explainer.found.where([0]), layer, cam)
