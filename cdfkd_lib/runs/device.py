"""Where a run computes, and in which precision."""

from functools import lru_cache

import torch
from torch import Tensor

from cdfkd_lib.errors import require_choice


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is the GPU where there is one. A named device that is absent is an error."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    require_choice("device", name, ["auto", "cpu", *(["cuda", *gpus] if gpus else [])])
    if name == "auto":
        name = "cuda" if gpus else "cpu"
    return torch.device(name)


def compute_dtype(device: torch.device) -> torch.dtype:
    """The fastest type that the hardware has natively. Emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    dtype = compute_dtype(device)
    if dtype == torch.float32:
        return torch.autocast(device.type, enabled=False)
    return torch.autocast(device.type, dtype)


@lru_cache(maxsize=1024)
@torch.inference_mode(False)  # or training could not use what testing had cached
def constant(values: tuple, device: torch.device, dtype: torch.dtype = torch.int64) -> Tensor:
    """A shared tensor, never to be changed. A fresh copy would wait for the GPU's queue."""
    return torch.tensor(values, dtype=dtype, device=device)
