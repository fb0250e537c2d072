"""Puts the sound of an HLS stream's separate audio renditions into its segments of video."""

import logging
import time
from contextlib import suppress
from dataclasses import replace
from math import inf
from threading import Lock

import av

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Segment
from reelwatch.sources.hls import Cue
from reelwatch.sources.http import Fetcher
from reelwatch.sources.locations import describe, resolve
from reelwatch.sources.muxing import Cut, is_in_band, mux
from reelwatch.sources.remux import unpacked
from reelwatch.sources.renditions import SoundRendition
from reelwatch.sources.sound_segments import Span
from reelwatch.video.soundtrack import MAX_TRACKS, Sound

log = logging.getLogger(__name__)


class Dubber:
    """A segment for which there is no separate sound is passed on untouched."""

    def __init__(self, source: str, fetcher: Fetcher) -> None:
        self._source, self._fetcher = source, fetcher
        self._renditions: dict[int, SoundRendition] = {}
        self._warned = Lock()

    def follow(self, cue: Cue) -> None:
        """Read the sound of this variant from now on."""
        master, before = cue.listing.master.location, self._renditions
        self._renditions = {}
        for number, uri in enumerate(cue.listing.variant.sound):
            try:
                location = resolve(master, uri)
            except VideoError:
                self._complain(f"{describe(master)}: names sound at an address that is not allowed")
                continue
            if number in before and before[number].move(location, cue):
                self._renditions[number] = before.pop(number)
            else:
                opener = cue.listing.sound_opener(number)
                self._renditions[number] = SoundRendition(location, cue, self._fetcher, self._complain, opener)
        for rendition in before.values():
            rendition.close()

    def close(self) -> None:
        self._warned.acquire(blocking=False)
        while self._renditions:
            self._renditions.popitem()[1].close()

    def dub(self, segment: Segment, live: bool) -> Segment:
        if self._renditions and segment.data:
            with suppress(VideoError, av.FFmpegError):  # damaged video is for the monitor to report
                return self._dub(segment, live)
        return segment

    def _dub(self, segment: Segment, live: bool) -> Segment:
        with unpacked(segment) as (video, groups, soundtrack):
            if not groups or any(group.spliced for group in groups):
                return segment
            tick, first = float(video.time_base or 1), groups[0]
            cut = Cut(
                [packet for group in groups for packet in group.packets], 0, False, None, first.shift, first.run_up
            )
            lead = first.lead * tick
            start, wall_time = (segment.start or 0.0) + lead, segment.wall_time and segment.wall_time + lead
            span = Span(start, wall_time, -cut.shift * tick, (cut.end - cut.shift) * tick)
            if not (separate := self._sound(span, live)):
                return segment
            own = soundtrack.take(cut.packets[0], cut.shift * tick, -inf, inf)
            sound = [*own, *(track._replace(number=len(own) + track.number) for track in separate)]
            data = mux(video, cut, [track for track in sound if track.number < MAX_TRACKS], in_band=is_in_band(video))
        return replace(segment, data=data, start=start, wall_time=wall_time, run_up=cut.run_up_groups)

    def _sound(self, video: Span, live: bool) -> list[Sound]:
        asked_at = time.monotonic()
        for rendition in self._renditions.values():
            rendition.ask(video, live)
        taken = {number: rendition.take(video, live, asked_at) for number, rendition in self._renditions.items()}
        return [sound._replace(number=number) for number, sound in taken.items() if sound]

    def _complain(self, cause: str) -> None:
        if self._warned.acquire(blocking=False):  # never released, so that only the first of any thread is shown
            log.warning("%s; the video is watched without the sound that is missing", cause)
