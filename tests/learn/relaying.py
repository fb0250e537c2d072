"""A feed and its relays, on generated footage."""

from functools import cache

import cv2
from pytest import approx

from reelwatch.synthetic import write_video
from tests.airing import cut, footage

SIZE = 192, 108


@cache
def feed():
    return footage(1, 96, SIZE)


def filler(seed, seconds):
    return footage(seed, seconds, SIZE) if seconds else []


def disguised(frames):
    return [cv2.resize(cv2.flip(frame, 1)[8:100, 14:178], SIZE) for frame in frames]


def relay(lag, start, end, disguise=list, after=0):
    """Shows the feed from `start` to `end`, `lag` seconds after the feed does, with other footage around it."""
    return filler(100 + lag, start + lag) + disguise(cut(feed(), start, end)) + filler(300 + lag, after)


def record(folder, **streams):
    return [write_video(folder / f"{name}.mp4", frames) for name, frames in streams.items()]


def credited(stream, lag, start, end, reference="feed"):
    return stream, reference, approx((start + lag, end + lag, start, end), abs=0.5)


def repeats(events):
    """The repeats that ended, each of which must have started once and ended once."""
    found = {
        kind: [e["data"] for e in events if e["type"] == f"reelwatch.repeat.{kind}"] for kind in ("started", "ended")
    }
    ids = [sorted(data["match_id"] for data in found[kind]) for kind in found]
    assert ids[0] == ids[1] == sorted(set(ids[0]))
    times = "stream_start", "stream_end", "reference_start", "reference_end"
    return sorted((data["stream"], data["reference"], tuple(map(data.get, times))) for data in found["ended"])
