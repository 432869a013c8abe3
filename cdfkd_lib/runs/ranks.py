"""The processes of one torchrun job. Outside `joined` there is only one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

from cdfkd_lib.errors import InputError

_PATIENCE = timedelta(hours=24)  # the others wait while the first checks data or waits for a lock
rank, count = 0, 1
_patient: Any = None  # the group that waits so long. In a step, a lost node must show sooner.


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Yields this process's own device."""
    global rank, count, _patient
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield device
        return
    if device.type == "cuda":
        needed, gpus = int(os.environ["LOCAL_WORLD_SIZE"]), torch.cuda.device_count()
        if device.index is not None or needed > gpus:
            raise InputError(
                f"Each of this node's {needed} processes takes a GPU of its own, and it has "
                f"{gpus}. Choose GPUs with CUDA_VISIBLE_DEVICES, and not with `device`."
            )
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("gloo" if device.type == "cpu" else "cpu:gloo,cuda:nccl")
    _patient = dist.new_group(backend="gloo", timeout=_PATIENCE)
    rank, count = dist.get_rank(), dist.get_world_size()
    try:
        yield device
    finally:
        rank, count = 0, 1
        dist.destroy_process_group()


def share(total: int) -> slice:
    """This process's run of `total` things."""
    return slice(rank * total // count, (rank + 1) * total // count)


def gathered(own: Tensor, is_patient: bool = False) -> Tensor:
    """Every process's rows, in order, on the CPU."""
    parts = [own.cpu().contiguous()] * count
    if count > 1:
        parts = [torch.empty_like(part) for part in parts]
        dist.all_gather(parts, own.cpu().contiguous(), _patient if is_patient else None)
    return torch.cat(parts)


def first_says(answer: bool) -> bool:
    """The first process's answer, once all have come here."""
    return bool(gathered(torch.tensor([int(answer)]), is_patient=True)[0])


def wait() -> None:
    first_says(True)


@contextmanager
def first_goes_first() -> Iterator[None]:
    """For work that fills a cache."""
    if rank:
        wait()
    yield
    if not rank:
        wait()


def mean_count(own: int) -> float:
    """What a sum of losses is divided by, so that the processes' mean is the whole batch's mean."""
    return max(int(gathered(torch.tensor([own])).sum()), 1) / count


def averaging_gradients(model: nn.Module) -> nn.Module:
    return model if count == 1 else nn.parallel.DistributedDataParallel(model)
