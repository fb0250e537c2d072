"""The rule for every source: each second is looked at, at least every 2 s, or lies in a gap. `add` reads the same."""

import random
from itertools import pairwise

import av
import pytest
from pytest import approx

from reelwatch.model.errors import VideoError
from reelwatch.model.ranges import without
from reelwatch.sources.follow import read_segments
from reelwatch.video.clock import Clock
from reelwatch.video.decode import RATE, open_video
from reelwatch.video.footage import JITTER, LOOK_INTERVAL, Footage, screen
from tests.sources.following import piped
from tests.video.fields import write_fields
from tests.video.numbered import number, write

FRAMES = 800
REFRESH = ":intra-refresh=1:repeat-headers=1"
ENCODINGS = {
    "closed groups": {"b_frames": 2},
    "long groups": {"gop": 250, "b_frames": 3},
    "open groups": {"gop": 25, "b_frames": 3, "params": ":open-gop=1"},
    "interlaced frames": {"b_frames": 2, "params": ":interlaced=1"},
    "intra refresh": {"params": REFRESH},
    "quick intra refresh": {"gop": 12, "params": REFRESH},
    "slow intra refresh": {"gop": 250, "params": REFRESH},
    "intra refresh with B-frames": {"gop": 14, "b_frames": 2, "params": REFRESH + ":b-pyramid=none"},
    "HEVC with long leading runs": {
        "codec": "libx265",
        "gop": 48,
        "b_frames": 7,
        "params": ":b-adapt=0:rc-lookahead=10",
    },
    "MPEG-2": {"codec": "mpeg2video", "gop": 12, "b_frames": 2},
    "field pictures": None,
}


@pytest.fixture(scope="module", params=ENCODINGS)
def encoded(request, tmp_path_factory):
    """A transport stream, and the most frames that a late join can cost."""
    path, settings = tmp_path_factory.mktemp("encoded") / "whole.ts", ENCODINGS[request.param]
    if settings is None:
        return write_fields(path, FRAMES), 50
    groups = 2 if "refresh" in request.param else 1
    return write(path, range(FRAMES), **settings), groups * settings.get("gop", 50) + 8


def watched(segments):
    """Each segment as the monitor places it, and the gaps."""
    clock, placed, gaps = Clock("run"), [], []
    for segment in segments:
        try:
            screening = screen(segment.data, segment.run_up)
        except VideoError:  # it is within the gap before the next
            continue
        start, unseen = clock.place(segment, screening)
        placed.append(footage := Footage.place(segment.data, screening, start))
        gaps += [(start - unseen, start)] * bool(unseen) + list(footage.blind)
    return placed, gaps


def check_rule(placed, gaps):
    seen = [(look.time, look.time + LOOK_INTERVAL + JITTER) for footage in placed for look in footage.looks]
    leading = [(footage.start, min(footage.looks[0].time, footage.start + 0.3)) for footage in placed]
    assert without([(placed[0].start, placed[-1].end)], seen + leading + gaps) == []


def check_whole(segments, lost, error=0, most_gaps=0):
    """No gap, the right picture at every time, and the end reached. Returns the first frame that was seen."""
    placed, gaps = watched(segments)
    check_rule(placed, gaps)
    first = number(placed[0].looks[0].luma) - round(25 * (placed[0].looks[0].time - placed[0].start))
    assert len(gaps) <= most_gaps and first <= lost
    assert first + 25 * (placed[-1].end - placed[0].start) == approx(FRAMES, abs=error + 0.1)
    for footage in placed:
        pictures = footage.looks + footage.pictures(exact=True)
        assert len(pictures) >= RATE * (footage.end - footage.start)
        expected = [first + 25 * (picture.time - placed[0].start) for picture in pictures]
        assert [number(picture.luma) for picture in pictures] == approx(expected, abs=error + 0.6)
    return first


def added(path):
    with open_video(path) as video:
        return video.length, [number(picture.luma) for picture in video.sample()]


@pytest.mark.parametrize("seed", [None, 1, 2])
def test_a_file_a_pipe_and_add_see_the_same_from_any_point(encoded, tmp_path, seed):
    whole, cost = encoded
    data, path = whole.read_bytes(), tmp_path / "joined.ts"
    at = random.Random(seed).randrange(len(data) // 4) if seed else 0
    with av.open(str(whole)) as container:
        packets = [packet for packet in container.demux() if packet.size]
    lost = cost + 1 + FRAMES * sum((packet.pos or 0) < at for packet in packets) // len(packets) if at else 0
    path.write_bytes(data[at:])
    first = check_whole(read_segments(str(path)), lost)
    assert check_whole(piped(path), lost) == first
    length, numbers = added(path)
    assert length == approx((FRAMES - first) / 25)
    assert numbers == approx([first + 2.5 * count for count in range(len(numbers))], abs=0.6)
    assert len(numbers) == approx(RATE * length, abs=1)


def remuxed(source, path, **options):
    with av.open(str(source)) as container, av.open(str(path), "w", options=options) as output:
        track = output.add_stream_from_template(container.streams.video[0])
        for packet in filter(lambda packet: packet.size, container.demux()):
            packet.stream = track
            output.mux(packet)
    return path


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_the_same_packets_in_other_containers(encoded, tmp_path, suffix):
    assert check_whole(read_segments(str(remuxed(encoded[0], tmp_path / f"a.{suffix}"))), 0, error=0.5) == 0


@pytest.mark.parametrize(
    "options",
    [{}, {"hls_segment_type": "fmp4"}, {"hls_flags": "split_by_time", "hls_time": "1.7"}],
    ids=["MPEG-TS", "fMP4", "cut by the clock"],
)
def test_the_same_packets_in_a_playlist(encoded, tmp_path, request, options):
    if "leading runs" in request.node.name and "hls_segment_type" in options:
        pytest.skip("FFmpeg's packager gives an open group's I-frame the wrong time in fMP4")
    playlist = remuxed(encoded[0], tmp_path / "a.m3u8", hls_playlist_type="vod", **options)
    assert check_whole(read_segments(str(playlist)), 0, error=3, most_gaps="hls_flags" in options) == 0


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_whatever_is_lost_on_the_way_is_a_gap(encoded, tmp_path, seed):
    data, chance, path = encoded[0].read_bytes(), random.Random(seed), tmp_path / "holed.ts"
    start = chance.randrange(len(data) // 3, len(data) // 2)
    path.write_bytes(data[:start] + data[start + chance.randrange(len(data) // 12, len(data) // 5) :])
    for segments in (list(read_segments(str(path))), piped(path)):
        placed, gaps = watched(segments)
        check_rule(placed, gaps)
        assert gaps and all(before.end <= after.start + 0.01 for before, after in pairwise(placed))
