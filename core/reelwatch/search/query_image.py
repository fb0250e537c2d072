"""Reading the image that is searched for."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageStat, UnidentifiedImageError

from reelwatch.model.errors import ImageError
from reelwatch.video.picture import Gray, Picture, shrink

Region = tuple[int, int, int, int]
"""Left, top, width and height, in pixels of the image as it is displayed."""

MAX_PIXELS = 64_000_000
MIN_SIDE = 16
MAX_ASPECT = 20

_FORMATS = "JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM"
_COLOUR_PIXELS = 500_000
"""The colour picture is halved for as long as this many remain: a frame may be a small part of a screenshot."""


@dataclass(frozen=True, slots=True, kw_only=True)
class QueryPicture(Picture):
    colour: Gray
    """The same in BGR, sharp enough to be compared with a still."""


@dataclass(frozen=True, slots=True)
class QueryImage:
    image: Image.Image
    """The whole image, upright and in RGB."""
    region: Region

    def picture(self) -> QueryPicture:
        left, top, width, height = self.region
        part = self.image.crop((left, top, left + width, top + height))
        colour = np.ascontiguousarray(shrink(np.asarray(part), 3 * _COLOUR_PIXELS)[..., ::-1])
        return QueryPicture(shrink(np.array(part.convert("L"))), width / height, 0.0, colour=colour)


def read_still(path: Path, region: Region | None = None) -> QueryImage | None:
    """None for a file that is not a still image, and so may be a clip."""
    if not path.is_file():
        raise ImageError(f"{path}: {'is not a regular file' if path.exists() else 'there is no such file'}")
    too_large = ImageError(f"{path}: is larger than the limit of {MAX_PIXELS:,} pixels")
    try:
        # Pillow warns of damaged metadata, which does no harm here, and of sizes that are refused below.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as opened:
            if opened.format == "GIF" and getattr(opened, "is_animated", False):
                return None
            if opened.width * opened.height > MAX_PIXELS:
                raise too_large
            image = _displayed(ImageOps.exif_transpose(opened))
    except UnidentifiedImageError:
        return None
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError) as error:
        reason = getattr(error, "strerror", None) or f"is not an image that can be read ({error})"
        raise ImageError(f"{path}: {reason}") from error
    left, top, width, height = region or (0, 0, *image.size)
    what = f"the region {left},{top},{width},{height}" if region else f"an image of {width}x{height} pixels"
    if min(width, height) < MIN_SIDE:
        raise ImageError(f"{path}: {what} is too small; each side needs at least {MIN_SIDE} pixels")
    if min(left, top) < 0 or left + width > image.width or top + height > image.height:
        raise ImageError(f"{path}: {what} reaches outside the image, which has {image.width}x{image.height} pixels")
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise ImageError(f"{path}: {what} is too narrow; one side may be at most {MAX_ASPECT} times the other")
    return QueryImage(image, (left, top, width, height))


def _displayed(image: Image.Image) -> Image.Image:
    """As RGB. A transparent image is laid on black if it is light and on white if it is dark, so that it shows."""
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if not image.has_transparency_data:
        return image.convert("RGB")
    image = image.convert("RGBA")
    alpha = image.getchannel("A")
    light = ImageStat.Stat(image.convert("L"), alpha).mean[0] > 127 if alpha.getbbox() else False
    backdrop = Image.new("RGB", image.size, "black" if light else "white")
    backdrop.paste(image, mask=alpha)
    return backdrop
