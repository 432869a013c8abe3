"""What every reader yields. Study code sees these records and never a file format."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from cdfkd_lib.errors import InputError

# Results use these two names for means.
ALL = "all"
TARGET_MEAN = "target_mean"


@dataclass(frozen=True, eq=False)
class LabelledImage:
    """A photograph and its boxes.

    Boxes are (left, top, right, bottom) on pixel edges: the box around the top-left pixel alone
    is (0, 0, 1, 1). They lie inside the image and are at least a pixel wide and high.
    """

    path: Path
    width: int
    height: int
    boxes: np.ndarray  # (N, 4) float32
    labels: np.ndarray  # (N,) int64, positions in Dataset.classes
    difficult: np.ndarray  # (N,) bool: neither trained on nor counted as a miss
    crowd: np.ndarray | None = None  # (N,) bool: difficult boxes that hold many objects

    @classmethod
    def unlabelled(cls, path: Path, width: int, height: int) -> "LabelledImage":
        nothing = np.zeros((0, 4), np.float32), np.zeros(0, np.int64), np.zeros(0, bool)
        return cls(path, width, height, *nothing)


@dataclass(frozen=True, eq=False)
class Split:
    """One list of images from one domain, and what was changed or left out while reading it."""

    domain: str
    name: str
    images: tuple[LabelledImage, ...]
    clipped_boxes: int = 0
    dropped_boxes: int = 0
    missing_images: int = 0
    unknown_classes: tuple[str, ...] = ()  # not in the train list; their boxes count as dropped
    copied_images: int = 0  # left out, as they are training images too

    def sample(self, count: int) -> "Split":
        """At most `count` images, evenly spaced: neighbours in a list are often one ride's."""
        count = min(count, len(self.images))
        positions = np.arange(count) * len(self.images) // count
        return replace(self, images=tuple(self.images[position] for position in positions))

    @cached_property
    def labels(self) -> np.ndarray:
        """The label of every box that counts."""
        return np.concatenate(
            [np.zeros(0, np.int64), *(i.labels[~i.difficult] for i in self.images)]
        )

    @cached_property
    def pixels_digest(self) -> str:
        """Follows the image files' bytes, not their place or date."""
        with ThreadPoolExecutor() as pool:
            digests = pool.map(lambda i: hashlib.sha256(i.path.read_bytes()).digest(), self.images)
            return hashlib.sha256(b"".join(digests)).hexdigest()

    @cached_property
    def labels_digest(self) -> str:
        digest = hashlib.sha256()
        for image in self.images:
            for array in (np.int64(len(image.boxes)), image.boxes, image.labels, image.difficult):
                digest.update(array.tobytes())
            if image.crowd is not None and image.crowd.any():
                digest.update(image.crowd.tobytes())
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Dataset:
    """One source domain to train on, and any number of target domains to test on."""

    name: str
    classes: tuple[str, ...]
    train: Split
    val: Split | None
    test: Split
    targets: tuple[Split, ...]
    synthetic: bool = False

    def __post_init__(self) -> None:
        if ALL in self.classes or any(split.domain == TARGET_MEAN for split in self.splits):
            raise InputError(
                f"Results call their means {ALL!r} and {TARGET_MEAN!r}. Rename the class or "
                f"domain of {self.name} that has such a name."
            )
        for split in (self.train, *self.test_splits):
            if not len(split.labels):
                raise InputError(
                    f"The {split.name} images of {split.domain} have no usable box of the source's "
                    f"classes ({', '.join(self.classes)}); {split.dropped_boxes} were dropped."
                )

    def with_splits(self, change: Callable[[Split], Split]) -> "Dataset":
        train, test, *targets = map(change, (self.train, self.test, *self.targets))
        val = self.val and change(self.val)
        return replace(self, train=train, val=val, test=test, targets=tuple(targets))

    @property
    def splits(self) -> tuple[Split, ...]:
        return tuple(s for s in (self.train, self.val, self.test, *self.targets) if s is not None)

    @property
    def test_splits(self) -> tuple[Split, ...]:
        return (self.test, *self.targets)
