"""HLS playlists: their text, and a reader that is served one after another. A zero byte parts them."""

from contextlib import suppress
from itertools import islice
from math import isfinite

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Lost
from reelwatch.sources.bookmark import Bookmarks
from reelwatch.sources.hls import PlaylistReader
from reelwatch.sources.locations import NotServedError, describe, is_remote, resolve
from reelwatch.sources.playlist import MediaPlaylist, parse_playlist
from reelwatch.sources.source import Source

URL = "https://me:hunter2@cdn.invalid/tv.m3u8?t=hunter2"


def seeds():
    def media(number, *tags):
        head = ["#EXTM3U", "#EXT-X-TARGETDURATION:2", f"#EXT-X-MEDIA-SEQUENCE:{number}"]
        return "\n".join([*head, *tags, "#EXTINF:2.0,", "a.ts", "#EXTINF:1.5,x", "gone.ts", "#EXTINF:2", "c.ts", ""])

    master = """#EXTM3U
#EXT-X-DEFINE:QUERYPARAM="t"
#EXT-X-DEFINE:NAME="v",VALUE="b"
#EXT-X-START:TIME-OFFSET=-4.5
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",DEFAULT=YES,URI="s.m3u8"
#EXT-X-STREAM-INF:BANDWIDTH=9,RESOLUTION=640x360,CODECS="avc1.4d,mp4a.40.2",AUDIO="a"
a.m3u8?t={$t}
#EXT-X-STREAM-INF:BANDWIDTH=9,RESOLUTION=640x360
//other.invalid/{$v}.m3u8
"""
    date, end = "#EXT-X-PROGRAM-DATE-TIME:2026-03-01T12:00:00.000+01:00", "#EXT-X-ENDLIST\n"
    keys = '#EXT-X-KEY:METHOD=AES-128,URI="key",IV=0x01', '#EXT-X-MAP:URI="init",BYTERANGE="16@0"'
    drm = '#EXT-X-KEY:METHOD=SAMPLE-AES,URI="skd://k",KEYFORMAT="com.apple.streamingkeydelivery"'
    stories = [
        [media(0, "#EXT-X-BYTERANGE:9@2", "#EXT-X-GAP") + end],
        [media(7, date), media(8, date, "#EXT-X-DISCONTINUITY"), media(0), media(90) + end],
        [master, media(1, '#EXT-X-DEFINE:IMPORT="v"', date), media(1, date), media(2, date), media(50), media(4)],
        [master, media(1), media(1), media(900), "", media(901), media(3) + end],
        [media(3, *keys), media(4, '#EXT-X-KEY:METHOD=AES-128,URI="data:;base64,AAAAAAAAAAAAAAAAAAAAAA=="', drm)],
    ]
    return ["\0".join(story).encode() for story in stories]


class _Server:
    """Stands in for a Fetcher, so that no address in a fuzzed playlist is ever contacted."""

    timeout = 15

    def __init__(self, playlists):
        self._playlists = iter(playlists)

    def read(self, location, span=None, limit=None):
        assert is_remote(location)
        is_playlist = limit and limit > 1 << 20
        data = next(self._playlists, None) if is_playlist else None if "gone" in location else bytes(16)
        if data is None:
            raise NotServedError(f"{describe(location)}: the server answered 404")
        return data, location


class _Reader(PlaylistReader):
    def _pause(self, seconds):
        assert 0 <= seconds <= 1e7


def check(data):
    playlists = data.split(b"\0")
    Bookmarks(URL).read(playlists[-1])
    with suppress(VideoError):
        if isinstance(playlist := parse_playlist(playlists[0], "folder/tv.m3u8"), MediaPlaylist):
            for entry in playlist.entries[:5]:
                resolve(playlist.location, entry.media.uri)
    _run(playlists, _run(playlists[:2], None))


def _run(playlists, bookmark):
    reader, last = _Reader(Source(URL, bookmark=bookmark), "tv", _Server(playlists)), None
    for _ in range(2):
        try:
            for segment in islice(reader.segments(), 100):
                assert bool(segment.data) != isinstance(segment, Lost)
                assert isfinite(segment.start) and isfinite(segment.wall_time or 0) and segment.sequence < 2**53
                assert not last or (segment.sequence > last.sequence and segment.start >= last.start)
                if isinstance(segment, Lost):
                    _check_message(segment.cause)
                    assert 0 <= segment.duration < 1e11
                if segment.wall_time is not None:
                    assert 0 <= segment.wall_time < 1e11
                assert not segment.bookmark or Bookmarks(URL).read(segment.bookmark)
                last = segment
        except VideoError as error:
            _check_message(str(error))
    return last and last.bookmark


def _check_message(message):
    assert message.isprintable() and "me:hunter2" not in message and "t=hunter2" not in message
