"""Whatever is done to a recording's bytes, reading it gives pictures or a clear error."""

import random
from contextlib import suppress

import pytest

from reelwatch.model.errors import VideoError
from reelwatch.sources.follow import read_segments
from reelwatch.video.decode import open_video
from reelwatch.video.footage import Footage, screen
from tests.fuzz.damage import damaged
from tests.sources.following import piped
from tests.video import sounds
from tests.video.fields import write_fields
from tests.video.numbered import write

RECORDINGS = {
    "fields.ts": lambda path: write_fields(path, 8, gop=3),
    "refresh.ts": lambda path: write(path, range(120), gop=20, params=":intra-refresh=1"),
    "refresh.mkv": lambda path: write(path, range(120), gop=20, params=":intra-refresh=1"),
    "sound.ts": lambda path: sounds.write(path, sounds.Track(), seconds=3),
    "sound.mp4": lambda path: sounds.write(path, sounds.Track(), seconds=3, options={"movflags": "faststart"}),
}


@pytest.mark.parametrize("name", RECORDINGS)
def test_damage_anywhere(tmp_path, name):
    whole, chance, path, seen = RECORDINGS[name](tmp_path / name).read_bytes(), random.Random(name), tmp_path / name, 0
    (tmp_path / "list.m3u8").write_text(f"#EXTM3U\n#EXTINF:3,\n{name}\n#EXTINF:3,\n{name}\n#EXT-X-ENDLIST\n")
    for _ in range(25):
        path.write_bytes(damaged(whole, chance)[: chance.choice([None, None, chance.randrange(len(whole))])])
        for read in (lambda: read_segments(name), lambda: read_segments("list.m3u8"), lambda: piped(path)):
            with suppress(VideoError):
                for segment in read():
                    footage = Footage.place(segment.data, screen(segment.data, segment.run_up), segment.start)
                    assert footage.start >= 0 and footage.looks
                    seen += len(footage.pictures(exact=False)) + len(footage.sound())
        with suppress(VideoError), open_video(path) as video:
            assert video.length > 3600 or list(video.sample())
    assert seen
