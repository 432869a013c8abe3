"""`cdfkd_lib.corrupt` against `imagecorruptions`: arrays in and out, on one thread."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import cv2
import imagecorruptions
import numba
import numpy as np
import torch

from benchmarks import inputs
from benchmarks.timing import Line, line, medians
from cdfkd_lib import corrupt
from cdfkd_lib.corruptions import SEVERITIES, TRAINING_CORRUPTIONS

# name -> width, height, severities, repeats
SIZES = {
    "720p": (1280, 720, SEVERITIES, 1),
    "224": (224, 224, SEVERITIES, 3),
    "64_px": (64, 64, SEVERITIES, 5),
    "odd_size": (371, 247, SEVERITIES, 1),
    "4k": (3840, 2160, (3,), 1),
}


def measure() -> Iterator[Line]:
    threads = torch.get_num_threads()
    # torch last: as numba starts, it resets the OpenMP pool that they share.
    for limit in (numba.set_num_threads, cv2.setNumThreads, torch.set_num_threads):
        limit(1)
    _times(48, 48, SEVERITIES, 1)  # imports, tables and the reference's compiler
    for name, size in SIZES.items():
        times = _times(*size)
        ours, theirs = np.mean(list(times.values()), axis=0)
        least = min(times, key=lambda each: times[each][1] / times[each][0])
        note = f"least: {least} {times[least][1] / times[least][0]:.1f}x"
        yield line(f"corruptions_{name}", ours, "imagecorruptions", theirs, note)
        if name == "720p" and torch.cuda.is_available():
            yield line("corruptions_720p_gpu", _on_gpu(), "imagecorruptions", theirs)
    torch.set_num_threads(threads)


def _times(width: int, height: int, severities: Sequence[int], repeats: int) -> dict:
    """Each corruption's seconds, ours and the reference's, as means over the severities."""
    image = np.array(inputs.picture(width, height))
    times = {name: [] for name in TRAINING_CORRUPTIONS}
    with warnings.catch_warnings(action="ignore"):  # the reference's deprecations
        for name, severity in product(times, severities):
            ours = partial(corrupt, image, name, severity, seed=0)
            theirs = partial(imagecorruptions.corrupt, image, severity, name)
            # With one repeat, the first severity meets this size cold, as a training step does.
            times[name].append(medians(ours, theirs, repeats=repeats, warm_ups=int(repeats > 1)))
    return {name: np.mean(pairs, axis=0) for name, pairs in times.items()}


def _on_gpu() -> float:
    """Seconds an image, in batches of 16 that are already there."""
    batch = torch.stack(inputs.batch(16, 1280, 720).images).cuda()
    cases = product(TRAINING_CORRUPTIONS, SEVERITIES)
    return np.mean([medians(partial(corrupt, batch, *case, seed=0)) for case in cases]) / len(batch)
