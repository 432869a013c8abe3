"""An image's size from its header, for indexing.

Pillow takes as long to open a JPEG as its labels take to parse, and it decodes a whole PNG to look
for an orientation. So a JPEG or PNG without one is measured here, and every other file by Pillow.
"""

import io
import struct
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from cdfkd_lib.data.images import upright_size

_JPEG_FRAMES = (0xC0, 0xC1, 0xC2)  # baseline, extended, progressive
_JPEG_METADATA, _JPEG_SCAN = 0xE1, 0xDA  # APP1 holds EXIF and XMP
_PNG_TEXTS = (b"tEXt", b"zTXt", b"iTXt")
_PNG_ORIENTATION_KEYS = (b"exif", b"Raw profile type exif", b"XML:com.adobe.xmp", b"xmp")


def header_size(path: str) -> tuple[int, int]:
    """Equals `upright_size`."""
    size = None
    with suppress(OSError, struct.error), open(path, "rb") as file:  # noqa: PTH123 (a Path is slow)
        start = file.read(2)
        if start == b"\xff\xd8":
            size = _plain_jpeg_size(file)
        elif start + file.read(6) == b"\x89PNG\r\n\x1a\n":
            size = _plain_png_size(file)
    return size if size and all(size) else upright_size(Path(path))


def _plain_jpeg_size(file: BinaryIO) -> tuple[int, int] | None:
    size = None
    while True:
        lead, marker, length = struct.unpack(">BBH", file.read(4))
        if lead != 0xFF or marker in (0xFF, _JPEG_METADATA) or length < 2:
            return None
        if marker == _JPEG_SCAN:
            return size
        segment = file.read(length - 2)
        if marker in _JPEG_FRAMES:
            height, width = struct.unpack_from(">xHH", segment)
            size = width, height


def _plain_png_size(file: BinaryIO) -> tuple[int, int] | None:
    size = None
    while True:  # to the end: an orientation may follow the pixels
        length, kind = struct.unpack(">I4s", file.read(8))
        start = file.read(min(length, 32))
        if kind == b"eXIf" or (kind in _PNG_TEXTS and start.startswith(_PNG_ORIENTATION_KEYS)):
            return None
        if kind == b"IEND":
            return size
        if kind == b"IHDR":
            size = struct.unpack_from(">II", start)
        file.seek(length - len(start) + 4, io.SEEK_CUR)  # 4: the checksum
