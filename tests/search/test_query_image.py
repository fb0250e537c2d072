"""Images as people save them."""

import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from reelwatch import ImageError
from reelwatch.search.query_image import read_still

REGION = 100, 40, 160, 120


@pytest.fixture
def image(clips):
    return Image.fromarray(clips["harbour"][0])


def turned(image, path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=95)


SAVERS = {
    "turned.jpg": turned,
    "turned.webp": turned,
    "cmyk.jpg": lambda image, path: image.convert("CMYK").save(path, quality=95),
    "deep.png": lambda image, path: Image.fromarray(np.array(image.convert("L"), np.uint16) * 257).save(path),
    "alpha.png": lambda image, path: image.convert("RGBA").save(path),
    "palette.gif": lambda image, path: image.save(path),
    "photo.avif": lambda image, path: image.save(path),
    "misnamed.mp4": lambda image, path: image.save(path, "PNG"),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_region_holds_what_is_displayed_there(image, tmp_path, name):
    SAVERS[name](image, tmp_path / name)
    luma = read_still(tmp_path / name, REGION).picture().luma
    assert np.abs(luma - np.array(image.convert("L"), float)[40:160, 100:260]).mean() < 3


@pytest.mark.parametrize("level", [0, 255])
def test_a_logo_that_is_only_in_the_alpha_channel_shows(tmp_path, level):
    pixels = np.full((40, 40, 4), level, np.uint8)
    pixels[..., 3] = 0
    pixels[10:30, 10:30, 3] = 255
    Image.fromarray(pixels).save(tmp_path / "logo.png")
    luma = read_still(tmp_path / "logo.png").picture().luma
    assert (luma[20, 20], luma[0, 0]) == (level, 255 - level)


@pytest.mark.parametrize(
    ("region", "cause"),
    [
        ((300, 0, 100, 100), "outside the image, which has 384x216"),
        ((-1, 0, 100, 100), "outside"),
        ((0, 0, 15, 100), "too small"),
        ((0, 0, 384, 16), "too narrow"),
    ],
)
def test_a_bad_region_is_refused(image, tmp_path, region, cause):
    image.save(tmp_path / "still.png")
    with pytest.raises(ImageError, match=cause):
        read_still(tmp_path / "still.png", region)


@pytest.mark.parametrize("side", [9000, 12_000, 100_000])
def test_a_huge_image_is_refused_by_its_header(image, tmp_path, side):
    image.save(path := tmp_path / "huge.png")
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(ImageError, match="limit of 64,000,000 pixels"):
        read_still(path)


def test_a_truncated_image_is_refused(image, tmp_path):
    image.save(path := tmp_path / "cut.jpg")
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(ImageError, match="truncated"):
        read_still(path)


def test_an_animated_gif_is_a_clip(image, tmp_path):
    image.save(tmp_path / "loop.gif", append_images=[image.rotate(10)])
    assert read_still(tmp_path / "loop.gif") is None
