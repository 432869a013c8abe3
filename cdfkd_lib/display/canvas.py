"""Pictures drawn with Pillow, for what has to keep up with a slider: matplotlib takes 0.5 s."""

import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cdfkd_lib.display.marks import Mark
from cdfkd_lib.display.style import BOX_COLOURS, DASHED

_MIN_WIDTH = 640  # of a panel, so that boxes and text stay sharp on small images
_MAX_ZOOMED_HEIGHT = 560
_GAP, _LINE = 8, 28
_DASH = 8

Panel = tuple[str, Image.Image]  # a title and a picture


def zoom_for(pixels: np.ndarray) -> float:
    height, width, _ = pixels.shape
    return max(min(_MIN_WIDTH / width, _MAX_ZOOMED_HEIGHT / height), 1)


def marked(pixels: np.ndarray, marks: Sequence[Mark], zoom: float = 1) -> Image.Image:
    image = Image.fromarray(pixels)
    size = round(image.width * zoom), round(image.height * zoom)
    image = image.resize(size, Image.Resampling.BILINEAR)
    pen, thickness = ImageDraw.Draw(image), 2 * max(max(size) // 1000, 1)
    for mark in marks:
        left, top, right, bottom = (mark.box * zoom).tolist()
        colour = BOX_COLOURS[mark.kind]
        if mark.kind == DASHED:
            for x in np.arange(left, right, _DASH):
                for y in (top, bottom):
                    pen.line((x, y, min(x + _DASH * 0.6, right), y), colour, thickness)
            for y in np.arange(top, bottom, _DASH):
                for x in (left, right):
                    pen.line((x, y, x, min(y + _DASH * 0.6, bottom)), colour, thickness)
        else:
            pen.rectangle((left, top, right, bottom), outline=colour, width=thickness)
        if mark.text:
            font = _font(6 * thickness)
            place = left, max(top - 7 * thickness, 0)
            pen.rectangle(pen.textbbox(place, mark.text, font), fill=colour)
            pen.text(place, mark.text, "black", font)
    return image


def sheet(lines: Sequence[Sequence[Panel]], *footers: str) -> bytes:
    """A JPEG. All cells have one size, so a smaller picture shows as smaller."""
    pictures = [picture for line in lines for _, picture in line]
    width = max(_MIN_WIDTH, *(picture.width for picture in pictures))
    height = max(picture.height for picture in pictures)
    scale = width / _MIN_WIDTH
    line_height = round(_LINE * scale)
    bottom = (height + line_height) * len(lines)
    size = (width + _GAP) * len(lines[0]) - _GAP, bottom + line_height * len(footers)
    page = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(page)
    for row, line in enumerate(lines):
        for column, (title, picture) in enumerate(line):
            left, top = (width + _GAP) * column, (height + line_height) * row + line_height
            page.paste("white", (left - _GAP, top - line_height, size[0], top))  # ends a long title
            pen.text((left, top - 6 * scale), _one_line(title), "black", _font(17 * scale), "ls")
            page.paste("#eeeeee", (left, top, left + width, top + height))
            page.paste(
                picture, (left + (width - picture.width) // 2, top + (height - picture.height) // 2)
            )
    for row, footer in enumerate(footers, start=1):
        place = 0, bottom + row * line_height - 7 * scale
        pen.text(place, _one_line(footer), "#555555", _font(15 * scale), "ls")
    return jpeg(page)


def jpeg(image: Image.Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=92, subsampling=0)  # thin coloured lines need full chroma
    return content.getvalue()


def _one_line(text: str) -> str:
    return " ".join(text.split())


@cache
def _font(size: float) -> ImageFont.FreeTypeFont:
    """The figures' own font."""
    path = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
