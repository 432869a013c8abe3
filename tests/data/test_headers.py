import pytest
from PIL import ExifTags, Image, PngImagePlugin

from cdfkd_lib.data import headers
from cdfkd_lib.data.images import read_pixels


@pytest.mark.parametrize(
    ("form", "mode", "options"),
    [
        ("JPEG", "RGB", {}),
        ("JPEG", "L", {"progressive": True}),
        ("JPEG", "CMYK", {"icc_profile": b"\xff\xc0" * 40_000}),
        ("PNG", "RGBA", {}),
        ("PNG", "I;16", {}),
    ],
)
def test_plain_files_are_measured_without_pillow(tmp_path, monkeypatch, form, mode, options):
    path = tmp_path / "any.jpg"  # the content decides, not the suffix
    Image.new(mode, (300, 20)).save(path, form, **options)
    monkeypatch.delattr(headers, "upright_size")
    assert headers.header_size(str(path)) == (300, 20)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
@pytest.mark.parametrize(("orientation", "size"), [(1, (30, 20)), (3, (30, 20)), (6, (20, 30))])
def test_orientation(tmp_path, suffix, orientation, size):
    path, exif = tmp_path / f"a{suffix}", Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.new("RGB", (30, 20)).save(path, exif=exif)
    assert headers.header_size(str(path)) == size == read_pixels(path).shape[1::-1]


def test_orientation_in_a_png_text(tmp_path):
    path, info = tmp_path / "a.png", PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", '<x tiff:Orientation="6"/>')
    Image.new("RGB", (30, 20)).save(path, pnginfo=info)
    assert headers.header_size(str(path)) == (20, 30) == read_pixels(path).shape[1::-1]
