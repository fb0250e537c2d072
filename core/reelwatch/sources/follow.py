"""Turns a source into segments: a video file, HLS, DASH, or video that is pushed as it airs."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import Event

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Lost, Segment
from reelwatch.sources.connections import SCHEMES, WebFeed, check_usable
from reelwatch.sources.dash.presentation import Presentation
from reelwatch.sources.dubbing import Dubber
from reelwatch.sources.hls import PlaylistReader
from reelwatch.sources.http import Fetcher
from reelwatch.sources.kinds import Kind, may_come_up, recognise
from reelwatch.sources.listing import Opener, open_listings
from reelwatch.sources.live import Receiver
from reelwatch.sources.locations import (
    STDIN,
    TIMEOUT_SECONDS,
    is_remote,
    public_parts,
    scheme,
    stem,
)
from reelwatch.sources.outages import Outage, retrying
from reelwatch.sources.read_ahead import read_ahead
from reelwatch.sources.realign import Realigner
from reelwatch.sources.remux import cut_segments
from reelwatch.sources.source import Source
from reelwatch.sources.web_file import WebFile
from reelwatch.video.multiplex import Multiplex


def stream_name(source: str | Source) -> str:
    """The name that a stream has unless it is given one: its file's stem or else its URL's host, and any program."""
    source = Source.parse(source)
    return _name(source.location) + (f"-{source.program}" if source.program else "")


def _name(source: str) -> str:
    if "://" not in source:
        return "stdin" if source == STDIN else Path(source).stem
    return stem(source) or public_parts(source)[0] or scheme(source)


def read_segments(source: str | Source, stream: str | None = None) -> Iterator[Segment]:
    """The segments of a source. Blocks while a live one has no more.

    Raises VideoError if the source cannot be read or holds no video, and at a live one's first outage.
    """
    with closing(follow_source(source, stream)) as items:
        for item in items:
            if isinstance(item, Outage):
                raise VideoError(item.cause)
            if not isinstance(item, Lost):
                yield item


def follow_source(
    source: str | Source,
    stream: str | None = None,
    timeout: float = TIMEOUT_SECONDS,
    stop: Event | None = None,
    live: Event | None = None,
) -> Generator[Segment | Outage, None, None]:
    """The segments of a source and, if it is live, its outages, through which it is tried again until `stop` is set.

    A live source is down after `timeout` seconds without video. Raises VideoError where trying again is of no use.
    `live` is set before the first item of a source that is not a recording.
    """
    stream, stop, live = stream or stream_name(source), stop or Event(), live or Event()
    source = Source.parse(source)
    if source.location == STDIN or scheme(source.location) in SCHEMES:
        live.set()
        yield from _receive(source, stream, timeout, stop)
    elif "://" in source.location and not is_remote(source.location):
        raise VideoError(f"{source}: a source is a path, - or a URL of http, https, {', '.join(SCHEMES)}")
    else:
        yield from _fetch(source, stream, timeout, stop, live)


def _receive(
    source: Source, stream: str, timeout: float, stop: Event, web: WebFeed | None = None
) -> Iterator[Segment | Outage]:
    check_usable(source.location)
    piped = source.location == STDIN
    receiver = Receiver(source, stream, timeout, stop, web)
    items = receiver.segments() if piped else retrying(receiver.segments, wait=stop.wait)
    silence = Outage(f"{source}: no video for {timeout:g} s")
    return read_ahead(items, stop, can_wait=piped, patience=timeout if piped else None, silence=silence)


def _fetch(source: Source, stream: str, timeout: float, stop: Event, live: Event) -> Iterator[Segment | Outage]:
    found: list[Kind | WebFile] = []

    def look() -> Iterator[Segment]:
        found.append(recognise(source.location, fetcher))
        yield from ()

    with closing(Fetcher(source, timeout)) as fetcher:
        for outage in retrying(look, partial(may_come_up, source.location), stop.wait):
            live.set()
            yield outage
        match found:
            case ["file"]:
                yield from cut_segments(source, stream)
            case [WebFile() as web] if web.size is None and web.is_transport_stream:
                live.set()
                yield from _receive(source, stream, timeout, stop, WebFeed(web, source.location, fetcher))
            case [WebFile() as web]:
                with closing(web):
                    yield from cut_segments(source, stream, web)
            case ["hls"]:
                yield from _follow_playlist(source, stream, fetcher, open_listings, stop, live)
            case ["dash"]:
                yield from _follow_playlist(source, stream, fetcher, Presentation(fetcher).open, stop, live)


def _follow_playlist(
    source: Source, stream: str, fetcher: Fetcher, opener: Opener, stop: Event, live: Event
) -> Iterator[Segment | Outage]:
    with closing(Dubber(source.location, fetcher)) as dubber:
        reader = PlaylistReader(source, stream, fetcher, dubber.follow, opener)
        realigner = Realigner(Multiplex(source.program, str(source)))

        def attempt() -> Iterator[Segment]:
            return (dubber.dub(segment, bool(reader.live)) for segment in realigner.realign(reader.segments()))

        def may_be_live(error: VideoError) -> bool:
            return may_come_up(source.location, error) if reader.live is None else reader.live

        for item in retrying(attempt, may_be_live, stop.wait):
            if reader.live or isinstance(item, Outage):
                live.set()
            yield item
