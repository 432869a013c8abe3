"""Objects that both sensors saw: the points in a box, and the camera's crop of it."""

import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image

from cdfkd_lib.data.file_cache import Arrays, cached_arrays
from cdfkd_lib.data.images import read_pixels
from cdfkd_lib.data.scans.records import Camera, Frame, Recording
from cdfkd_lib.errors import InputError
from cdfkd_lib.fingerprint import code_fingerprint, digest
from cdfkd_lib.runs.progress import progress_bar

FATES = ("kept", "too few points", "no camera")
CROP_SIDE = 112
_CONTEXT = 1.25  # a crop's side over the longer side of its box in the image
_MIN_SEEN = 0.25  # of an object's points, in one image
_CODE = code_fingerprint(["data/scans", "data/street", "data"])


@dataclass(frozen=True, eq=False)
class Objects:
    """Columns, so that a large data set is a few arrays. Crops are JPEG, to save memory."""

    classes: tuple[str, ...]
    labels: np.ndarray  # (N,) positions in `classes`
    frames: np.ndarray  # (N,) frame numbers
    boxes: np.ndarray  # (N,) positions among their frame's boxes
    fates: np.ndarray  # (classes, FATES) counts
    all_points: np.ndarray
    point_bounds: np.ndarray  # (N + 1,)
    all_crops: np.ndarray
    crop_bounds: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def points(self, position: int) -> np.ndarray:
        """(P, 4), as in the scan: moving them into the box's frame would give its heading away."""
        return self.all_points[slice(*self.point_bounds[position : position + 2])]

    def crop(self, position: int) -> np.ndarray:
        content = self.all_crops[slice(*self.crop_bounds[position : position + 2])]
        return read_pixels(Path(f"crop {position}"), content.tobytes())


class _Cut(NamedTuple):
    box: int
    label: int
    fate: int
    points: np.ndarray
    crop: bytes = b""


def load_objects(
    recording: Recording, numbers: Sequence[int], classes: Sequence[str], min_points: int
) -> Objects:
    """The objects of these frames. They are extracted once, and again when a file changes."""
    files = sorted({str(path) for number in numbers for path in recording.files(number)})
    key = digest([recording.name, files, list(numbers), classes, min_points], 16)
    extract = partial(_extract, recording, numbers, tuple(classes), min_points)
    try:
        columns = cached_arrays(f"objects/{key}.objects", _CODE, files, extract)
    except FileNotFoundError as error:
        missing = sum(not Path(file).is_file() for file in files)
        raise InputError(
            f"{recording.name} lacks {missing:,} of the {len(files):,} files that these frames "
            f"need, such as {error.filename}. Unpack all of its archives into one folder."
        ) from error
    return Objects(tuple(classes), **columns)


def _extract(
    recording: Recording, numbers: Sequence[int], classes: tuple[str, ...], min_points: int
) -> Arrays:
    kept: list[tuple[int, _Cut]] = []
    fates = np.zeros((len(classes), len(FATES)), np.int64)
    pool = ThreadPoolExecutor(torch.get_num_threads())  # decoding and resizing release the GIL
    try:
        with progress_bar("Extracting objects", len(numbers), "frames") as bar:
            by_frame = pool.map(lambda n: _cuts(recording.read(n), classes, min_points), numbers)
            for number, cuts in zip(numbers, by_frame, strict=True):
                for cut in cuts:
                    fates[cut.label, cut.fate] += 1
                kept += [(number, cut) for cut in cuts if cut.crop]
                bar.update()
    finally:
        pool.shutdown(cancel_futures=True)  # an error must not wait for the other frames
    cuts = [cut for _, cut in kept]
    return {
        "labels": np.array([cut.label for cut in cuts], np.int64),
        "frames": np.array([number for number, _ in kept], np.int64),
        "boxes": np.array([cut.box for cut in cuts], np.int64),
        "fates": fates,
        "all_points": np.concatenate([np.zeros((0, 4), np.float32), *(c.points for c in cuts)]),
        "point_bounds": np.cumsum([0, *(len(cut.points) for cut in cuts)]),
        "all_crops": np.frombuffer(b"".join(cut.crop for cut in cuts), np.uint8),
        "crop_bounds": np.cumsum([0, *(len(cut.crop) for cut in cuts)]),
    }


def _cuts(frame: Frame, classes: tuple[str, ...], min_points: int) -> list[_Cut]:
    """Each object's crop comes from the camera that sees the most of its points."""
    own = np.flatnonzero([name in classes for name in frame.boxes.names])
    boxes, cameras = frame.boxes.where(own), frame.cameras
    points = [frame.points[members] for members in boxes.members(frame.points)]
    shares = _shares_seen(points, cameras)
    views = cache(lambda i: (cameras[i].photo(), cameras[i].outlines(boxes)))
    cuts = []
    for i, box in enumerate(own.tolist()):
        cut = partial(_Cut, box, classes.index(boxes.names[i]), points=points[i])
        if len(points[i]) < min_points:
            cuts.append(cut(FATES.index("too few points")))
        elif shares[i].max(initial=0) < _MIN_SEEN:
            cuts.append(cut(FATES.index("no camera")))
        else:
            photo, outlines = views(shares[i].argmax())
            cuts.append(cut(FATES.index("kept"), crop=_crop(photo, outlines[i])))
    return cuts


def _shares_seen(points: list[np.ndarray], cameras: Sequence[Camera]) -> np.ndarray:
    """(objects, cameras)."""
    counts = np.array([len(own) for own in points], int)
    joined, owners = (
        np.concatenate([np.zeros((0, 4)), *points]),
        np.arange(len(counts)).repeat(counts),
    )
    seen = [
        np.bincount(owners[c.sees(c.project(joined)[0])], minlength=len(counts)) for c in cameras
    ]
    return np.reshape(seen, (len(cameras), len(counts))).T / counts.clip(min=1)[:, None]


def _crop(photo: Image.Image, outline: np.ndarray) -> bytes:
    """Square, so that the object keeps its shape. Beyond the image it is black."""
    centre = (outline[:2] + outline[2:]) / 2
    side = max(round(_CONTEXT * (outline[2:] - outline[:2]).max()), 1)
    left, top = (centre - side / 2).round().astype(int).tolist()
    square = photo.crop((left, top, left + side, top + side))
    content = io.BytesIO()
    small = square.resize((CROP_SIDE, CROP_SIDE), Image.Resampling.BILINEAR, reducing_gap=2)
    small.save(content, "JPEG", quality=95)
    return content.getvalue()
