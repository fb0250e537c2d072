"""Lists of streams in all three forms."""

import io
from contextlib import suppress
from pathlib import Path

from reelwatch.sources.locations import describe
from reelwatch_streams.inputs.stream_lists import read_list
from reelwatch_streams.inputs.tables import TableError
from reelwatch_streams.wire.records import check_stream_name


def seeds():
    table = """Channels;;;
Name;URL;Headers;Start time;User agent
news;https://me:pw@cdn.test/a.m3u8?k=1;"Referer: https://a.test/
X-Key: 1|Cookie: a=1";;Player/1
;old\\mux.ts#program=2;;2026-03-01T18:00+01:00;
late;file:///rec%20one.ts;;25 Mar 2026 6:00 PM;
"""
    plain = """# cameras
gate = rtsp://me:pw@camera.test/main  # north
"a b.mp4"
mux.ts#program=7
tv=http://cdn.test/tv.m3u8|User-Agent=a%20b&Referer=x
"""
    channels = """#EXTM3U
#EXTINF:-1 tvg-id="n" tvg-name="News, early" http-referrer="x",News
#EXTVLCOPT:http-user-agent=Player/1
#EXTHTTP:{"cookie": "a=1"}
http://cdn.test/1.m3u8
#EXTINF:-1,Film
udp://@239.0.0.1:5000
#EXTINF:-1,Film
http://cdn.test/2.ts|User-Agent=x
#EXTINF:0,Film (2)
srt://relay.test:9000
"""
    return [text.encode() for text in (table, plain, channels)]


def check(data):
    lines = list(io.StringIO(data.decode(errors="ignore"), newline=None))
    for path in Path("/lists/streams.txt"), Path("/lists/streams.csv"):
        with suppress(TableError):
            listed = read_list(lines, path)
            assert all(0 < line <= len(lines) and fault.isprintable() for line, fault in listed.faults)
            for name, source in listed.sources.items():
                check_stream_name(name)
                assert describe(source.location) and source.location != "-"
                assert all(f"{key}{value}".expandtabs().isprintable() for key, value in source.headers.items())
                assert source.start_time is None or 0 <= source.start_time < 1e11
            assert read_list(lines, path, listed.sources).sources == listed.sources
