"""A picture of an image search: in each row, the query beside one result's frame."""

from collections.abc import Callable, Sequence

import cv2
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps

from reelwatch.index.entry import Entry
from reelwatch.match.close.twins import still_interval
from reelwatch.search.query_image import QueryImage
from reelwatch.search.results import Outline, SearchResult
from reelwatch.store.catalog import StoredCatalog
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE
from reelwatch.video.picture import CORNERS
from reelwatch.video.sharp import resized

MAX_ROWS = 50

_CELL = 416, 234
_GAP, _CAPTION = 12, 50
_SAME_SHOT = 0.5
"""The correlation below which a still is taken to lie beyond a cut."""
_PAPER, _INK, _QUERY = "#1b1d22", "#f2f2f2", "#4db8ff"
_MARKS = {True: ("verified", "#3ddc6e"), False: ("similar", "#ffb13d")}


def draw_results(
    catalog: StoredCatalog,
    image: QueryImage,
    results: Sequence[SearchResult],
    clock: Callable[[float], str] = "{:.1f} s".format,
) -> Image.Image:
    """The first MAX_ROWS results. `clock` words a time."""
    results, entries = results[:MAX_ROWS], catalog.clusters().entries
    row, column = _CAPTION + _CELL[1] + _GAP, _CELL[0] + _GAP
    sheet = Image.new("RGB", (_GAP + 2 * column, _GAP + row * max(len(results), 1)), _PAPER)
    left, top, width, height = image.region
    corners = (CORNERS * (width, height) + (left, top)) / image.image.size
    query = _panel(image.image, image.image.width / image.image.height, tuple(corners.tolist()), _QUERY)
    for number in range(max(len(results), 1)):
        sheet.paste(_captioned(query, "query", f"{width}x{height} pixels", _QUERY), (_GAP, _GAP + number * row))
    for number, result in enumerate(results):
        (mark, colour), panel = _MARKS[result.verified], None
        if entry := entries.get(result.reference):  # unless it has been removed since
            frame = _frame(catalog, entry, result.reference_start)
            panel = _panel(frame, entry.reference.aspect, result.outline or (), colour)
        note = f"{mark}, at {clock(result.reference_start)}, score {result.score:.2f}"
        title = f"{number + 1}. {result.reference}"
        sheet.paste(_captioned(panel, title, note, colour), (_GAP + column, _GAP + number * row))
    if not results:
        sheet.paste(_captioned(None, "No reference resembles it.", "", _INK), (_GAP + column, _GAP))
    return sheet


def _frame(catalog: StoredCatalog, entry: Entry, time: float) -> Image.Image:
    """The nearest still of the same shot, or the strip frame if there is none."""
    strip, reach = Strip(catalog.strips, entry), still_interval(entry)
    frame = strip.at(time * RATE)
    near = sorted(catalog.closeups.stills(entry, time - reach, time + reach), key=lambda one: abs(one.time - time))
    for still in filter(None, (catalog.closeups.image(stored.key) for stored in near)):
        if cv2.matchTemplate(resized(still.luma, strip.size), frame, cv2.TM_CCOEFF_NORMED).item() >= _SAME_SHOT:
            return Image.fromarray(still.bgr((still.luma.shape[1], len(still.luma)))[..., ::-1])
    return Image.fromarray(frame)


def _panel(image: Image.Image, aspect: float, outline: Outline, colour: str) -> Image.Image:
    """The image at its displayed aspect, filling a cell, with the outline drawn on it."""
    height = min(_CELL[1], _CELL[0] / aspect)
    size = max(round(height * aspect), 1), max(round(height), 1)
    panel = image.resize(size, Image.Resampling.BICUBIC).convert("RGB")
    mask = Image.new("L", size)
    ImageDraw.Draw(mask).polygon([(x * size[0], y * size[1]) for x, y in outline], fill=255)
    # The rim of the part that is in the picture, since an outline may lie wholly around it.
    inner = ImageOps.crop(ImageOps.expand(mask, 3).filter(ImageFilter.MinFilter(7)), 3)
    panel.paste(colour, mask=ImageChops.subtract(mask, inner))
    return panel


def _captioned(panel: Image.Image | None, title: str, note: str, colour: str) -> Image.Image:
    cell = Image.new("RGB", (_CELL[0], _CAPTION + _CELL[1]), _PAPER)
    pen, font = ImageDraw.Draw(cell), ImageFont.load_default(17)
    while pen.textlength(title, font) > _CELL[0]:
        title = title.removesuffix("...")[:-1] + "..."
    pen.text((0, 0), title, _INK, font)
    pen.text((0, 22), note, colour, font)
    if panel:
        cell.paste(panel, (0, _CAPTION))
    return cell
