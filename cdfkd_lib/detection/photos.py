"""Detections on a folder of unlabelled photographs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cdfkd_lib.data.images import SUFFIXES, read_pixels
from cdfkd_lib.data.records import LabelledImage
from cdfkd_lib.detection.metrics import Detections
from cdfkd_lib.errors import InputError


@dataclass(frozen=True)
class Photos:
    images: tuple[LabelledImage, ...]
    skipped: dict[str, str]  # file name -> why


def photo_files(folder: str | Path) -> list[Path]:
    """The files directly in `folder`, hidden ones aside. One at least must be named as an image."""
    root = Path(folder).expanduser()
    files = sorted(root.glob("[!.]*")) if str(folder).strip() else []
    if not any(file.suffix.lower() in SUFFIXES for file in files):
        raise InputError(
            f"`photos` is {str(folder)!r}, and {root.absolute()} is no folder with an image "
            f"directly in it. Valid choices: none, or a folder of {', '.join(SUFFIXES)} files."
        )
    return files


def read_photos(files: list[Path]) -> Photos:
    """Each file is decoded once here, so that a broken one is set aside and stops no other."""
    images, skipped = [], {}
    for file in files:
        try:
            height, width, _ = read_pixels(file).shape
            images.append(LabelledImage.unlabelled(file, width, height))
        except InputError as error:
            skipped[file.name] = "It is a folder." if file.is_dir() else str(error)
    if not images:
        raise InputError(f"No photograph can be read. {' '.join(list(skipped.values())[:3])}")
    return Photos(tuple(images), skipped)


def as_coco(photos: Photos, found: Detections, classes: tuple[str, ...]) -> dict[str, Any]:
    """A COCO data set whose annotations have scores. Ids count from 1."""
    annotations: list[dict[str, Any]] = []
    columns = (part.tolist() for part in (found.image, found.boxes, found.scores, found.labels))
    for image, (left, top, right, bottom), score, label in zip(*columns, strict=True):
        width, height = right - left, bottom - top
        annotations.append(
            {
                "id": len(annotations) + 1,
                "image_id": image + 1,
                "category_id": label + 1,
                "bbox": [round(value, 2) for value in (left, top, width, height)],
                "area": round(width * height, 2),
                "iscrowd": 0,
                "score": round(score, 4),
            }
        )
    return {
        "images": [
            {"id": i, "file_name": image.path.name, "width": image.width, "height": image.height}
            for i, image in enumerate(photos.images, start=1)
        ],
        "categories": [{"id": i, "name": name} for i, name in enumerate(classes, start=1)],
        "annotations": annotations,
    }
