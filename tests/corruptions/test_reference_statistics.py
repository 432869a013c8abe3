"""The random corruptions against `imagecorruptions`, each side making its own draws."""

from functools import cache

import imagecorruptions
import numpy as np
import pytest
import torch

from cdfkd_lib.corruptions import SEVERITIES, corrupt

# Images a side. More where one draw, such as an angle or a texture, sways the whole image.
SAMPLES = {
    "gaussian_noise": 24,
    "shot_noise": 24,
    "impulse_noise": 24,
    "glass_blur": 24,
    "motion_blur": 96,
    "snow": 48,
    "frost": 64,
    "fog": 48,
    "elastic_transform": 24,
    "speckle_noise": 24,
    "spatter": 48,
}
MAX_STANDARD_ERRORS = 4


def summarise(images, clean):
    """Statistics of each of (N, H, W, 3) images: (N, statistics)."""
    images, clean = images.astype(float), clean.astype(float)[None]
    each = (1, 2, 3)
    change = images - clean
    statistics = [
        *change.mean(axis=(1, 2)).T,  # tint
        np.abs(change).mean(each),
        change.std(each),
        (np.abs(change) > 1).mean(each),
    ]
    for axis in (1, 2):
        detail, clean_detail = np.diff(images, axis=axis), np.diff(clean, axis=axis)
        kept = (detail * clean_detail).mean(each, keepdims=True) / (clean_detail**2).mean()
        added = np.abs(detail - kept * clean_detail).mean(each)
        statistics += [kept.ravel(), added]
    # The finest grain, in the clean image's shadows: overlays neither clip nor mimic it there.
    grain, clean_grain = (np.diff(np.diff(x, 2, axis=1), 2, axis=2) for x in (images, clean))
    clean_grain *= clean[:, 1:-1, 1:-1] < 100
    statistics.append((grain * clean_grain).mean(each) / (clean_grain**2).mean())
    return np.stack(statistics, axis=1)


def standard_errors_apart(ours, theirs):
    error = np.sqrt((ours.var(axis=0, ddof=1) + theirs.var(axis=0, ddof=1)) / len(ours))
    return (np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) / error).max()


@pytest.fixture(scope="module")
def clean(make_picture):
    return make_picture(64, 80)


@pytest.fixture(scope="module")
def reference_statistics(clean):
    @cache
    def statistics(name, severity):
        np.random.seed(severity)
        has_own_seed = name in ("impulse_noise", "glass_blur")
        options = [{"seed": seed} if has_own_seed else {} for seed in range(SAMPLES[name])]
        images = [imagecorruptions.corrupt(clean, severity, name, **each) for each in options]
        return summarise(np.stack(images), clean)

    return statistics


@pytest.mark.parametrize("severity", SEVERITIES)
@pytest.mark.parametrize("name", SAMPLES)
def test_statistics_match_this_severity_and_no_other(clean, reference_statistics, name, severity):
    batch = torch.from_numpy(clean).permute(2, 0, 1).expand(SAMPLES[name], -1, -1, -1)
    ours = summarise(
        corrupt(batch, name, severity, seed=severity).permute(0, 2, 3, 1).numpy(), clean
    )
    apart = {
        other: standard_errors_apart(ours, reference_statistics(name, other))
        for other in SEVERITIES
    }
    matches = [other for other in SEVERITIES if apart[other] < MAX_STANDARD_ERRORS]
    assert matches == [severity], apart
