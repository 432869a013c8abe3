"""Writes a domain's pictures and labels in the Pascal VOC layout."""

from collections.abc import Callable, Mapping
from numbers import Integral
from pathlib import Path

from joblib import Parallel, cpu_count, delayed
from PIL import Image

from cdfkd_lib.errors import InputError, require_choice

from .camera import Photo, photograph
from .domains import DOMAINS
from .layout import make_scene
from .scene import CLASSES

SPLITS = ("train", "val", "test")
SPLIT_CAPACITY = 1_000_000
JPEG_QUALITY = 92
IMAGES_PER_WORKER = 32  # fewer do not repay starting a process


def scene_ids(domain: str, split: str, count: int) -> range:
    """The first `count` scenes of a split. In 12000034, 1 is the domain and 2 the split."""
    require_choice("street domain", domain, DOMAINS)
    require_choice("street split", split, SPLITS)
    if not isinstance(count, Integral) or not 0 <= count <= SPLIT_CAPACITY:
        raise InputError(f"A street split holds 0 to {SPLIT_CAPACITY:,} images, not {count!r}.")
    first = (DOMAINS.index(domain) * 10 + SPLITS.index(split)) * SPLIT_CAPACITY
    return range(first, first + count)


def write_domain(
    root: Path,
    domain: str,
    counts: Mapping[str, int],
    on_image: Callable[[], object] = lambda: None,
    workers: int | None = None,
) -> None:
    """Renders `counts[split]` images of each split into root/domain/VOC2007.

    `on_image` is called in this process after each image. `workers` defaults to one a core.
    """
    require_choice("street domain", domain, DOMAINS)
    splits = {split: scene_ids(domain, split, count) for split, count in counts.items()}
    # Absolute, since a reused worker keeps the working folder that it started in.
    folder = Path(root).absolute() / domain / "VOC2007"
    for name in ("JPEGImages", "Annotations", "ImageSets/Main"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    jobs = [delayed(_write_image)(folder, domain, i) for ids in splits.values() for i in ids]
    workers = workers or max(min(cpu_count(), len(jobs) // IMAGES_PER_WORKER), 1)
    for _ in Parallel(workers, backend="loky", return_as="generator_unordered")(jobs):
        on_image()
    for split, ids in splits.items():  # last, so that a list never names a missing image
        listing = "".join(f"{_name(scene_id)}\n" for scene_id in ids)
        (folder / "ImageSets" / "Main" / f"{split}.txt").write_bytes(listing.encode())


def _name(scene_id: int) -> str:
    return f"{scene_id:08d}"


def _write_image(folder: Path, domain: str, scene_id: int) -> None:
    photo, name = photograph(make_scene(scene_id), domain), _name(scene_id)
    Image.fromarray(photo.pixels).save(folder / "JPEGImages" / f"{name}.jpg", quality=JPEG_QUALITY)
    (folder / "Annotations" / f"{name}.xml").write_bytes(_annotation(name, photo).encode())


def _annotation(name: str, photo: Photo) -> str:
    height, width, _ = photo.pixels.shape
    lines = [
        "<annotation>",
        f"  <filename>{name}.jpg</filename>",
        f"  <size><width>{width}</width><height>{height}</height><depth>3</depth></size>",
    ]
    for box, label, difficult in zip(photo.boxes, photo.labels, photo.difficult, strict=True):
        edges = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
        bounds = "".join(f"<{tag}>{edge:.0f}</{tag}>" for tag, edge in edges)
        lines.append(
            f"  <object><name>{CLASSES[label]}</name><difficult>{int(difficult)}</difficult>"
            f"<bndbox>{bounds}</bndbox></object>"
        )
    return "\n".join([*lines, "</annotation>\n"])
