"""The picture that comes with an ended match."""

import json
from base64 import b64decode
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from reelwatch import Monitor
from reelwatch.match.track.evidence import CAPTION, GUTTER, HEADER
from reelwatch.match.track.shots import MAX_SHOTS, thinned
from reelwatch.sources.follow import read_segments
from reelwatch.video.decode import open_video
from tests.airing import FPS, cut, footage, place

ADVERT, FILLER = footage(1, 8), footage(2, 6)
INSET = 0.4, 0.1, 0.55, 0.55


def panels(match):
    """For each column, the stream's frame and the reference's."""
    sheet = cv2.imdecode(np.frombuffer(b64decode(match.evidence.partition(",")[2]), np.uint8), cv2.IMREAD_COLOR)
    picture = np.s_[CAPTION:-GUTTER, GUTTER // 2 : -GUTTER // 2]
    return [[half[picture] for half in np.vsplit(column, 2)] for column in np.hsplit(sheet[HEADER:], 3)]


def moment(panel, frames):
    """The second at which the frames look most like a panel."""

    def small(image):
        return cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), (40, 22), interpolation=cv2.INTER_AREA)[2:-2, 2:-2]

    alike = [np.corrcoef(small(panel).ravel(), small(frame).ravel())[0, 1] for frame in frames]
    assert max(alike) > 0.85
    return np.argmax(alike) / FPS


def test_it_shows_the_same_moments_of_both_from_start_to_end(studio, tmp_path):
    studio.add(advert=ADVERT)
    started, ended = studio.alerts(cut(FILLER, 0, 3) + ADVERT + cut(FILLER, 3, 5))
    assert started.match.evidence is None and len(ended.match.evidence) < 61_440
    assert "base64" not in repr(ended)
    seen, known = np.array([[moment(panel, ADVERT) for panel in column] for column in panels(ended.match)]).T
    assert seen == pytest.approx(known, abs=0.3)
    for panel in np.concatenate(panels(ended.match)):
        assert np.ptp(panel[8:-8, 8:-8], axis=2).mean() > 10  # in colour
    assert seen[0] < 2 and 2.5 < seen[1] < 5.5 and seen[2] > 5.8
    ended.match.save_evidence(tmp_path / "seen.jpg")
    assert cv2.imread(str(tmp_path / "seen.jpg")).shape[1] == 876
    with pytest.raises(ValueError, match="ended"):
        started.match.save_evidence(tmp_path / "none.jpg")


def test_an_inset_is_outlined(studio):
    studio.add(advert=ADVERT)
    grey = (cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) for frame in cut(ADVERT, 0, 6))
    (match,) = studio.matches([place(frame, INSET) for frame in grey])  # so that only the outline has colour
    for seen, _ in panels(match):
        rows, columns = np.nonzero(seen[..., 2].astype(int) - seen[..., 0] > 70)
        left, top = columns.min() / seen.shape[1], rows.min() / seen.shape[0]
        right, bottom = columns.max() / seen.shape[1], rows.max() / seen.shape[0]
        assert (left, top, right - left, bottom - top) == pytest.approx(INSET, abs=0.08)


def test_it_outlives_the_reference_and_the_monitor(studio):
    studio.add(advert=ADVERT)
    segments, monitor = list(read_segments(str(studio.record(ADVERT)))), Monitor(studio.catalog)
    for segment in segments[:3]:
        monitor.process(segment)
    snapshot = monitor.snapshot("channel")
    assert len(json.loads(snapshot)["tracks"][0]["shots"]) <= MAX_SHOTS
    studio.catalog.remove("advert")
    monitor = Monitor(studio.catalog)
    monitor.restore("channel", snapshot, [])
    (ended,) = monitor.process(segments[3])
    assert ended.reason == "reference_removed"
    for seen, known in panels(ended.match):
        assert moment(seen, ADVERT) == pytest.approx(moment(known, ADVERT), abs=0.3)


def test_it_causes_no_decoding(studio, monkeypatch):
    studio.add(advert=ADVERT)
    playlist, decoded = studio.record(cut(FILLER, 0, 3) + ADVERT), []

    def noting(data, **options):
        decoded.append((hash(data), options))
        return open_video(data, **options)

    monkeypatch.setattr("reelwatch.video.footage.open_video", noting)
    assert list(Monitor(studio.catalog).watch(playlist))[-1].match.evidence
    with_evidence = list(decoded)
    decoded.clear()
    monkeypatch.setattr("reelwatch.match.track.examine.keep_shots", lambda *_: None)
    assert list(Monitor(studio.catalog).watch(playlist))[-1].match.evidence is None
    assert decoded and decoded == with_evidence


def test_a_match_of_hours_keeps_a_few_shots_and_one_near_its_middle():
    shots = []
    for now in range(0, 6 * 3600, 2):
        shots = thinned([*shots, SimpleNamespace(stream_time=now)])
        times = [shot.stream_time for shot in shots]
        assert len(times) <= MAX_SHOTS and (times[0], times[-1]) == (0, now)
        assert now < 4 or min(abs(time / now - 0.5) for time in times) <= 0.25
