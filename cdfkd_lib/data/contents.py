"""Each image file, read to its end: a damaged one is named now, and not in hour three."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from cdfkd_lib.data.domain import read_limited
from cdfkd_lib.data.file_cache import Arrays, cached_arrays
from cdfkd_lib.data.images import require_decodable
from cdfkd_lib.data.lists import READER_CODE
from cdfkd_lib.data.records import Dataset, Split
from cdfkd_lib.errors import InputError
from cdfkd_lib.fingerprint import digest
from cdfkd_lib.runs.progress import progress_bar


def checked_digest(path: Path) -> bytes:
    content = read_limited(path, "image")
    require_decodable(path, content)
    return hashlib.sha256(content).digest()


def copies(train: Sequence[bytes], held_out: Sequence[bytes]) -> dict[int, int]:
    """The positions of held-out images that are training images too, each with its twin's."""
    known = {own: position for position, own in enumerate(train)}
    return {position: known[own] for position, own in enumerate(held_out) if own in known}


def verified(data: Dataset) -> Dataset:
    """Without the val and test images that are copies of training images."""
    trained = _digests(data.train)

    def cleaned(split: Split) -> Split:
        twins = {} if split is data.train else copies(trained, _digests(split))
        if len(twins) == len(split.images):
            raise InputError(
                f"Every {split.name} image of {split.domain} is a copy of a training image, such "
                f"as {split.images[0].path} of {data.train.images[twins[0]].path}."
            )
        kept = tuple(image for position, image in enumerate(split.images) if position not in twins)
        return replace(split, images=kept, copied_images=len(twins))

    return data.with_splits(cleaned)


def _digests(split: Split) -> list[bytes]:
    paths = [image.path for image in split.images]

    def read() -> Arrays:
        pool, digests = ThreadPoolExecutor(), []
        try:
            with progress_bar(f"Checking {split.domain} {split.name}", len(paths), "images") as bar:
                for own in pool.map(checked_digest, paths):
                    digests.append(np.frombuffer(own, np.uint8))
                    bar.update()
        finally:
            pool.shutdown(cancel_futures=True)  # an error must not wait for the other images
        return {"digests": np.stack(digests)}

    files = list(map(str, paths))
    name = f"index/{digest([files[0], len(files), split.name], 16)}.digests"
    return [own.tobytes() for own in cached_arrays(name, READER_CODE, files, read)["digests"]]
