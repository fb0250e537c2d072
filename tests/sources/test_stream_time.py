"""Stream time through what live video does to its timestamps. Standard input takes the same path as the protocols."""

import os
from threading import Event

import av
import pytest

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Segment
from reelwatch.sources import read_ahead
from reelwatch.sources.follow import read_segments
from reelwatch.sources.outages import Outage
from tests.harness import until
from tests.sources.following import Following, placed, stdin
from tests.video import numbered
from tests.video.clips import encode, pictures


@pytest.fixture
def piped(tmp_path):
    def piped(*parts):
        (tmp_path / "piped").write_bytes(b"".join(parts))
        with (tmp_path / "piped").open("rb") as file, stdin(file.fileno()):
            return list(read_segments("-"))

    return piped


@pytest.fixture
def clip(tmp_path):
    return lambda times, *codec, name="clip.ts", **rest: numbered.write(
        tmp_path / name, times, *codec, **rest
    ).read_bytes()


def checksums(*videos):
    return [checksum for video in videos for _, checksum in pictures(video)]


def position(tmp_path, frame):
    with av.open(str(tmp_path / "clip.ts")) as container:
        return list(container.demux())[frame].pos


@pytest.mark.parametrize("name", ["clip.ts", "clip.flv", "clip.mkv", "clip.h264"])
def test_the_pictures_are_those_that_were_sent(piped, clip, name):
    video = clip(range(150), name=name, b_frames=2)
    segments = piped(video)
    assert placed(segments) == [(0, 0, 2), (2, 0, 2), (4, 0, 2)]
    assert checksums(*(segment.data for segment in segments)) == checksums(video)
    assert {segment.stream for segment in segments} == {"stdin"}


def test_a_last_few_frames_are_a_segment_too(piped, clip):
    assert placed(piped(clip(range(52)))) == [(0, 0, 2), (2, 0, 0.08)]


def test_a_wrap_is_no_gap(piped, clip):
    first = 2**33 // 3600 - 70
    assert placed(piped(clip(range(first, first + 150)))) == [(0, 0, 2), (2, 0, 2), (4, 0, 2)]


@pytest.mark.parametrize("first", [0, 500_000])
def test_time_runs_on_over_a_reset(piped, clip, first):
    segments = piped(clip(range(1000, 1100)), clip(range(first, first + 100)))
    assert placed(segments) == [(0, 0, 2), (2, 0, 2), (4, 0, 2), (6, 0, 2)]
    assert [segment.discontinuity for segment in segments] == [False, False, True, False]


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg2video"])
def test_a_change_of_size_and_codec_loses_nothing(tmp_path, piped, clip, codec):
    before = encode(tmp_path / "before.ts", "libx264", seconds=4, options={"x264-params": "scenecut=0"}).read_bytes()
    after = clip(range(100, 200), codec)
    segments = piped(before, after)
    assert placed(segments) == [pytest.approx((start, 0, 2), abs=0.1) for start in (0, 2, 4, 6)]
    assert checksums(*(segment.data for segment in segments)) == checksums(before, after)


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_join_between_i_frames_starts_at_the_next(tmp_path, piped, clip, codec):
    video = clip(range(300), codec, gop=100)
    segments = piped(video[position(tmp_path, 10) + 77 :])
    assert placed(segments) == [(0, 0, 4), (4, 0, 4)]
    assert checksums(segments[0].data) == checksums(video)[100:200]


def test_lost_packets_are_a_gap_up_to_the_next_i_frame(tmp_path, piped, clip):
    video = clip(range(250))
    segments = piped(video[: position(tmp_path, 75)], video[position(tmp_path, 140) :])
    assert placed(segments) == [(0, 0, 2), (2, 0, 1), (6, 3, 2), (8, 0, 2)]


def test_a_variable_frame_rate_is_no_gap(piped, clip):
    times = [50 * second + frame for second in range(4) for frame in (0, 1, 2, 3, 25, 26, 27, 28, 29, 30)]
    segments = piped(clip(times, gop=10))
    assert [unseen for _, unseen, _ in placed(segments)] == [0] * len(segments)
    shown = [s.start + time - pictures(s.data)[0][0] for s in segments for time, _ in pictures(s.data)]
    assert shown == pytest.approx([time / 25 for time in times])


@pytest.mark.parametrize("data", [b"", b"words\n" * 1000, b"ffconcat version 1.0\nfile clip.ts\n"])
def test_input_that_is_not_video_is_refused(piped, clip, data):
    clip(range(50))
    with pytest.raises(VideoError, match=r"^standard input: "):
        piped(data)


def test_a_silent_pipe_is_an_outage_and_is_still_read(clip):
    reader, writer = os.pipe()
    with stdin(reader), Following("-", timeout=0.5) as source:
        assert source.until_down() == "standard input: no video for 0.5 s"
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(clip(range(100)))
        until(lambda: source.finished)
    os.close(reader)
    assert placed(source.segments) == [(0, 0, 2), (2, 0, 2)]


def test_a_backlog_is_bounded_and_what_it_drops_shows_as_a_gap(monkeypatch):
    monkeypatch.setattr(read_ahead, "READ_AHEAD_BYTES", 3)
    taken, sent = Event(), Event()

    def source():
        yield Segment("s", 0, b"x")
        taken.wait()
        yield from (Segment("s", sequence, b"x") for sequence in range(1, 10))
        sent.set()

    items = read_ahead.read_ahead(source(), Event(), can_wait=False, patience=None, silence=Outage(""))
    assert next(items).sequence == 0
    taken.set()
    sent.wait()
    assert [segment.sequence for segment in items] == [8, 9]
