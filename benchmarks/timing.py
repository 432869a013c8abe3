"""Medians after a warm-up, with the sides taking turns so that drift hits them alike."""

import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

Line = dict[str, Any]


def line(
    name: str, ours_s: float, peer: str | None = None, peer_s: float | None = None, note: str = ""
) -> Line:
    return {"name": name, "ours_s": ours_s, "peer": peer, "peer_s": peer_s} | (
        {"note": note} if note else {}
    )


def medians(*sides: Callable[[], object], repeats: int = 5, warm_ups: int = 1) -> list[float]:
    rounds = [[seconds(side) for side in sides] for _ in range(warm_ups + repeats)]
    return [median(times) for times in zip(*rounds[warm_ups:], strict=True)]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start
