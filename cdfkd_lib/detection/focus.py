"""Does a detector look at objects? The share of its heat that lies inside the labelled boxes."""

import numpy as np

from cdfkd_lib.data.records import Split
from cdfkd_lib.detection.code import code_version
from cdfkd_lib.detection.heatmaps import Explainer
from cdfkd_lib.detection.metrics import ratio
from cdfkd_lib.detection.trained import Arrays, Trained, resample_seed
from cdfkd_lib.detection.views import whole_view
from cdfkd_lib.runs.progress import progress_bar


def focus(trained: Trained, split: Split, layer: str, cam: str) -> Arrays:
    """Percentages with their resamples, for the heat of all of an image's detections.

    `heat_in_boxes` and `area_in_boxes` are means over the `images_with_heat`. Heat that ignores
    the objects makes the two equal.
    """

    def compute() -> Arrays:
        model, shares = trained.detector, []
        label = f"Heatmaps of {trained.label} on {split.domain}"
        with progress_bar(label, len(split.images), "images") as bar:
            for image in split.images:
                pixels, boxes, _ = whole_view(image, model.architecture.short_side)
                explainer = Explainer(model, pixels)
                shares.append(
                    box_shares(explainer.heat(explainer.found, layer, cam), boxes.numpy())
                )
                bar.update()
        heat, area, has_heat = np.transpose(shares)
        parts = {
            "heat_in_boxes": (heat, has_heat),
            "area_in_boxes": (area, has_heat),
            "images_with_heat": (has_heat, np.ones(len(shares))),
        }
        seed = resample_seed(split)
        return {name: 100 * ratio(*part, trained.draws, seed) for name, part in parts.items()}

    return trained.measured(split, ["focus", layer, cam, code_version("heatmaps")], compute)


def box_shares(heat: np.ndarray, boxes: np.ndarray) -> tuple[float, float, bool]:
    """The shares of the heat and of the area that the boxes cover, and whether there is heat."""
    if not heat.any():
        return 0.0, 0.0, False
    inside = np.zeros(heat.shape, bool)
    for left, top, right, bottom in boxes.round().astype(int):
        inside[top:bottom, left:right] = True
    return heat[inside].sum() / heat.sum(), inside.mean(), True
