"""Encodings and faults that real recordings have, through the commands."""

import av
import pytest
from pytest import approx

from reelwatch import Monitor
from reelwatch.match.close import twins
from reelwatch.sources.follow import read_segments
from reelwatch.video.footage import screen
from tests.airing import SIZE, footage
from tests.harness import ended, invoke, objects
from tests.sources.following import piped, placed
from tests.video import sounds
from tests.video.fields import bare_fields
from tests.video.numbered import number, write

ADVERT = footage(1, 6)
AIRING = footage(2, 5) + ADVERT + footage(3, 3)
REFRESH = "intra-refresh=1:repeat-headers=1:bframes=0:keyint=50"


def encode(path, frames, codec, params, rate=25):
    with av.open(str(path), "w") as output:
        options = {"preset": "veryfast", f"{codec.removeprefix('lib')}-params": f"scenecut=0:{params}"}
        video = output.add_stream(codec, rate, options, width=frames[0].shape[1], height=frames[0].shape[0])
        for image in frames:
            output.mux(video.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        output.mux(video.encode(None))
    return path


def watch(source, data):
    result = invoke("watch", source, "--data", data, "--json", "--no-metrics")
    assert result.exit_code == 0, result.stderr
    events = objects(result.stdout)
    gaps = [event["data"] for event in events if event["type"].endswith("gap")]
    return ended(events), gaps


@pytest.mark.parametrize("long", [False, True], ids=["short reference", "long reference"])
@pytest.mark.parametrize("params", [REFRESH, "open-gop=1:keyint=24:bframes=3:b-adapt=0"])
def test_an_advert_is_found_whole(studio, tmp_path, monkeypatch, params, long):
    studio.add(advert=ADVERT)
    if long:
        monkeypatch.setattr(twins, "SHORT_SECONDS", 0)
    alerts = Monitor(studio.catalog).watch(encode(tmp_path / "air.ts", AIRING, "libx264", params))
    (match,) = [alert.match for alert in alerts if alert.kind == "ended"]
    assert (match.stream_start, match.stream_end, match.coverage) == approx((5, 11, 1), abs=0.11)
    assert (len(match.parts), match.differences, match.edits.perspective) == (1, (), False)


def test_an_intra_refresh_that_is_joined_late_starts_when_its_picture_is_whole(studio, tmp_path):
    studio.add(advert=ADVERT)
    whole = encode(tmp_path / "air.ts", AIRING, "libx264", REFRESH)
    with av.open(str(whole)) as container:
        position = list(container.demux())[20].pos
    (tmp_path / "late.ts").write_bytes(whole.read_bytes()[position:])
    (match,), gaps = watch("late.ts", tmp_path / "catalog")
    assert (match["stream_start"], match["stream_end"], gaps) == (approx(1, abs=0.1), approx(7, abs=0.1), [])


def test_another_monitor_takes_over_an_intra_refresh_in_mid_match(studio, tmp_path):
    studio.add(advert=ADVERT)
    segments = list(read_segments(str(encode(tmp_path / "air.ts", AIRING, "libx264", REFRESH))))
    one, other = Monitor(studio.catalog), Monitor(studio.catalog)
    for segment in segments[:4]:
        one.process(segment)
    other.restore("air", one.snapshot("air"), segments[:4])
    alerts = [[alert for segment in segments[4:] for alert in monitor.process(segment)] for monitor in (one, other)]
    assert alerts[0] == alerts[1] != []


@pytest.mark.parametrize("name", ["a.ts", "a.mp4", "a.m3u8"])
def test_sound_keeps_its_time_behind_a_run_up(tmp_path, name):
    def refresh(video):
        video.codec_context.options = {"x264-params": f"scenecut=0:{REFRESH}"}

    segments = list(read_segments(str(sounds.write(tmp_path / name, sounds.Track(), prepare=refresh))))
    assert [segment.run_up for segment in segments] == [0, 1, 1]
    for one in sounds.footage(segments):
        sounds.assert_heard(one.sound(), one.start, one.end, may_lose=0.1)


def test_hevc_that_marks_its_recovery_points_is_cut_at_them(tmp_path):
    whole = write(tmp_path / "a.hevc", range(150), "libx265", params=":intra-refresh=1:repeat-headers=1").read_bytes()
    recovery_point, first_slice = b"\0\0\1\x4e\x01\x06\x01\x90\x80", b"\0\0\1\x02\x01"
    head, *refreshes = whole.split(parameters := b"\0\0\1\x40\x01")[1:]
    marked = [refresh.replace(first_slice, recovery_point + first_slice, 1) for refresh in refreshes]
    (tmp_path / "b.hevc").write_bytes(parameters.join([b"", head, *marked]))
    segments = list(read_segments("b.hevc"))
    assert [number(screen(segment.data, segment.run_up).looks[0].luma) for segment in segments] == [0, 50, 100]


def test_hevc_in_fields_has_the_shape_of_its_frames(studio, tmp_path):
    fields = [frame[parity::2].copy() for frame in AIRING for parity in (0, 1)]
    path = encode(tmp_path / "air.ts", fields, "libx265", "interlace=tff:keyint=100:log-level=none", rate=50)
    assert screen(next(read_segments(str(path))).data).looks[0].aspect == approx(SIZE[0] / SIZE[1])
    assert studio.catalog.add(path).reference.aspect == approx(SIZE[0] / SIZE[1], abs=0.001)


def test_bare_video_without_timing_is_taken_at_25_frames_a_second(tmp_path):
    (path := tmp_path / "camera.264").write_bytes(bare_fields(300, timed=False))
    assert placed(read_segments(str(path))) == placed(piped(path)) == [(start, 0, 2) for start in range(0, 12, 2)]
    (added,) = objects(invoke("add", path, "--json").stdout)
    assert added["duration"] == 12


def test_an_assumed_frame_rate_is_said_once_and_a_stated_one_is_kept(tmp_path, caplog):
    (tmp_path / "camera.264").write_bytes(bare_fields(100, timed=False))
    assert len(list(read_segments("camera.264"))) == 2
    assert placed(read_segments(str(write(tmp_path / "slow.264", range(40), fps=10, gop=20)))) == [(0, 0, 2), (2, 0, 2)]
    assert caplog.messages == ["camera.264 gives no frame rate, so 25 frames a second are assumed"]


@pytest.mark.parametrize("name", ["half.mp4", "half.mov", "half.mkv", "half.avi"])
def test_half_a_download_is_no_reference_and_as_a_recording_ends_in_a_gap(demo_catalog, tmp_path, name):
    path = sounds.write(tmp_path / name, sounds.Track("ac3"), seconds=20, options={"movflags": "faststart"})
    assert invoke("add", path, "--id", "whole").exit_code == 0 and watch(path, demo_catalog) == ([], [])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    result = invoke("add", path)
    assert result.exit_code == 1 and f"{name}: is incomplete, as after a broken download" in result.stderr
    _, (gap,) = watch(path, demo_catalog)
    assert (gap["stream_start"], gap["stream_end"]) == (approx(10, abs=1.5), approx(20, abs=0.2))
    assert "the file is incomplete" in gap["cause"]


@pytest.mark.parametrize("command", ["add", "watch"])
def test_an_mp4_that_lacks_its_index_is_refused_with_that_cause(demo_catalog, tmp_path, command):
    path = write(tmp_path / "half.mp4", range(300))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    result = invoke(command, path, *["--data", demo_catalog, "--no-metrics"] * (command == "watch"))
    assert result.exit_code == 1 and "an MP4 with no usable index" in result.stderr


def test_frames_that_are_missing_within_a_segment_are_a_gap(demo_catalog, tmp_path):
    write(tmp_path / "a.ts", [*range(20), *range(150, 230)], gop=100)
    _, (gap,) = watch("a.ts", demo_catalog)
    assert (gap["stream_start"], gap["stream_end"], gap["reason"]) == (approx(0.8), approx(6), "missing")
