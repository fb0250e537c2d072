"""Searching for a file, whichever kind it is."""

from pathlib import Path

from reelwatch.catalog import Catalog
from reelwatch.errors import ImageError
from reelwatch.search.clip import search_clip
from reelwatch.search.image import search_image
from reelwatch.search.results import SearchResult
from reelwatch.search.still import Region, read_still


def search_file(catalog: Catalog, path: Path, top: int, region: Region | None) -> list[SearchResult]:
    if still := read_still(path, region):
        return search_image(catalog, still.picture(), top)
    if region:
        raise ImageError(f"{path}: is not a still image, and only a still can be searched for by region")
    return search_clip(catalog, path, top)
