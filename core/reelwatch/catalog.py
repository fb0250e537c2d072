"""The catalog: the references to look for, on disk and ready to search."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from reelwatch.ingest import Added, Failed, Wanted, add_videos
from reelwatch.model.errors import ImageError
from reelwatch.model.policy import Policy
from reelwatch.sources.locations import place_of, stem
from reelwatch.store.catalog import StoredCatalog

if TYPE_CHECKING:
    from reelwatch.search.query_image import Region
    from reelwatch.search.results import NearTwin, SearchResult
    from reelwatch.search.twins import TwinFinder


class Catalog(StoredCatalog):
    """Opens the catalog in a folder, creating it if there is none. Any number of processes may have it open."""

    def add(
        self,
        path: str | os.PathLike[str],
        id: str | None = None,
        *,
        replace: bool = False,
        policy: Policy | None = None,
    ) -> Added:
        """Add a video from a file or an http(s) URL, whole or not at all.

        The id defaults to the file's stem, and the policy to the id's last.
        """
        place = place_of(path)
        video = Wanted(stem(place) if id is None else id, place, lambda old: policy or old)
        with self.writer() as writer:
            (outcome,) = add_videos(writer, [video], replace=replace)
        if isinstance(outcome, Failed):
            raise outcome.error
        self._settle()
        return outcome

    def twins(self, id: str, *, compare: int | None = None) -> "list[NearTwin]":
        """The other references with mostly the same footage, and how this one differs from each.

        With `compare`, only so many of the most alike are looked at closely, and the rest are `not compared`.
        """
        self.refresh()
        return self._twin_finder.of(id, compare)

    @cached_property
    def _twin_finder(self) -> "TwinFinder":
        from reelwatch.search.twins import TwinFinder

        return TwinFinder(self)

    def search(
        self, path: str | os.PathLike[str], *, top: int = 10, region: "Region | None" = None
    ) -> "list[SearchResult]":
        """The references that show a clip or an image, best first.

        `region` is the left, top, width and height of the part of an image to look for, in pixels as it is displayed.
        """
        # Imported here, since writers have no use for the matcher and it is slow to load.
        from reelwatch.monitor import Monitor
        from reelwatch.search.clip import search_clip
        from reelwatch.search.image import search_image
        from reelwatch.search.query_image import read_still

        path = Path(path)
        self.refresh()
        if still := read_still(path, region):
            return search_image(self, still.picture(), top)
        if region:
            raise ImageError(f"{path}: is not a still image, and only a still can be searched for by region")
        return search_clip(self.clusters(), path, top, Monitor(self).watch(path))
