"""`corrupt` as users call it: seeds, batches, kinds of image, and bad input."""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cdfkd_lib.corruptions import CORRUPTIONS, SEVERITIES, corrupt, draws, pixels, weather
from cdfkd_lib.errors import InputError

DETERMINISTIC = [
    *("defocus_blur", "zoom_blur", "gaussian_blur", "pixelate", "jpeg_compression"),
    *("brightness", "contrast", "saturate"),
]
RANDOM = [name for name in CORRUPTIONS if name not in DETERMINISTIC]
ONLY_MIX_PIXELS = [
    *("glass_blur", "motion_blur", "zoom_blur", "gaussian_blur"),
    *("contrast", "elastic_transform", "pixelate"),
]
every_corruption = pytest.mark.parametrize("name", CORRUPTIONS)
quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def as_tensor(picture):
    return torch.from_numpy(picture).permute(2, 0, 1)


@pytest.mark.parametrize("name", RANDOM)
def test_the_seed_decides_the_image(picture, name):
    seeds = [0, 1, -1, 2**32, 2**32 + 1, 2**63 - 1]
    first, again = ([corrupt(picture, name, 5, seed).tobytes() for seed in seeds] for _ in range(2))
    assert first == again
    assert len(set(first)) == len(seeds)


def test_without_a_seed_torchs_global_generator_decides(picture):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        first, second = corrupt(picture, "fog", 3), corrupt(picture, "fog", 3)
        torch.manual_seed(0)
        assert np.array_equal(corrupt(picture, "fog", 3), first)
    assert not np.array_equal(first, second)


@every_corruption
def test_a_seeded_call_leaves_global_generators_alone(picture, name):
    def states():
        _, words, position, *_ = np.random.get_state()
        return torch.get_rng_state().tolist(), words.tolist(), position, random.getstate()

    before = states()
    corrupt(picture, name, 3, seed=0)
    assert states() == before


@every_corruption
def test_thread_count_changes_nothing(make_picture, name):
    image = as_tensor(make_picture(263, 389))  # large enough for torch to split the work
    threads = torch.get_num_threads()
    results = []
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            results.append(corrupt(image, name, 3, seed=0))
    finally:
        torch.set_num_threads(threads)
    assert torch.equal(*results)


@every_corruption
def test_working_in_cache_sized_pieces_changes_nothing(picture, name, monkeypatch):
    at_once = corrupt(picture, name, 3, seed=0)
    monkeypatch.setattr(draws, "_DRAWS_IN_CPU_CACHE", 1024)
    monkeypatch.setattr(pixels, "_VALUES_AT_ONCE", 1024)
    assert np.array_equal(corrupt(picture, name, 3, seed=0), at_once)


@every_corruption
@pytest.mark.parametrize("severity", [1, 5])
def test_autocast_changes_nothing(picture, name, severity):
    with torch.autocast("cpu", torch.bfloat16):
        inside = corrupt(picture, name, severity, seed=0)
    assert np.array_equal(inside, corrupt(picture, name, severity, seed=0))


@pytest.mark.parametrize("name", RANDOM)
def test_images_of_a_batch_get_different_draws(picture, name):
    batch = corrupt(as_tensor(picture).expand(4, -1, -1, -1), name, 5, seed=0)
    assert len({image.numpy().tobytes() for image in batch}) == 4


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_a_batch_equals_its_images_one_by_one(picture, name):
    image = as_tensor(picture)
    batch = torch.stack([image, image.flip(2) // 3, 255 - image])
    one_by_one = torch.stack([corrupt(image, name, 4) for image in batch])
    assert torch.equal(corrupt(batch, name, 4), one_by_one)


@pytest.mark.parametrize("name", RANDOM)
def test_an_image_does_not_depend_on_its_batch_mates(picture, name):
    image = as_tensor(picture) // 2
    among_black, among_white = (
        corrupt(torch.stack([mate, image, mate]), name, 3, seed=0)[1]
        for mate in (torch.zeros_like(image), torch.full_like(image, 255))
    )
    assert torch.equal(among_black, among_white)


@every_corruption
def test_every_kind_and_layout_gives_the_same_pixels(picture, name):
    expected = corrupt(picture, name, 3, seed=5)
    assert (expected.dtype, expected.shape) == (np.uint8, picture.shape)
    assert np.array_equal(corrupt(Image.fromarray(picture), name, 3, seed=5), expected)

    read_only = np.broadcast_to(picture, picture.shape)
    backwards = picture[::-1, :, ::-1].copy()[::-1, :, ::-1]
    for array in (read_only, backwards, np.asfortranarray(picture)):
        assert np.array_equal(corrupt(array, name, 3, seed=5), expected)

    view = as_tensor(picture)
    with_gaps = view.repeat_interleave(2, dim=2)[..., ::2]
    on_side = view.mT.contiguous().mT
    for tensor in (view, view.contiguous(), with_gaps, on_side):
        assert torch.equal(corrupt(tensor, name, 3, seed=5), as_tensor(expected))
    assert torch.equal(corrupt(view[None], name, 3, seed=5), as_tensor(expected)[None])


@pytest.mark.parametrize(
    "mode", ["1", "L", "LA", "La", "P", "RGBA", "CMYK", "HSV", "LAB", "I", "F"]
)
def test_a_pil_image_of_any_mode_comes_back_as_rgb(mode):
    result = corrupt(Image.new(mode, (9, 5)), "brightness", 1)
    assert (result.mode, result.size) == ("RGB", (9, 5))


def test_sixteen_bit_grey_is_scaled_and_not_clipped():
    image = Image.fromarray(np.full((4, 4), 100 * 257, np.uint16))
    assert corrupt(image, "brightness", 2).getpixel((0, 0)) == (151, 151, 151)


def test_grey_stays_grey(picture):
    grey = picture[..., 0]
    expected = corrupt(np.dstack([grey] * 3), "gaussian_blur", 2)[..., 0]
    assert np.array_equal(corrupt(grey, "gaussian_blur", 2), expected)
    assert np.array_equal(corrupt(grey[..., None], "gaussian_blur", 2), expected[..., None])
    assert np.array_equal(corrupt(torch.from_numpy(grey)[None], "gaussian_blur", 2), expected[None])


@every_corruption
def test_tiny_and_empty_inputs_keep_their_shape(name):
    for shape in [(3, 1, 1), (3, 7, 3), (2, 3, 1, 9), (2, 1, 9, 1), (0, 3, 8, 8)]:
        for severity in SEVERITIES:
            result = corrupt(torch.full(shape, 99, dtype=torch.uint8), name, severity, seed=0)
            assert (result.shape, result.dtype) == (shape, torch.uint8)


@quick
@given(
    name=st.sampled_from(list(CORRUPTIONS)),
    severity=st.sampled_from(SEVERITIES),
    shape=st.tuples(st.integers(1, 3), st.just(3), st.integers(1, 50), st.integers(1, 50)),
    layout=st.sampled_from([torch.contiguous_format, torch.channels_last]),
    seed=st.integers(0, 2**63 - 1),
)
def test_the_input_is_neither_changed_nor_shared(name, severity, shape, layout, seed):
    original = torch.from_numpy(np.random.default_rng(seed).integers(0, 256, shape, np.uint8))
    images = original.clone(memory_format=layout)
    result = corrupt(images, name, severity, seed)
    assert (result.shape, result.dtype) == (shape, torch.uint8)
    result.add_(1)
    assert torch.equal(images, original)


@quick
@given(
    name=st.sampled_from(ONLY_MIX_PIXELS),
    severity=st.sampled_from(SEVERITIES),
    size=st.tuples(st.integers(1, 50), st.integers(1, 50)),
    colour=st.tuples(*[st.integers(0, 255)] * 3),
)
def test_averaging_and_moving_pixels_leave_a_flat_image_flat(name, severity, size, colour):
    flat = np.full((*size, 3), colour, np.uint8)
    assert np.array_equal(corrupt(flat, name, severity, seed=0), flat)


def test_a_users_function_gets_a_copy_a_severity_and_a_seeded_generator(picture):
    def flip_bits(images, severity, generator):
        assert images.shape == (1, 3, 67, 101)
        assert not torch.is_autocast_enabled("cpu")
        return images.bitwise_xor_(torch.randint(2**severity, images.shape, generator=generator))

    original = picture.copy()
    with torch.autocast("cpu"):
        result = corrupt(picture, flip_bits, 3, seed=1)
    assert np.array_equal(picture, original)
    assert (result ^ picture).max() == 7
    assert np.array_equal(corrupt(picture, flip_bits, 3, seed=1), result)
    assert not np.array_equal(corrupt(picture, flip_bits, 3, seed=2), result)


@pytest.mark.parametrize("spoil", [torch.Tensor.float, torch.Tensor.numpy, torch.Tensor.squeeze])
def test_a_users_function_must_return_what_it_got(picture, spoil):
    with pytest.raises(InputError, match=r"must return a torch.uint8 tensor shaped \(1, 3, 67"):
        corrupt(picture, lambda images, severity, generator: spoil(images), 1)


def test_numpy_integers_are_accepted(picture):
    result = corrupt(picture, "snow", np.int64(2), np.uint32(9))
    assert np.array_equal(result, corrupt(picture, "snow", 2, 9))


def test_a_bad_name_gets_a_hint_and_the_choices(picture):
    with pytest.raises(InputError, match=r"Did you mean 'fog'.*gaussian_noise.*saturate"):
        corrupt(picture, "fogg", 1)


@pytest.mark.parametrize("severity", [0, 6, -1, 2.5, 3.0, "3", True, None, np.array([1, 2])])
def test_a_bad_severity_is_refused(picture, severity):
    with pytest.raises(InputError, match=r"severity.*1, 2, 3, 4, 5"):
        corrupt(picture, "fog", severity)


@pytest.mark.parametrize("seed", [2**63, 1.5, "1", True])
def test_a_bad_seed_is_refused(picture, seed):
    with pytest.raises(InputError, match=r"seed.*an integer below 2\*\*63"):
        corrupt(picture, "fog", 1, seed)


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((8, 8, 3), np.float32),
        np.zeros((8, 8, 4), np.uint8),
        np.zeros((3, 8, 8), np.uint8),
        np.zeros((2, 8, 8, 3), np.uint8),
        np.zeros((0, 8, 3), np.uint8),
        torch.zeros(3, 8, 8),
        torch.zeros(8, 8, 3, dtype=torch.uint8),
        torch.zeros(8, 8, dtype=torch.uint8),
        torch.zeros(3, 8, 0, dtype=torch.uint8),
        Image.new("RGB", (0, 0)),
        "photo.jpg",
    ],
)
def test_a_bad_image_is_refused(image):
    with pytest.raises(InputError, match="Valid choices: a PIL image"):
        corrupt(image, "fog", 1)


def test_missing_frost_textures_name_the_package(picture, monkeypatch):
    weather._frost_texture.cache_clear()
    monkeypatch.setattr(weather, "find_spec", lambda name: None)
    with pytest.raises(ModuleNotFoundError, match="imagecorruptions-imaug"):
        corrupt(picture, "frost", 1)


def test_the_reference_and_its_dependencies_are_never_imported():
    script = """
import sys
import numpy as np
from cdfkd_lib.corruptions import CORRUPTIONS, corrupt
for name in CORRUPTIONS:
    corrupt(np.zeros((16, 16, 3), np.uint8), name, 3)
print(sorted({"imagecorruptions", "cv2", "scipy", "skimage", "numba"} & set(sys.modules)))
"""
    checkout = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=checkout).strip() == b"[]"
