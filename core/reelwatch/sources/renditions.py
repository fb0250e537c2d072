"""Downloads an HLS audio rendition on a thread of its own, so that its troubles never hold up the video."""

import time
from collections.abc import Callable
from threading import Condition, Thread

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Lost, Segment
from reelwatch.sources.hls import Cue, PlaylistReader
from reelwatch.sources.http import Fetcher
from reelwatch.sources.joining import Join, at_offset
from reelwatch.sources.listing import Listing, Opener
from reelwatch.sources.locations import describe, lasting_name
from reelwatch.sources.media import Media
from reelwatch.sources.outages import Outage, retrying
from reelwatch.sources.playlist import ListedSegment, MediaPlaylist
from reelwatch.sources.sound_segments import SoundQueue, SoundSegment, Span
from reelwatch.sources.source import Source
from reelwatch.video.soundtrack import Sound

LIVE_PATIENCE, RECORDED_PATIENCE = 0.5, 2.0
"""The seconds that a segment of video waits for sound that is being downloaded."""


class _ClosedError(Exception):
    """The video is no longer being read."""


class SoundRendition(PlaylistReader):
    """Reads ahead of the video by a little. `complain` is told of whatever goes wrong."""

    def __init__(
        self, source: str, cue: Cue, fetcher: Fetcher, complain: Callable[[str], None], opener: Opener
    ) -> None:
        super().__init__(Source(source), "", fetcher, opener=opener)
        self._complain, self._cue, self._cued_at = complain, cue, time.monotonic()
        self._imports = cue.listing.master.variables
        self._queue = SoundQueue()
        self._changed = Condition()
        self._video: Span | None = None
        self._state = "reading"
        """Or `polling` a live playlist, or `down`, which it also is after the last segment."""
        self._slow = self._closed = False
        self._began = time.monotonic()
        Thread(target=self._work, name="sound", daemon=True).start()

    def move(self, source: str, cue: Cue) -> bool:
        """Use this address from the next attempt on, if only its token has changed."""
        if lasting_name(source) != lasting_name(self._source):
            return False
        self._source, self._imports = source, cue.listing.master.variables
        return True

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def ask(self, video: Span, live: bool) -> None:
        """Say which sound is needed next. If it has not come, a live playlist is read again at once."""
        with self._changed:
            self._video = video
            self._queue.forget(video)
            if self._state == "polling" and not self._queue.covers(video, live):
                self._state = "reading"
            self._changed.notify_all()

    def take(self, video: Span, live: bool, asked_at: float) -> Sound | None:
        """The sound that has come. After one wait in vain there are no more, until a download is quick again."""
        patience = asked_at + (LIVE_PATIENCE if live else RECORDED_PATIENCE) - time.monotonic()
        with self._changed:
            if not self._changed.wait_for(
                lambda: self._state != "reading" or self._queue.covers(video, live), 0 if self._slow else patience
            ):
                self._slow = True
                if not live or time.monotonic() - self._began > RECORDED_PATIENCE:  # live sound may yet catch up
                    self._complain(f"{describe(self._source)}: is too slow")
            if self._queue.is_unrelated(video):
                self._complain(f"{describe(self._source)}: its timestamps are not the video's")
            return self._queue.take(video, live)

    def _work(self) -> None:
        try:
            for item in retrying(self.segments, wait=lambda pause: self._rest("down", pause)):
                if isinstance(item, Outage):
                    self._complain(item.cause)
                elif not isinstance(item, Lost):
                    self._add(item)
        except _ClosedError:
            pass
        finally:
            with self._changed:
                self._state = "down"
                self._changed.notify_all()

    def _add(self, segment: Segment) -> None:
        try:
            sound = SoundSegment.read(segment)
        except VideoError as error:
            self._complain(f"{describe(self._source)}: {error}")
            return
        with self._changed:
            self._queue.add(sound)
            self._slow &= time.monotonic() - self._began > (LIVE_PATIENCE if self.live else RECORDED_PATIENCE)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._closed or not self._queue.is_full(self._video))
            self._began = time.monotonic()

    def _rest(self, state: str, seconds: float) -> None:
        with self._changed:
            self._state = state
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._closed or self._state != state, seconds)
            self._state, self._began = "reading", time.monotonic()
        self._check()

    def _check(self) -> None:
        if self._closed:
            raise _ClosedError

    def _pause(self, seconds: float) -> None:
        self._rest("polling", seconds)

    def _locate(self, listing: Listing) -> Join | None:
        """It begins a segment or so before the video, and on about the same stream time."""
        playlist, cue = listing.playlist, self._cue
        if self._position.rank is not None or not playlist.entries:
            return super()._locate(listing)
        offsets, video = playlist.offsets(), cue.seconds
        if self._position.was_live or not cue.listing.playlist.ended:
            video = offsets[-1] - cue.behind - (time.monotonic() - self._cued_at)
        join = at_offset(playlist, video - cue.listing.playlist.target_seconds - playlist.target_seconds)
        self._position.cursor.seconds = cue.seconds + offsets[join.number - playlist.first_number] - video
        return join

    def _load(self, playlist: MediaPlaylist, entry: ListedSegment, leaves_at: float) -> Media:
        self._check()
        return super()._load(playlist, entry, leaves_at)

    def _retries(self, playlist: MediaPlaylist) -> bool:
        """A recording's video does not wait for another try."""
        return self._position.was_live

    def _miss(self, cause: str, seconds: float) -> None:
        self._complain(cause)
