"""DASH manifests, the indexes of their files, and RTP."""

import struct
from contextlib import suppress
from math import isfinite
from unittest.mock import patch

from reelwatch.model.errors import VideoError
from reelwatch.sources.dash import playlists
from reelwatch.sources.dash.indexes import read_index
from reelwatch.sources.dash.manifest import read_manifest
from reelwatch.sources.dash.markup import is_manifest
from reelwatch.sources.dash.playlists import Choice, Playlists
from reelwatch.sources.locations import is_remote
from reelwatch.sources.rtp import transport_stream

SIDX = struct.pack(">I4s8sIII2xH6I", 56, b"sidx", b"", 1000, 0, 0, 2, 500, 2000, 0, 600, 2000, 0)
MP4 = b"\0\0\0\x08ftyp" + SIDX
CUES = bytes.fromhex("1c53bb6b94" + "bb88b38100b783f18140" + "bb88b38150b783f18160")
WEBM = bytes.fromhex("1a45dfa380" + "1853806740ff" + "1549a9668e" + "2ad7b1830f4240" + "44898443480000") + CUES
NOW = 1000.0
ADDRESSING = [
    '<SegmentTemplate media="$RepresentationID$/$Number%05d$.m4s" initialization="$Bandwidth$$$" duration="20"/>',
    '<SegmentTemplate media="$Time$" timescale="10" presentationTimeOffset="5"><SegmentTimeline>'
    '<S t="5" d="20" r="2"/><S d="30" r="-1"/><S t="200" d="500" r="-1" n="9"/></SegmentTimeline></SegmentTemplate>',
    '<SegmentList duration="2" startNumber="3"><Initialization range="0-9"/><SegmentURL mediaRange="10-19"/>'
    '<SegmentURL media="b.m4s"/></SegmentList>',
    '<SegmentBase indexRange="8-63"/>',
]
KINDS = [
    'mediaPresentationDuration="PT1M30.5S"',
    'type="dynamic" availabilityStartTime="1970-01-01T00:00:00Z" timeShiftBufferDepth="PT1M"'
    ' minimumUpdatePeriod="PT2S"',
]


def seeds():
    sets = '<AdaptationSet contentType="{}"><BaseURL>a/</BaseURL>{}<Representation id="r" bandwidth="9" height="4"/>'
    periods = [
        "".join(sets.format(kind, way) + "</AdaptationSet>" for kind in ("video", "audio")) for way in ADDRESSING
    ]
    texts = [
        f'<MPD {kind}><Location>b.mpd</Location><Period duration="PT30S">{one}</Period><Period>{one}</Period></MPD>'
        for kind in KINDS
        for one in periods
    ]
    rtp = b"".join(struct.pack(">BBH8x", 0x80, 33, number) + b"G" * 188 for number in (0, 2, 1, 1, 5, 3, 4, 9))
    return [*map(str.encode, texts), MP4, WEBM, rtp]


def index_of(data, span=None):
    return read_index(lambda part: data[part.start : part.stop], span)


def check(data):
    is_manifest(data)
    with suppress(VideoError):
        datagrams = (data[at : at + 200] for at in range(0, len(data), 200))
        assert sum(map(len, transport_stream(datagrams))) <= len(data)
    for span in None, range(len(WEBM) - len(CUES), len(data) + 100):
        with suppress(ValueError):
            assert all(part.span and isfinite(part.start + part.seconds) for part in index_of(data, span).parts)
    smaller = patch.multiple(playlists, MAX_RECORDED_SEGMENTS=200, MAX_LIVE_SEGMENTS=50)
    with smaller, suppress(ValueError, VideoError):
        manifest = read_manifest(data, "http://127.0.0.1/live/a.mpd")
        assert is_remote(manifest.moved_to or manifest.location)
        for choice in Choice(0), Choice(0, sound=True):
            track = Playlists(choice, lambda *_: index_of(MP4))
            for now in NOW, NOW + 30, NOW + 5000, 0.0:
                playlist = track.update(manifest, now)
                assert len(playlist.entries) <= 400
                for number, entry in enumerate(playlist.entries, playlist.first_number):
                    assert entry.number == number and entry.seconds > 0 and isfinite(entry.seconds)
                    assert entry.absent or is_remote(entry.media.uri)
                    assert not entry.header or is_remote(entry.header.uri)
