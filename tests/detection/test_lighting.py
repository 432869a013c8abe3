import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cdfkd_lib.detection.lighting import relit


def noise(height, width):
    generator = torch.Generator().manual_seed(0)
    return torch.randint(256, (3, height, width), dtype=torch.uint8, generator=generator)


@given(height=st.integers(1, 130), width=st.integers(1, 130), seed=st.integers(0, 2**62))
def test_a_seed_gives_one_image_of_the_same_kind_in_any_memory_layout(height, width, seed):
    pixels = noise(height, width)
    lit = relit(pixels, seed)
    assert (lit.shape, lit.dtype) == (pixels.shape, torch.uint8)
    assert torch.equal(pixels, noise(height, width))
    assert torch.equal(relit(pixels.permute(1, 2, 0).contiguous().permute(2, 0, 1), seed), lit)


def test_the_light_ranges_from_day_to_night():
    grey = torch.full((3, 64, 96), 128, dtype=torch.uint8)
    levels = [relit(grey, seed).float().median().item() for seed in range(100)]
    assert min(levels) < 25 and max(levels) > 100


def test_an_edge_stays_where_it_was():
    pixels = torch.full((3, 64, 96), 40, dtype=torch.uint8)
    pixels[:, :, 50:] = 160
    columns = np.mean([relit(pixels, seed).float().mean((0, 1)) for seed in range(10)], axis=0)
    assert np.diff(columns).argmax() == 49


def test_a_small_red_spot_outshines_a_green_one():
    pixels = torch.full((3, 64, 96), 30, dtype=torch.uint8)
    pixels[0, 30:34, 20:24] = pixels[1, 30:34, 70:74] = 150
    lit = torch.stack([relit(pixels, seed) for seed in range(20)]).float().mean(0)
    assert lit[0, 32, 22] > 2 * lit[1, 32, 72]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_gives_the_cpus_image():
    pixels = noise(64, 96)
    assert (relit(pixels.cuda(), 0).cpu().int() - relit(pixels, 0)).abs().max() <= 2
