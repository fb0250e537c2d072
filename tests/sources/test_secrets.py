import pytest

from reelwatch.sources.follow import stream_name
from reelwatch.sources.locations import describe


@pytest.mark.parametrize(
    ("source", "shown", "name"),
    [
        ("rtsp://admin:secret@camera:554/secret", "rtsp://camera:554/...", "camera:554"),
        ("rtsp://camera/user=admin&password=secret", "rtsp://camera/...", "camera"),
        ("rtsp://admin:sec/ret@camera/one", "rtsp://...", "rtsp"),
        ("rtsp://admin:123?secret@camera/one", "rtsp://...", "rtsp"),
        ("RTMP://ingest/live/secret", "rtmp://ingest/...", "ingest"),
        ("rtmp://ingest playpath=secret", "rtmp://...", "rtmp"),
        ("srt://[::1]:9000?passphrase=secret&streamid=a/secret", "srt://[::1]:9000", "[::1]:9000"),
        ("srt://relay:9000?passphrase=my@secret", "srt://...", "srt"),
        ("udp://@239.0.0.1:5000", "udp://239.0.0.1:5000", "239.0.0.1:5000"),
        ("https://cdn/exp=1~hmac=secret/one.m3u8;session=secret#secret", "https://cdn/.../one.m3u8", "one"),
        ("https://cdn/live/user/secret/101.m3u8", "https://cdn/.../101.m3u8", "101"),
        ("https://cdn/v69r7S9cBR00secret9cBR00.m3u8", "https://cdn/...", "cdn"),
        ("https://cdn/a\x1b[2Jb.m3u8", "https://cdn/...", "cdn"),
        ("-", "standard input", "stdin"),
    ],
)
def test_no_secret_is_shown_or_names_a_stream(source, shown, name):
    assert (describe(source), stream_name(source)) == (shown, name)
