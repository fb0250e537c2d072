"""Recorded DASH, from a disk and from a web server."""

import re

import pytest

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Lost
from reelwatch.sources.follow import follow_source, read_segments
from tests.sources.dashing import BY_NUMBER, adaptation, package, recorded, remux, timeline
from tests.sources.following import placed
from tests.video import sounds
from tests.video.sounds import Track, assert_heard, heard


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr("reelwatch.sources.renditions.RECORDED_PATIENCE", 60)
    monkeypatch.setattr("reelwatch.sources.hls.RETRY_PAUSES", ())


def assert_whole(segments, seconds=6):
    places = placed(segments)
    assert [start for start, _, _ in places] == pytest.approx(range(seconds), abs=0.1)
    assert {place[1:] for place in places} == {(0, 1)}


def read(folder, text):
    (folder / "own.mpd").write_text(text)
    return list(follow_source(str(folder / "own.mpd")))


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_timeline": "0"},
        {"media_seg_name": "$RepresentationID$-$Bandwidth$-$Time$.m4s"},
        {"use_template": "0"},
        {"single_file": "1"},
        {"video": "libvpx-vp9", "dash_segment_type": "webm"},
    ],
    ids=str,
)
def test_each_way_of_addressing_gives_every_second_with_its_sound(tmp_path, web, options, remote):
    codec = "libopus" if "video" in options else "aac"
    if "media_seg_name" in options:  # FFmpeg names AAC's first segment by a time that its manifest does not give
        codec = "flac"
    path = package(tmp_path / "a {b}", Track(codec), Track(codec, seed=1), **options)
    segments = list(read_segments(f"{web.url}/a {{b}}/tv.mpd" if remote else str(path)))
    assert_whole(segments)
    assert {segment.wall_time for segment in segments} == {None}
    for track in 0, 1:
        assert_heard(heard(segments), 0.2, 5.8, track=track, seed=track, may_lose=0.2)


@pytest.mark.parametrize("kind", ["mp4", "mp4 with no indexRange", "webm"])
def test_one_file_with_an_index(tmp_path, web, kind):
    webm, sets = kind == "webm", ""
    clip = tmp_path / f"clip.{kind[:4].strip()}"
    sounds.write(clip, Track("libopus" if webm else "aac"), video="libvpx" if webm else "libx264")
    for track in "video", "audio":
        options = {"movflags": "dash+global_sidx+delay_moov", "frag_duration": "1000000"}
        options = {"dash": "1", "cluster_time_limit": "1000"} if webm else options
        data = remux(clip, tmp_path / track, clip.suffix[1:], options, [track]).read_bytes()
        at = data.rindex(bytes.fromhex("1c53bb6b")) if webm else data.index(b"sidx") - 4
        end = len(data) if webm else at + int.from_bytes(data[at : at + 4])
        base = "" if "indexRange" in kind else f'<SegmentBase indexRange="{at}-{end - 1}"/>'
        sets += adaptation("", track, f"<Representation><BaseURL>{track}</BaseURL>{base}</Representation>")
    (tmp_path / "tv.mpd").write_text(recorded(sets))
    segments = list(read_segments(f"{web.url}/tv.mpd"))
    assert_whole(segments)
    assert_heard(heard(segments), 0.2, 5.8, may_lose=0.2)


def test_a_manifest_is_known_by_its_content(tmp_path, web, monkeypatch):
    text = package(tmp_path / "tv").read_text().replace("<MPD", "<!-- by a packager -->\n<MPD")
    (tmp_path / "tv/Manifest").write_text(text, "utf-8-sig")
    web.redirects["channel"] = "/tv/Manifest"
    monkeypatch.chdir(tmp_path)
    assert_whole(list(read_segments("tv/Manifest")))
    assert_whole(list(read_segments(f"{web.url}/channel")))


def test_periods_run_on_with_their_own_servers_codecs_and_sound(tmp_path):
    package(tmp_path / "show", Track())
    package(tmp_path / "advert", Track("libopus", seed=1), seconds=2, video="libvpx-vp9", dash_segment_type="webm")
    both = adaptation() + adaptation(kind="audio", representations='<Representation id="1"/>')
    later = both.replace('duration="1"', 'duration="1" startNumber="3" presentationTimeOffset="2"')
    periods = [("show", 2, both), ("advert", 2, both.replace("m4s", "webm")), ("show", 4, later)]
    text = "".join(f'<Period duration="PT{n}S"><BaseURL>{name}/</BaseURL>{sets}</Period>' for name, n, sets in periods)
    segments = read(tmp_path, recorded(f"<BaseURL>./</BaseURL>{text}", 8))
    assert_whole(segments, 8)
    assert [segment.sequence for segment in segments if segment.discontinuity] == [2, 4]
    assert_heard(heard(segments), 2.2, 3.8, seed=1, zero=2, may_lose=0.2)
    assert_heard(heard(segments), 4.2, 7.8, zero=2, may_lose=0.2)


def test_a_recording_lasts_from_the_start_of_its_first_period(tmp_path):
    package(tmp_path)
    assert_whole(read(tmp_path, recorded(f'<Period start="PT1H">{adaptation()}</Period>')))


def test_a_hole_in_a_timeline_and_a_missing_segment_are_gaps(tmp_path):
    package(tmp_path)
    (tmp_path / "chunk-stream0-00005.m4s").unlink()
    steps = timeline(0, 1).replace("</SegmentTimeline>", '<S t="3" n="4" d="1" r="-1"/></SegmentTimeline>')
    segments = read(tmp_path, recorded(adaptation(steps)))
    assert [(one.start, one.duration) for one in segments if isinstance(one, Lost)] == [(1, 2), (4, 1)]
    assert [one.start for one in segments if one.data] == [0, 3, 5]


def test_the_smallest_rendition_with_enough_lines_is_read_from_a_server_that_has_it(tmp_path, web):
    package(tmp_path / "backup")
    sizes = {"large": 1080, "0": 360, "small": 180}
    offers = "".join(f'<Representation id="{id}" height="{n}" width="{2 * n}"/>' for id, n in sizes.items())
    trick = '<EssentialProperty schemeIdUri="http://dashif.org/guidelines/trickmode"/>'
    others = adaptation(trick + BY_NUMBER, representations='<Representation id="trick" height="360"/>')
    servers = f"<BaseURL>gone/</BaseURL><BaseURL>{web.url}/backup/</BaseURL>"
    (tmp_path / "tv.mpd").write_text(recorded(servers + others + adaptation(representations=offers)))
    assert_whole(list(read_segments(f"{web.url}/tv.mpd")))
    assert set(re.findall(r"stream(\w+)", str(web.requests))) == {"0"}


def test_encrypted_sound_costs_the_video_nothing(tmp_path, caplog):
    package(tmp_path)
    locked = '<ContentProtection schemeIdUri="urn:mpeg:dash:mp4protection:2011"/>'
    assert_whole(read(tmp_path, recorded(adaptation() + adaptation(locked + BY_NUMBER, "audio"))))
    assert "encrypted with DRM (Common Encryption)" in caplog.text


WIDEVINE = '<ContentProtection schemeIdUri="urn:uuid:EDEF8BA9-79D6-4ACE-A3C8-27DCD51D21ED"/>'
REFUSED = {
    r"encrypted with DRM \(Widevine\)": recorded(adaptation(WIDEVINE + BY_NUMBER)),
    "it has a DOCTYPE": '<!DOCTYPE MPD [<!ENTITY a "s3cret">]>' + recorded(adaptation()),
    "line 1: ": recorded(adaptation())[:-20],
    "over 200,000 segments": recorded(adaptation(timeline(0, 10**15)), 10**11),
    "does not say how long": recorded(adaptation(), 0),
    "SegmentTemplate@duration needs": recorded(adaptation(BY_NUMBER.replace('"1"', '"s3cret"'))),
    "lists no video": recorded(adaptation(kind="audio")),
    "only name http": recorded("<BaseURL>file:///s3cret/</BaseURL>" + adaptation()),
    "only name http and": recorded(adaptation('<SegmentList duration="1"><SegmentURL media="file:a"/></SegmentList>')),
    "only name http and https": recorded("<Location>file:///s3cret.mpd</Location><Period/>"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_read_is_refused_in_one_line(tmp_path, web, cause):
    (tmp_path / "tv.mpd").write_text(REFUSED[cause])
    with pytest.raises(VideoError, match=cause) as raised:
        next(follow_source(f"{web.url}/tv.mpd?token=s3cret"))
    assert "s3cret" not in str(raised.value)
    assert "\n" not in str(raised.value)
