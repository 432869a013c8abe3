"""`corrupt`: checks what the user gave, and converts it to and from a batch of tensors."""

from collections.abc import Callable
from functools import partial
from typing import Any, overload

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from cdfkd_lib.corruptions.catalogue import CORRUPTIONS, SEVERITIES, Corruption
from cdfkd_lib.corruptions.draws import seeded_generator
from cdfkd_lib.corruptions.pixels import interleaved, luma, planar, to_uint8
from cdfkd_lib.data.images import rgb_pixels
from cdfkd_lib.errors import InputError, require_choice

_VALID_IMAGES = (
    "Valid choices: a PIL image, a uint8 array shaped (H, W, C) or (H, W), or a uint8 tensor "
    "shaped (C, H, W) or (N, C, H, W), with C = 3 or 1 and at least one pixel."
)


@overload
def corrupt(
    image: Tensor, name: str | Corruption, severity: int, seed: int | None = None
) -> Tensor: ...
@overload
def corrupt(
    image: np.ndarray, name: str | Corruption, severity: int, seed: int | None = None
) -> np.ndarray: ...
@overload
def corrupt(
    image: Image.Image, name: str | Corruption, severity: int, seed: int | None = None
) -> Image.Image: ...
def corrupt(
    image: Tensor | np.ndarray | Image.Image,
    name: str | Corruption,
    severity: int,
    seed: int | None = None,
) -> Tensor | np.ndarray | Image.Image:
    """Return a corrupted copy of `image`, of the same kind and shape.

    Args:
        image: a PIL image (returned as RGB), an (H, W, C) or (H, W) uint8 array, or a (C, H, W)
            or (N, C, H, W) uint8 tensor on any device. Each image of a batch gets its own draws.
        name: a key of `CORRUPTIONS`, or your own `Corruption`.
        severity: 1 (mild) to 5.
        seed: the same seed gives the same image. Without one, torch's global generator picks it.
    """
    if not callable(name):
        require_choice("corruption", name, CORRUPTIONS)
    # True and 3.0 equal valid severities, so anything but an integer is compared as text.
    require_choice("severity", severity if _is_integer(severity) else repr(severity), SEVERITIES)
    if seed is None:
        seed = int(torch.randint(2**32, (), device="cpu"))
    elif not _is_integer(seed) or seed >= 2**63:
        raise InputError(f"Bad seed {seed!r}. Valid choices: an integer below 2**63, or None.")

    function = name if callable(name) else CORRUPTIONS[name]
    corrupt_batch = partial(_corrupt_batch, function, int(severity), int(seed))
    if isinstance(image, Tensor):
        return _corrupt_tensor(image, corrupt_batch)
    if isinstance(image, np.ndarray):
        return _corrupt_array(image, corrupt_batch)
    if isinstance(image, Image.Image):
        return Image.fromarray(_corrupt_array(rgb_pixels(image), corrupt_batch))
    raise InputError(f"Cannot corrupt a {type(image).__name__}. {_VALID_IMAGES}")


def _is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def _describe(value: Any) -> str:
    if isinstance(value, Tensor | np.ndarray):
        kind = "tensor" if isinstance(value, Tensor) else "array"
        return f"a {value.dtype} {kind} shaped {tuple(value.shape)}"
    return f"a {type(value).__name__}"


def _corrupt_array(image: np.ndarray, corrupt_batch: Callable[[Tensor], Tensor]) -> np.ndarray:
    has_valid_shape = image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (1, 3))
    if image.dtype != np.uint8 or not has_valid_shape or image.size == 0:
        raise InputError(f"Cannot corrupt {_describe(image)}. {_VALID_IMAGES}")
    if not image.flags.writeable or min(image.strides) < 0:  # torch cannot share such memory
        image = image.copy()
    batch = torch.from_numpy(np.atleast_3d(image)[None]).permute(0, 3, 1, 2)
    return interleaved(corrupt_batch(batch)).numpy().reshape(image.shape)


def _corrupt_tensor(image: Tensor, corrupt_batch: Callable[[Tensor], Tensor]) -> Tensor:
    has_valid_shape = image.ndim in (3, 4) and image.shape[-3] in (1, 3)
    if image.dtype != torch.uint8 or not has_valid_shape or 0 in image.shape[-2:]:
        raise InputError(f"Cannot corrupt {_describe(image)}. {_VALID_IMAGES}")
    if image.ndim == 3:
        return corrupt_batch(image[None])[0]
    return corrupt_batch(image) if len(image) else image.clone()


def _corrupt_batch(function: Corruption, severity: int, seed: int, images: Tensor) -> Tensor:
    if images.shape[1] == 1:
        coloured = _corrupt_batch(function, severity, seed, images.expand(-1, 3, -1, -1))
        return to_uint8(luma(planar(coloured).float()).round_())
    if function in CORRUPTIONS.values():
        # These take only keys from the generator, so one on the CPU makes all devices draw alike.
        return function(images, severity, seeded_generator(seed, torch.device("cpu")))

    # A user's function may work in place, or use operations that autocast would change.
    with torch.autocast(images.device.type, enabled=False):
        result = function(images.clone(), severity, seeded_generator(seed, images.device))
    if not (
        isinstance(result, Tensor) and result.dtype == torch.uint8 and result.shape == images.shape
    ):
        raise InputError(
            f"The corruption {getattr(function, '__name__', function)} returned "
            f"{_describe(result)}. It must return {_describe(images)}, like its input."
        )
    return result
