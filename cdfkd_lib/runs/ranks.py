"""The processes of one torchrun job. Outside `joined` there is only one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import Tensor, nn

_PATIENCE = timedelta(hours=24)  # the others wait while the first checks data or waits for a lock
rank, count = 0, 1


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Yields this process's own device."""
    global rank, count
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group(
        "gloo" if device.type == "cpu" else "cpu:gloo,cuda:nccl", timeout=_PATIENCE
    )
    rank, count = dist.get_rank(), dist.get_world_size()
    try:
        yield device
    finally:
        rank, count = 0, 1
        dist.destroy_process_group()


def share(total: int) -> slice:
    """This process's run of `total` things."""
    return slice(rank * total // count, (rank + 1) * total // count)


def gathered(own: Tensor) -> Tensor:
    """Every process's rows, in order, on the CPU."""
    parts = [own.cpu().contiguous()] * count
    if count > 1:
        parts = [torch.empty_like(part) for part in parts]
        dist.all_gather(parts, own.cpu().contiguous())
    return torch.cat(parts)


def first_says(answer: bool) -> bool:
    """The first process's answer, once all have come here."""
    return bool(gathered(torch.tensor([int(answer)]))[0])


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
