"""What the networks see: the teacher's clean view, and the student's view made from it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms.v2.functional import resize

from cdfkd_lib.corruptions import Corruption, corrupt
from cdfkd_lib.data.images import read_pixels
from cdfkd_lib.data.records import LabelledImage
from cdfkd_lib.detection.config import Method
from cdfkd_lib.detection.lighting import relit
from cdfkd_lib.detection.model import Batch
from cdfkd_lib.runs import ranks

View = tuple[Tensor, Tensor, Tensor]  # pixels (3, H, W) uint8, boxes (G, 4), labels (G,)

_MAX_ASPECT = 2.5  # a panorama is fitted by its long side, so that memory stays bounded
_MIN_VISIBLE = 0.3  # of a box's area, for it to stay labelled in a crop


def working_scale(width: int, height: int, short_side: int) -> float:
    short, long = sorted((width, height))
    return min(short_side / short, _MAX_ASPECT * short_side / long)


def whole_view(
    image: LabelledImage, short_side: int, alter: Callable[[Tensor], Tensor] | None = None
) -> View:
    """The image at the detector's size, as it is tested. `alter` comes before the resizing."""
    pixels = torch.from_numpy(read_pixels(image.path)).permute(2, 0, 1)
    return fitted((alter(pixels) if alter else pixels, *targets(image)), short_side)


def targets(image: LabelledImage) -> tuple[Tensor, Tensor]:
    counts = ~image.difficult
    return torch.from_numpy(image.boxes[counts]), torch.from_numpy(image.labels[counts])


def fitted(view: View, short_side: int) -> View:
    _, height, width = view[0].shape
    return _rescaled(view, working_scale(width, height, short_side))


def teacher_view(
    view: View, crop: tuple[int, int] | None, class_weights: np.ndarray, rng: np.random.Generator
) -> View:
    """Clean: flipped half of the time, and cut to a window if the schedule has one."""
    pixels, boxes, labels = view if crop is None else _window(view, crop, class_weights, rng)
    if rng.random() < 0.5:
        width = pixels.shape[2]
        pixels = pixels.flip(2)
        boxes = torch.stack(
            [width - boxes[:, 2], boxes[:, 1], width - boxes[:, 0], boxes[:, 3]], dim=1
        )
    return pixels, boxes, labels


def student_views(clean: Batch, method: Method, rng: np.random.Generator) -> Batch:
    """Section III-B: downscale, then one corruption at one severity, each drawn evenly.

    Beyond the paper, a method may also enlarge, spare some images, and relight some.
    A batch shares its scale, so that no image is padded back up to the size of a larger one.
    """
    scale = rng.uniform(method.min_scale, method.max_scale)

    def happens(share: float) -> bool:
        # What is certain draws nothing, so a switch that is off leaves all other draws alone.
        return share == 1 or (share > 0 and rng.random() < share)

    def drawn() -> dict[str, Any]:
        how: dict[str, Any] = {}
        if happens(method.corrupts):
            how["corruption"] = method.corruptions[rng.integers(len(method.corruptions))]
            how["severity"] = int(rng.choice(method.severities))
            how["seed"] = int(rng.integers(2**62))
        if happens(method.relit_share):
            how["light_seed"] = int(rng.integers(2**62))
        return how

    whole = [drawn() for _ in range(len(clean.images) * ranks.count)]
    views = zip(clean.images, clean.boxes, clean.labels, strict=True)
    own = zip(views, whole[ranks.share(len(whole))], strict=True)
    return as_batch([student_view(view, scale, **how) for view, how in own])


def student_view(
    view: View,
    scale: float,
    corruption: str | Corruption | None = None,
    severity: int = 1,
    seed: int = 0,
    light_seed: int | None = None,
) -> View:
    pixels, boxes, labels = _rescaled(view, scale)
    if corruption:
        pixels = corrupt(pixels, corruption, severity, seed)
    return pixels if light_seed is None else relit(pixels, light_seed), boxes, labels


def as_array(pixels: Tensor) -> np.ndarray:
    """(H, W, 3), for drawing."""
    return pixels.permute(1, 2, 0).numpy()


def as_batch(views: list[View]) -> Batch:
    return Batch(*(list(part) for part in zip(*views, strict=True)))


def _rescaled(view: View, scale: float) -> View:
    pixels, boxes, labels = view
    old_height, old_width = pixels.shape[1:]
    height, width = max(round(old_height * scale), 1), max(round(old_width * scale), 1)
    factors = boxes.new_tensor([width / old_width, height / old_height] * 2)
    return resize(pixels, [height, width]), boxes * factors, labels


def _window(
    view: View, crop: tuple[int, int], class_weights: np.ndarray, rng: np.random.Generator
) -> View:
    """A window on one drawn object. Sky and bonnet cost as much as traffic, and teach less."""
    pixels, boxes, labels = view
    image_size = np.array([pixels.shape[2], pixels.shape[1]])
    size = np.minimum(crop[::-1], image_size)
    centre = rng.random(2) * image_size
    if len(boxes):
        weights = class_weights[labels.numpy()]
        centre = boxes[rng.choice(len(boxes), p=weights / weights.sum())].view(2, 2).mean(0).numpy()
    corner = (centre - rng.uniform(0.15, 0.85, 2) * size).clip(0, image_size - size).astype(int)
    (left, top), (width, height) = corner.tolist(), size.tolist()

    moved = boxes - boxes.new_tensor([left, top] * 2)
    cut = moved.clamp(min=0).minimum(boxes.new_tensor([width, height] * 2))
    visible = ((cut[:, 2:] - cut[:, :2]) / (boxes[:, 2:] - boxes[:, :2])).prod(dim=1)
    keep = visible >= _MIN_VISIBLE
    return pixels[:, top : top + height, left : left + width], cut[keep], labels[keep]
