"""Segment bytes are untrusted."""

import os
import random

import av
import numpy as np
import pytest

from reelwatch import Monitor, Segment, VideoError
from reelwatch.sources.follow import read_segments
from reelwatch.synthetic import write_video
from reelwatch.video.footage import screen
from tests.airing import Studio, footage

SIZE = 192, 108

POINTERS = {
    "playlist": "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{target}\n#EXT-X-ENDLIST\n",
    "master playlist": "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1000\n{target}\n",
    "concat list": "ffconcat version 1.0\nfile '{target}'\n",
    "dash": (
        '<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" profiles="urn:mpeg:dash:profile:isoff-on-demand:2011">'
        '<Period><AdaptationSet mimeType="video/mp2t"><Representation id="1" bandwidth="1">'
        "<BaseURL>{target}</BaseURL></Representation></AdaptationSet></Period></MPD>"
    ),
}


@pytest.mark.parametrize("kind", POINTERS)
def test_a_payload_that_names_a_file_or_an_address_opens_neither(kind, tmp_path, web, monkeypatch):
    clip = write_video(tmp_path / "clip.ts", footage(1, 2, SIZE))
    assert screen(clip.read_bytes()).looks
    os.utime(clip, (0, clip.stat().st_mtime))  # any read moves an access time that is this old
    monkeypatch.chdir(tmp_path)
    for target in (clip.name, clip, f"file:{clip}", f"{web.url}/clip.ts"):
        with pytest.raises(VideoError, match="not a video that can be read"):
            screen(POINTERS[kind].format(target=target).encode())
    assert web.requests == []
    assert clip.stat().st_atime == 0


def test_frames_past_the_pixel_limit_are_refused(tmp_path):
    path = write_video(tmp_path / "huge.ts", [np.zeros((4400, 8208, 3), np.uint8)])
    with pytest.raises(VideoError, match=r"8208x4400 pixels; the limit is 35,651,584"):
        screen(path.read_bytes())


def test_a_track_that_appears_in_mid_segment_does_no_harm(tmp_path):
    late = tmp_path / "late.ts"
    with av.open(str(late), "w", container_options={"mpegts_start_pid": "700"}) as output:
        for sound in [output.add_stream("mp2", 48_000) for _ in range(8)]:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 9216), np.int16), "s16", "stereo")
            silence.sample_rate = 48_000
            output.mux(sound.encode(silence) + sound.encode(None))
    data = write_video(tmp_path / "clip.ts", footage(1, 2, SIZE)).read_bytes() + late.read_bytes()
    assert [screen(data).duration for _ in range(20)] == [pytest.approx(2)] * 20


@pytest.mark.parametrize("name", ["air.m3u8", "air.mp4"])
def test_a_damaged_segment_is_refused_or_partly_used_and_its_stream_goes_on(tmp_path, name):
    advert, rng, studio = footage(1, 6, SIZE), random.Random(1), Studio(tmp_path)
    segments = [segment.data for segment in read_segments(str(write_video(tmp_path / name, advert)))]
    with studio.catalog:
        studio.add(advert=advert)
        monitor, refused = Monitor(studio.catalog), 0
        for number in range(60):
            data = bytearray(segments[number % 3])
            for _ in range(rng.choice([1, 10, 200])):
                data[rng.choice([rng.randrange(len(data)), rng.randrange(-900, 900)])] = rng.randrange(256)
            try:
                monitor.process(Segment("s", number, bytes(data[: rng.choice([None, len(data) // 2, 300])])))
            except VideoError:
                refused += 1
        assert 0 < refused < 60
        alerts = [monitor.process(Segment("s", 100 + n, data, start=9000.0 + 2 * n)) for n, data in enumerate(segments)]
        last = [alert for raised in [*alerts, monitor.end("s")] for alert in raised][-1]
    assert (last.kind, last.match.coverage) == ("ended", pytest.approx(1, abs=0.1))
