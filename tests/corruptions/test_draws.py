import numpy as np
import torch

from cdfkd_lib.corruptions import draws

CPU = torch.device("cpu")


def test_blocks_are_one_splitmix64_stream(monkeypatch):
    monkeypatch.setattr(draws, "_DRAWS_IN_CPU_CACHE", 64)
    key = int(torch.randint(2**62, (), generator=draws.seeded_generator(7, CPU)))
    words = []
    for position in range(100):
        state = (key + position * 0x9E3779B97F4A7C15) % 2**64
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
        words.append(state ^ state >> 31)
    field = draws.sample(torch.arange(draws.OUTCOMES), (399,), draws.seeded_generator(7, CPU))
    assert field.tolist() == np.array(words, np.uint64).view(np.uint16)[:399].tolist()


def test_normal_field_is_normal_and_uncorrelated():
    field = draws.normal_field((1000, 1000), 0, 1, draws.seeded_generator(0, CPU), CPU).double()
    assert abs(field.mean()) < 0.004
    assert abs(field.std() - 1) < 0.003
    assert abs((field**4).mean() - 3) < 0.04
    for lag in (1, 2, 3, 4, 1000):
        assert abs((field * field.roll(lag)).mean()) < 0.004
