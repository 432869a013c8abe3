"""Image files to upright RGB pixels."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from cdfkd_lib.errors import InputError

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
_QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height


@contextmanager
def _opened(path: Path, content: bytes | None = None) -> Iterator[Image.Image]:
    try:
        with Image.open(path if content is None else io.BytesIO(content)) as image:
            yield image
    except UnidentifiedImageError as error:
        raise InputError(
            f"Cannot read the image {path}: it is no JPEG, PNG, BMP, WebP or TIFF file."
        ) from error
    # Pillow's decoders raise all of these on damaged files.
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read the image {path}: {error}") from error


def upright_size(path: Path) -> tuple[int, int]:
    """Width and height as a viewer shows them."""
    with _opened(path) as image:
        if image.format == "TIFF":  # whether Pillow turns its size depends on the version
            return ImageOps.exif_transpose(image).size
        turned = image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        return (image.height, image.width) if turned else image.size


def require_decodable(path: Path, content: bytes) -> None:
    with _opened(path, content) as image:
        image.draft(None, (1, 1))  # a JPEG is then decoded at an eighth of its size
        image.load()


def read_image(path: Path, content: bytes | None = None) -> Image.Image:
    """In RGB. With `content`, as from an upload, `path` only names it."""
    with _opened(path, content) as image:
        ImageOps.exif_transpose(image, in_place=True)  # which also decodes it
        return _as_rgb(image)


def read_pixels(path: Path, content: bytes | None = None) -> np.ndarray:
    """(H, W, 3) uint8."""
    return np.array(read_image(path, content))


def rgb_pixels(image: Image.Image) -> np.ndarray:
    return np.array(_as_rgb(image))


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # convert() would clip these at 255, not scale them
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode == "La":  # Pillow has no direct conversion
        image = image.convert("LA")
    return image if image.mode == "RGB" else image.convert("RGB")
