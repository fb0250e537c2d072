"""Transport streams with several programs, or whose video moves."""

import io
import random
import socket

import av
import numpy as np
import pytest
from pytest import approx

from reelwatch.model.errors import VideoError
from reelwatch.sources.follow import read_segments, stream_name
from reelwatch.video.decode import open_video
from reelwatch.video.footage import screen
from reelwatch.video.multiplex import Multiplex
from reelwatch.video.sound import read_sound
from tests.harness import until
from tests.sources.following import Following, piped, placed
from tests.video import sounds
from tests.video.numbered import number, write
from tests.video.transport import association, program_map

H264 = 0x1B


def packets_of(path, pid):
    """The packets of a file's video, under another PID."""
    packets = np.frombuffer(path.read_bytes(), np.uint8).reshape(-1, 188)
    packets = packets[(packets[:, 1] & 0x1F == 1) & (packets[:, 2] == 0)]
    packets[:, 1], packets[:, 2] = packets[:, 1] & 0xE0 | pid >> 8, pid & 0xFF
    return [packet.tobytes() for packet in packets]


@pytest.fixture(scope="module")
def multiplex(tmp_path_factory):
    """Program 9 shows an I-frame each second, and 5 every other. 2 is radio, and 1 is listed but was not recorded."""
    folder = tmp_path_factory.mktemp("multiplex")
    nine, five = (packets_of(write(folder / f"{gop}.ts", range(300), gop=gop), 0x100 + gop) for gop in (25, 50))
    tables = [
        association({9: 0x29, 1: 0x21, 5: 0x25, 2: 0x25}),
        program_map(9, 0x29, {0x100 + 25: H264}),
        program_map(2, 0x25, {0x300: 3}),
        program_map(5, 0x25, {0x100 + 50: H264}, padding=250),
    ]
    shares = [(at / len(run), packet) for run in (nine, five, tables * 30) for at, packet in enumerate(run)]
    return b"".join(packet for _, packet in sorted(shares, key=lambda pair: pair[0]))


def program_of(segment):
    with av.open(io.BytesIO(segment.data)) as container:
        frames = [packet.is_keyframe for packet in container.demux(video=0) if packet.size]
    return {25: 9, 50: 5}[len(frames) // sum(frames)]


@pytest.mark.parametrize("seed", range(6))
def test_the_lowest_program_with_video_is_taken_wherever_one_joins(multiplex, tmp_path, caplog, seed):
    path = tmp_path / "all.ts"
    path.write_bytes(multiplex[random.Random(seed).randrange(len(multiplex) // 3) :])
    assert {program_of(segment) for segment in [*read_segments(str(path)), *piped(path)]} == {5}
    assert caplog.text.count("has the programs 1, 2, 5, 9; 5 is taken") == 2


def test_a_program_can_be_chosen(multiplex, tmp_path, web, caplog):
    (tmp_path / "all.ts").write_bytes(multiplex)
    (tmp_path / "all.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:12\n#EXTINF:12,\nall.ts\n#EXT-X-ENDLIST\n")
    for source in ("all.ts", "all.m3u8", f"{web.url}/all.ts"):
        segments = list(read_segments(f"{source}#program=9"))
        assert {(segment.stream, program_of(segment)) for segment in segments} == {("all-9", 9)}
        assert sum(duration for _, _, duration in placed(segments)) == 12
    assert not caplog.text


def test_a_segment_from_another_packager_and_an_added_file_show_the_lowest_too(multiplex, tmp_path):
    assert [look.time for look in screen(multiplex).looks] == approx([0, 2, 4, 6, 8, 10])
    (tmp_path / "late.ts").write_bytes(multiplex[len(multiplex) // 24 :])
    with open_video(tmp_path / "late.ts") as video:
        assert number(next(video.sample()).luma) == 50


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("all.ts#program=4", "all.ts: has no program 4, only 1, 2, 5, 9"),
        ("all.ts#program=2", "all.ts: .*no video|all.ts: cannot be read as video"),
        ("all.ts#program=x", "all.ts: #program= takes a number"),
        ("a.mp4#program=1", "a.mp4: is not MPEG-TS"),
    ],
)
def test_a_program_that_cannot_be_had_is_refused(multiplex, tmp_path, source, cause):
    (tmp_path / "all.ts").write_bytes(multiplex)
    write(tmp_path / "a.mp4", range(5))
    with pytest.raises(VideoError, match=cause):
        list(read_segments(source))


def test_a_file_whose_own_name_ends_like_a_choice_is_just_a_file(tmp_path):
    write(tmp_path / "a.ts", range(50)).rename(tmp_path / "a#program=3")
    assert (stream_name("a#program=3"), len(list(read_segments("a#program=3")))) == ("a#program=3", 1)


def test_the_program_is_kept_when_a_lower_one_appears_and_missed_when_it_goes(multiplex):
    chosen, lower = Multiplex(), program_map(1, 0x21, {0x100 + 25: H264})
    for data in (multiplex, multiplex[:188] + lower + multiplex[188:]):
        passed = b"".join(chosen.read([data]))
        assert {int.from_bytes(passed[at + 1 : at + 3]) & 0x1FFF for at in range(0, len(passed), 188)} == {
            0,
            0x25,
            0x132,
        }
    with pytest.raises(VideoError, match="has no program 5, only 1"):
        list(chosen.read([association({1: 0x21}) + lower * 8]))


def test_a_reconnection_keeps_the_program(multiplex, caplog):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    lower = multiplex[:188] + program_map(1, 0x21, {0x100 + 25: H264})

    def send(data):
        for at in range(0, len(data), 7 * 188):
            sender.sendto(data[at : at + 7 * 188], address)

    with socket.socket(type=socket.SOCK_DGRAM) as sender, Following(f"udp://127.0.0.1:{address[1]}", 0.5) as source:
        for data in (multiplex, lower + multiplex):
            before = len(source.segments)
            until(lambda: send(data) or len(source.segments) > before)  # noqa: B023
            source.until_down()
    whole = [segment for segment in source.segments if screen(segment.data).duration == approx(2)]
    assert whole and {program_of(segment) for segment in whole} == {5}
    assert caplog.text.count("has the programs") == 1


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
@pytest.mark.parametrize("first", [3, 0, 500], ids=["running on", "reset", "far on"])
@pytest.mark.parametrize("suffix", ["ts", "m2ts"])
def test_video_that_moves_to_another_pid_is_read_to_its_end_with_its_sound(tmp_path, codec, first, suffix):
    moved = {"mpegts_start_pid": "400", "mpegts_service_id": "2" if first else "1"}
    before = sounds.write(tmp_path / "a.ts", sounds.Track(), seconds=3, first=1)
    after = sounds.write(
        tmp_path / "b.ts", sounds.Track(seed=1), seconds=4, first=1 + first, video=codec, options=moved
    )
    data, path = before.read_bytes() + after.read_bytes(), tmp_path / f"both.{suffix}"
    path.write_bytes(b"".join(bytes(4 * (suffix == "m2ts")) + data[at : at + 188] for at in range(0, len(data), 188)))
    segments = list(read_segments(str(path)))
    assert placed(segments) == placed(piped(path)) == [(0, 0, 2), (2, 0, 1), (3, 0, 2), (5, 0, 2)]
    with open_video(path) as video:
        origin = video.origin()
        assert (video.length, len(list(video.sample()))) == (approx(7), 70)
    for pieces in (sounds.heard(segments), list(read_sound(path, origin))):
        sounds.assert_heard(pieces, 0, 2.9)
        sounds.assert_heard(pieces, 3.1, 6.9, seed=1, zero=3)
