"""A picture of a search: in each row, the query beside one result's frame."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import cv2
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps

from reelwatch.index.entry import Entry
from reelwatch.match.close.twins import still_interval
from reelwatch.search.query_image import QueryImage
from reelwatch.search.results import ClipPart, Outline, SearchResult
from reelwatch.store.catalog import StoredCatalog
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE, open_video
from reelwatch.video.picture import CORNERS
from reelwatch.video.sharp import Sharp, resized

MAX_ROWS = 50

_CELL = 416, 234
_GAP, _CAPTION = 12, 50
_SAME_SHOT = 0.5
"""The correlation below which a still is taken to lie beyond a cut."""
_PAPER, _INK, _QUERY = "#1b1d22", "#f2f2f2", "#4db8ff"
_MARKS = {True: ("verified", "#3ddc6e"), False: ("similar", "#ffb13d")}


class _Row(NamedTuple):
    query: Image.Image
    """With its caption."""
    rank: int
    result: SearchResult
    time: float
    """Of the reference's frame."""
    where: str


def draw_results(
    catalog: StoredCatalog,
    image: QueryImage,
    results: Sequence[SearchResult],
    clock: Callable[[float], str] = "{:.1f} s".format,
) -> Image.Image:
    """The first MAX_ROWS results for an image. `clock` words a time."""
    left, top, width, height = image.region
    corners = (CORNERS * (width, height) + (left, top)) / image.image.size
    panel = _panel(image.image, image.image.width / image.image.height, tuple(corners.tolist()), _QUERY)
    query = _captioned(panel, "query", f"{width}x{height} pixels", _QUERY)
    rows = [
        _Row(query, rank, result, result.reference_start, f"at {clock(result.reference_start)}")
        for rank, result in enumerate(results[:MAX_ROWS], 1)
    ]
    return _sheet(catalog, rows, query)


def draw_parts(
    catalog: StoredCatalog,
    clip: Path,
    results: Sequence[SearchResult],
    clock: Callable[[float], str] = "{:.1f} s".format,
) -> Image.Image:
    """The middle of each part of the results for a clip, as far as MAX_ROWS."""
    parts = [(rank, result, part) for rank, result in enumerate(results, 1) for part in result.pieces][:MAX_ROWS]
    panels = dict(_clip_panels(clip, {0, *(_middle(part) for _, _, part in parts)}))
    rows = []
    for rank, result, part in parts:
        during = f"{clock(part.query_start)}-{clock(part.query_end)}"
        query = _captioned(panels.get(_middle(part)), "query", during, _QUERY)
        where = f"{clock(part.reference_start)}-{clock(part.reference_end)}"
        rows.append(_Row(query, rank, result, (part.reference_start + part.reference_end) / 2, where))
    return _sheet(catalog, rows, _captioned(panels[0], "query", "", _QUERY))


def _middle(part: ClipPart) -> int:
    return int(RATE * (part.query_start + part.query_end) / 2)


def _clip_panels(clip: Path, numbers: set[int]) -> Iterator[tuple[int, Image.Image]]:
    """Those of the clip's samples."""
    on_screen: deque[av.VideoFrame] = deque(maxlen=1)
    with open_video(clip, deblock=True) as video:
        samples = video.sample(tap=lambda frame, _: on_screen.append(frame))
        for number, picture in enumerate(islice(samples, max(numbers) + 1)):
            if number in numbers:
                yield number, _panel(_image(video.sharp(on_screen[0], picture.time)), picture.aspect, (), _QUERY)


def _sheet(catalog: StoredCatalog, rows: Sequence[_Row], query: Image.Image) -> Image.Image:
    """`query` is drawn only if there are no rows."""
    entries, cells = catalog.clusters().entries, []
    for row in rows:
        result, panel = row.result, None
        mark, colour = _MARKS[result.verified]
        if entry := entries.get(result.reference):  # unless it has been removed since
            panel = _panel(_frame(catalog, entry, row.time), entry.reference.aspect, result.outline or (), colour)
        note = f"{mark}, {row.where}, score {result.score:.2f}"
        cells.append((row.query, _captioned(panel, f"{row.rank}. {result.reference}", note, colour)))
    cells = cells or [(query, _captioned(None, "No reference resembles it.", "", _INK))]
    width, height = _CELL[0] + _GAP, _CAPTION + _CELL[1] + _GAP
    sheet = Image.new("RGB", (_GAP + 2 * width, _GAP + height * len(cells)), _PAPER)
    for down, pair in enumerate(cells):
        for across, cell in enumerate(pair):
            sheet.paste(cell, (_GAP + across * width, _GAP + down * height))
    return sheet


def _image(frame: Sharp) -> Image.Image:
    return Image.fromarray(frame.bgr((frame.luma.shape[1], len(frame.luma)))[..., ::-1])


def _frame(catalog: StoredCatalog, entry: Entry, time: float) -> Image.Image:
    """The nearest still of the same shot, or the strip frame if there is none."""
    strip, reach = Strip(catalog.strips, entry), still_interval(entry)
    frame = strip.at(time * RATE)
    near = sorted(catalog.closeups.stills(entry, time - reach, time + reach), key=lambda one: abs(one.time - time))
    for still in filter(None, (catalog.closeups.image(stored.key) for stored in near)):
        if cv2.matchTemplate(resized(still.luma, strip.size), frame, cv2.TM_CCOEFF_NORMED).item() >= _SAME_SHOT:
            return _image(still)
    return Image.fromarray(frame)


def _panel(image: Image.Image, aspect: float, outline: Outline, colour: str) -> Image.Image:
    """The image at its displayed aspect, filling a cell, with the outline drawn on it."""
    height = min(_CELL[1], _CELL[0] / aspect)
    size = max(round(height * aspect), 1), max(round(height), 1)
    panel = image.resize(size, Image.Resampling.BICUBIC).convert("RGB")
    if not outline:
        return panel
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
