"""Random numbers that are cheap, and the same on every device and at every thread count.

The generator supplies only a key. A field of noise is that key hashed with each position
(SplitMix64), cut into 16-bit draws; a table of quantiles turns those into any distribution.
"""

import math
from collections.abc import Iterator
from functools import cache

import torch
from torch import Tensor

OUTCOMES = 2**16  # equally likely values of one draw
_DRAWS_IN_CPU_CACHE = 2**18


def seeded_generator(seed: int, device: torch.device) -> torch.Generator:
    # torch's CPU generator ignores all but a seed's low 32 bits, so fold the high ones into them.
    folded = (seed + (seed >> 32) * 0x9E3779B9) % 2**32
    return torch.Generator(device).manual_seed(folded)


def uniform_numbers(count: int, low: float, high: float, generator: torch.Generator) -> list[float]:
    """A few Python numbers in [low, high), such as one angle for each image."""
    shares = torch.rand(count, generator=generator, device=generator.device, dtype=torch.float64)
    return [low + (high - low) * share for share in shares.tolist()]


def _splitmix64(key: int, start: int, stop: int, device: torch.device) -> Tensor:
    # The constants are written as signed numbers. Products wrap around.
    state = torch.arange(start, stop, device=device).mul_(-0x61C8864680B583EB).add_(key)
    shifted = torch.empty_like(state)
    for shift, multiplier in ((30, -0x40A7B892E31B1A47), (27, -0x6B2FB644ECCEEE15), (31, None)):
        torch.bitwise_right_shift(state, shift, out=shifted)
        state ^= shifted.bitwise_and_(2 ** (64 - shift) - 1)  # the mask undoes sign extension
        if multiplier is not None:
            state *= multiplier
    return state


def blocks(
    count: int, generator: torch.Generator, device: torch.device
) -> Iterator[tuple[slice, Tensor]]:
    """`count` uniform int16 draws in blocks, each with its place in the whole."""
    key = int(torch.randint(2**62, (), generator=generator, device=generator.device))
    at_once = _DRAWS_IN_CPU_CACHE if device.type == "cpu" else count
    for start in range(0, count, at_once):
        stop = min(start + at_once, count)
        words = _splitmix64(key, start // 4, math.ceil(stop / 4), device)
        yield slice(start, stop), words.view(torch.int16)[: stop - start]


def uniform_field(
    shape: tuple[int, ...], limit: float, generator: torch.Generator, device: torch.device
) -> Tensor:
    """Uniform float32 values in (-limit, limit)."""
    field = torch.empty(math.prod(shape), dtype=torch.float32, device=device)
    for place, block in blocks(len(field), generator, device):
        field[place].copy_(block).add_(0.5).mul_(2 * limit / OUTCOMES)
    return field.view(shape)


def look_up(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]` for a flat table. `index_select` is faster, and takes int32."""
    return table.index_select(0, index.reshape(-1)).view(index.shape)


def sample(table: Tensor, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
    """Pick from a table of `OUTCOMES` equally likely values."""
    picked = table.new_empty(math.prod(shape))
    for place, block in blocks(len(picked), generator, table.device):
        torch.index_select(table, 0, block.int().bitwise_and_(OUTCOMES - 1), out=picked[place])
    return picked.view(shape)


@cache
def normal_quantiles(device: torch.device) -> Tensor:
    """`OUTCOMES` equally likely values of a standard normal, from -4.3 to 4.3."""
    probabilities = (torch.arange(OUTCOMES, dtype=torch.float64, device="cpu") + 0.5) / OUTCOMES
    return torch.special.ndtri(probabilities).to(device, torch.float32)


def normal_field(
    shape: tuple[int, ...],
    mean: float,
    std: float,
    generator: torch.Generator,
    device: torch.device,
) -> Tensor:
    return sample(normal_quantiles(device) * std + mean, shape, generator)
