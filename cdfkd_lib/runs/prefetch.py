"""Prepare batches ahead of a GPU."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import torch

_AHEAD = 8


def prefetched[Key, Item](
    load: Callable[[Key], Item], keys: Iterable[Key], device: torch.device
) -> Iterator[Item]:
    """`map(load, keys)`, in order. Threads suffice, as decoding and resizing release the GIL."""
    if device.type == "cpu":  # the network already uses every core
        yield from map(load, keys)
        return
    with ThreadPoolExecutor(_AHEAD) as pool:
        pending: deque[Future[Item]] = deque()
        for key in keys:
            pending.append(pool.submit(load, key))
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
