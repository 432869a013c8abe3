"""CPU and CUDA make the same draws, so even the random corruptions are compared by pixels."""

import pytest
import torch

from cdfkd_lib.corruptions import CORRUPTIONS, SEVERITIES, corrupt

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture
def batch(make_picture):
    image = torch.from_numpy(make_picture(150, 211)).permute(2, 0, 1)
    return torch.stack([image, 255 - image])


@pytest.mark.parametrize("severity", SEVERITIES)
@pytest.mark.parametrize("name", CORRUPTIONS)
def test_cuda_matches_the_cpu(batch, name, severity):
    result = corrupt(batch.cuda(), name, severity, seed=0)
    assert result.is_cuda
    error = (result.cpu().int() - corrupt(batch, name, severity, seed=0).int()).abs()
    assert (error > 1).float().mean() < 0.005  # rounding can tip a pixel over a threshold


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_cuda_repeats_itself_even_under_autocast(batch, name):
    with torch.autocast("cuda"):
        inside = corrupt(batch.cuda(), name, 3, seed=0)
    assert torch.equal(inside, corrupt(batch.cuda(), name, 3, seed=0))


def test_a_users_function_can_draw_on_the_images_device(batch):
    def scramble(images, severity, generator):
        return torch.empty_like(images).random_(generator=generator)

    first, again = (corrupt(batch.cuda(), scramble, 1, seed=0) for _ in range(2))
    assert torch.equal(first, again)
