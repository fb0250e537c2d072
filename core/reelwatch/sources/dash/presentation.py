"""Loads one source's manifest as it changes and moves, for the readers of its video and its sound."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from math import inf
from pathlib import Path
from typing import NamedTuple

from reelwatch.model.errors import VideoError
from reelwatch.sources.dash.indexes import MAX_INDEX_BYTES, Index, read_index
from reelwatch.sources.dash.manifest import Manifest, read_manifest
from reelwatch.sources.dash.markup import moment
from reelwatch.sources.dash.playlists import MAX_LIVE_SEGMENTS, Choice, Playlists
from reelwatch.sources.encryption import ProtectedError
from reelwatch.sources.http import Fetcher, check_on_air
from reelwatch.sources.listing import Listing, Opener
from reelwatch.sources.locations import UnreachableError, describe, is_remote
from reelwatch.sources.master import MasterPlaylist, Variant
from reelwatch.sources.playlist import MediaPlaylist
from reelwatch.sources.tags import MAX_PLAYLIST_BYTES

_FRESH_SECONDS = 1.0
"""For this long, a manifest that one track has loaded serves the others."""
_CLOCK_SECONDS = 3600.0
"""How often the packager's clock is asked."""


class _Version(NamedTuple):
    data: bytes
    manifest: Manifest
    loaded_at: float


class Presentation:
    """Its `open` is the Opener of a PlaylistReader. Each track is read by one thread, and all share the manifest."""

    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher, self._source = fetcher, ""
        self._version: _Version | None = None
        self._playlists: dict[Choice, Playlists] = {}
        self._used: dict[Choice, _Version] = {}
        self._index = lru_cache(256)(self._read_index)
        self._skew, self._clock_at = 0.0, -inf

    def open(self, source: str, _fetcher: Fetcher, _imports: Mapping[str, str]) -> list[Listing]:
        """The variants, the best first. Each attempt begins at the source, wherever the manifest had moved."""
        self._source = source if is_remote(source) else str(Path(source).absolute())
        manifest = self._load(self._source).manifest
        variants = max((len(period.video) for period in manifest.periods), default=0)
        if not variants:
            kind = UnreachableError if manifest.live else VideoError
            raise kind(f"{describe(source)}: the manifest lists no video")
        sound = [self._source] * max(len(period.sound) for period in manifest.periods)
        master = MasterPlaylist(self._source, [Variant(self._source, sound)] * variants)
        return [_TrackListing(self._fetcher, master, self, Choice(rank)) for rank in range(variants)]

    def open_sound(self, number: int, _source: str, fetcher: Fetcher, _imports: Mapping[str, str]) -> list[Listing]:
        master = MasterPlaylist(self._source, [Variant(self._source)])
        return [_TrackListing(fetcher, master, self, Choice(number, sound=True))]

    def playlist(self, choice: Choice) -> MediaPlaylist:
        """A track as it is now."""
        version = self._version
        assert version
        stale = version.manifest.live and time.monotonic() - version.loaded_at > _FRESH_SECONDS
        if stale or version is self._used.get(choice):
            version = self._load(version.manifest.moved_to or self._source)
        self._used[choice] = version
        playlists = self._playlists.setdefault(choice, Playlists(choice, self._index))
        with _explained(self._source):
            return playlists.update(version.manifest, self._now(version.manifest))

    def _load(self, source: str) -> _Version:
        last, began = self._version, time.monotonic()
        data, location = self._fetcher.read(source, limit=MAX_PLAYLIST_BYTES)
        check_on_air(data, source)
        rewritten = not is_remote(source) and not data.rstrip().endswith(b"MPD>")  # in place, and not yet whole
        if last and (rewritten or (data, location) == (last.data, last.manifest.location)):
            version = last._replace(loaded_at=began)
        elif b"MPD" not in data:
            kind = UnreachableError if is_remote(source) else VideoError  # a server may say so that a channel is off
            raise kind(f"{describe(source)}: not a DASH manifest")
        else:
            with _explained(source):
                manifest = read_manifest(data, location)
            if source != self._source and not manifest.moved_to:
                manifest = replace(manifest, moved_to=source)
            version = _Version(data, manifest, began)
        self._version = version
        return version

    def _now(self, manifest: Manifest) -> float:
        """By the packager's clock if that can be had, or else by this machine's."""
        if manifest.live and manifest.clock and time.monotonic() - self._clock_at > _CLOCK_SECONDS:
            self._clock_at = time.monotonic()
            with suppress(VideoError):
                if told := moment(self._fetcher.read(manifest.clock, limit=256)[0].decode(errors="replace")):
                    self._skew = told - time.time()
        return time.time() + self._skew

    def _read_index(self, location: str, span: range | None) -> Index:
        return read_index(lambda part: self._fetcher.read(location, part, MAX_INDEX_BYTES)[0], span)


class _TrackListing(Listing):
    def __init__(self, fetcher: Fetcher, master: MasterPlaylist, presentation: Presentation, choice: Choice) -> None:
        super().__init__(fetcher, master, 0 if choice.sound else choice.rank)
        self._presentation, self._choice = presentation, choice

    def load(self) -> None:
        self.loaded_at, self._grew = time.monotonic(), False
        playlist = self._presentation.playlist(self._choice)
        if playlist != self.playlist:
            self.keep(b"MPD", playlist)

    def wait(self) -> float:
        """A long window is dear to list, so it is not polled as fast as a short local one."""
        return max(super().wait(), len(self.playlist.entries) / MAX_LIVE_SEGMENTS)

    def sound_opener(self, number: int) -> Opener:
        return partial(self._presentation.open_sound, number)


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except ProtectedError as error:
        raise VideoError(f"{describe(source)}: is encrypted with {error}, which is not supported") from None
    except ValueError as error:
        raise VideoError(f"{describe(source)}: unusable DASH manifest ({error})") from None
