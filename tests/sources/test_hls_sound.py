"""HLS gives its sound, whether that is in the video's segments or in renditions of its own."""

from threading import Event

import av
import numpy as np
import pytest

from reelwatch.sources.follow import read_segments
from reelwatch.sources.http import Fetcher
from reelwatch.sources.mpegts import cut_at
from reelwatch.video.sound import read_sound
from tests.sources.following import placed
from tests.sources.test_hls import END, playlist
from tests.sources.test_stream_time import checksums
from tests.video.sounds import Track, assert_heard, heard, write

WHOLE = [(0, 0, 2), (2, 0, 2), (4, 0, 2)]


def package(path, *tracks, kind="mpegts", length=2, flags="independent_segments", **settings):
    """Writes a playlist, and returns the lines of each of its entries. Packed audio is of the kind `packed`."""
    settings = {"first": 10} | settings
    if kind == "packed":
        return pack(path, *tracks, length, settings["first"])
    options = {"hls_time": str(length), "hls_list_size": "0", "hls_segment_type": kind, "hls_flags": flags}
    options["hls_fmp4_init_filename"] = f"{path.stem}.mp4"
    lines = write(path, *tracks, options=options, **settings).read_text().splitlines()
    header = [line for line in lines if line.startswith("#EXT-X-MAP")]
    return [
        "\n".join([*header, *lines[at : at + 2], ""]) for at, line in enumerate(lines) if line.startswith("#EXTINF")
    ]


def pack(path, track, length, first):
    parts, entries = {}, []
    with av.open(str(write(path.with_suffix(".ts"), track, video=None, first=first))) as container:
        for packet in container.demux():
            if packet.size:
                parts.setdefault(max(packet.pts / 90_000 - first, 0) // length, []).append(packet)
    for number, packets in enumerate(parts.values()):
        private = b"com.apple.streaming.transportStreamTimestamp\0" + (packets[0].pts % 2**33).to_bytes(8)
        tag = b"ID3\4\0\0" + (63).to_bytes(4) + b"PRIV" + len(private).to_bytes(4) + b"\0\0" + private
        (path.parent / f"{path.stem}{number}.{track.codec}").write_bytes(tag + b"".join(map(bytes, packets)))
        entries.append(f"#EXTINF:{length},\n{path.stem}{number}.{track.codec}\n")
    playlist(path.parent, *entries, END, name=path.name)
    return entries


def master(folder, *uris, default=0):
    lines = ['#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="other",NAME="x",DEFAULT=YES,URI="other.m3u8"']
    for number, uri in enumerate(uris):
        chosen = "YES" if number == default else "NO"
        lines.append(f'#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="{number}",DEFAULT={chosen},URI="{uri}"')
    return playlist(folder, *lines, '#EXT-X-STREAM-INF:BANDWIDTH=1,AUDIO="a"', "v.m3u8")


@pytest.mark.parametrize("kind", ["mpegts", "fmp4"])
def test_muxed_segments_pass_untouched(tmp_path, kind):
    package(tmp_path / "v.m3u8", Track(), kind=kind)
    segments = list(read_segments(str(tmp_path / "v.m3u8")))
    assert segments[1].data.endswith(next(tmp_path.glob("v1.*")).read_bytes())
    assert_heard(heard(segments), 0, 6)


def test_segments_that_are_cut_again_keep_their_sound(tmp_path):
    def without_b_frames(video):
        video.codec_context.options = {"x264-params": "scenecut=0:bframes=0"}

    package(tmp_path / "v.m3u8", Track(), length=1.5, flags="split_by_time", seconds=9, prepare=without_b_frames)
    assert_heard(heard(read_segments(str(tmp_path / "v.m3u8"))), 0, 9)


def test_sound_that_is_stored_round_a_cut_stays_whole(tmp_path):
    data = write(tmp_path / "clip.ts", Track(), seconds=2, first=10).read_bytes()
    packets = np.frombuffer(data, np.uint8).reshape(-1, 188)
    within = np.flatnonzero((packets[:, 1] == 0x01) & (packets[:, 2] == 0x01))[10]  # goes on with the sound's PES
    before, after = cut_at(data, within * 188)
    pieces = [piece for part in (before, data[: 3 * 188] + after) for piece in read_sound(part, 10)]
    assert len(before) + len(after) == len(data)
    assert_heard(pieces, 0, 2, may_lose=0.01)


@pytest.mark.parametrize(
    ("video", "sound", "codec", "length", "first"),
    [
        ("fmp4", "fmp4", "aac", 2, 10),
        ("fmp4", "fmp4", "eac3", 5, 10),
        ("fmp4", "fmp4", "libopus", 0.7, 10),
        ("mpegts", "mpegts", "aac", 3, 10),
        ("mpegts", "mpegts", "mp2", 0.7, 2**33 // 90_000 - 2),
        ("mpegts", "packed", "aac", 1.3, 2**33 // 90_000 - 2),
        ("mpegts", "packed", "ac3", 3, 10),
        ("mpegts", "packed", "eac3", 2, 10),
    ],
)
def test_separate_sound_is_put_into_each_segment(tmp_path, web, caplog, video, sound, codec, length, first):
    package(tmp_path / "v.m3u8", kind=video, first=first)
    package(tmp_path / "a.m3u8", Track(codec), kind=sound, length=length, video=None, first=first)
    master(tmp_path, "a.m3u8")
    segments = list(read_segments(f"{web.url}/tv.m3u8"))
    assert placed(segments) == WHOLE
    plain = read_segments(str(tmp_path / "v.m3u8"))
    assert checksums(*(s.data for s in segments)) == checksums(*(s.data for s in plain))
    for segment in segments:
        assert_heard(heard([segment]), segment.start, segment.start + 2)
    assert not caplog.text


def test_languages_come_default_first_and_keep_their_numbers(tmp_path):
    package(tmp_path / "v.m3u8")
    for seed in range(5):
        package(tmp_path / f"{seed}-.m3u8", Track("mp2", seed), video=None)
    (tmp_path / "2-1.ts").unlink()
    pieces = heard(read_segments(master(tmp_path, *(f"{seed}-.m3u8" for seed in range(5)), default=2)))
    assert {piece.track for piece in pieces} == {0, 1, 2, 3}
    for track, seed in enumerate([2, 0, 1, 3]):
        assert_heard(pieces, 0 if track else 4.1, 6, track=track, seed=seed)


def test_timestamps_that_start_again_take_their_own_sound(tmp_path):
    videos, sounds = [], []
    for seed in range(3):
        videos += ["#EXT-X-DISCONTINUITY", *package(tmp_path / f"v{seed}-.m3u8", seconds=4)]
        sounds += [
            "#EXT-X-DISCONTINUITY",
            *package(tmp_path / f"a{seed}-.m3u8", Track("mp2", seed), video=None, seconds=4),
        ]
    playlist(tmp_path, *videos, END, name="v.m3u8")
    playlist(tmp_path, *sounds, END, name="a.m3u8")
    for lost in tmp_path.glob("a1-*.ts"):
        lost.unlink()
    pieces = heard(read_segments(master(tmp_path, "a.m3u8")))
    assert_heard(pieces, 0, 4)
    assert not [piece for piece in pieces if piece.end > 4.1 and piece.start < 7.9]
    assert_heard(pieces, 8, 12, seed=2, zero=8)


@pytest.mark.parametrize("kind", ["mpegts", "fmp4"])
def test_live_sound_that_is_listed_late_comes_with_a_later_segment(tmp_path, web, caplog, kind):
    videos = package(tmp_path / "v.m3u8", kind=kind, seconds=12)
    sounds = package(tmp_path / "a.m3u8", Track(), kind=kind, length=3, video=None, seconds=12)
    master(tmp_path, "a.m3u8")
    source, segments = read_segments(f"{web.url}/tv.m3u8"), []
    for newest in range(2, 6):  # joined at 4 s, where the sound's window still reaches back to 0
        end = [END] * (newest == 5)
        playlist(tmp_path, *sounds[: (2 * newest + 2) // 3], *sounds[4:] * len(end), *end, name="a.m3u8")
        playlist(tmp_path, *videos[2 : newest + 1], *end, name="v.m3u8")
        segments.append(next(source))
    source.close()
    assert placed(segments) == [*WHOLE, (6, 0, 2)]
    assert_heard(heard(segments), 0, 8, zero=-4)
    assert not caplog.text


@pytest.mark.parametrize(
    "fault", ["no playlist", "no segments", "garbage", "encrypted", "local", "other clock", "hangs"]
)
def test_sound_that_fails_costs_one_warning_and_no_video(tmp_path, web, caplog, monkeypatch, fault):
    package(tmp_path / "v.m3u8")
    entries = package(tmp_path / "a.m3u8", Track("mp2"), video=None, first=9000 if fault == "other clock" else 10)
    master(tmp_path, (tmp_path / "a.m3u8").as_uri() if fault == "local" else "a.m3u8?token=s3cret")
    for file in tmp_path.glob({"no playlist": "a.m3u8", "no segments": "a*.ts", "garbage": "a*.ts"}.get(fault, "none")):
        file.write_bytes(b"words" * 999) if fault == "garbage" else file.unlink()
    if fault == "encrypted":
        playlist(tmp_path, '#EXT-X-KEY:METHOD=AES-128,URI="key"', *entries, END, name="a.m3u8")
    over, read = Event(), Fetcher.read
    if fault == "hangs":
        monkeypatch.setattr(
            Fetcher, "read", lambda *given, **more: ("/a0." in given[1] and over.wait(), read(*given, **more))[1]
        )
    segments = list(read_segments(f"{web.url}/tv.m3u8".replace("//", "//user:s3cret@")))
    over.set()
    assert segments == list(read_segments(str(tmp_path / "v.m3u8"), "tv"))
    assert len(caplog.records) == 1
    assert "without the sound" in caplog.text
    assert "s3cret" not in caplog.text
