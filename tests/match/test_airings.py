"""One match for each airing, however the airings lie."""

import cv2
import pytest
from pytest import approx

from reelwatch import Monitor, Segment, VideoError
from reelwatch.sources.follow import read_segments
from reelwatch.synthetic import write_video
from tests.airing import black, branded, crop, cut, fade_in, fade_out, footage, hold, place, slide, times
from tests.video.transport import association

ADVERT, FILLER = footage(1, 10), footage(2, 10)


def the_airing(alerts):
    """The one match that stands. At most one guess came before it, and ended by naming it."""
    *guesses, final = (alert for alert in alerts if alert.kind == "ended")
    assert [(one.reason, one.match.better_fit) for one in guesses] in ([], [("overtaken", final.match.reference)])
    assert (final.reason, final.match.better_fit) == ("reference_ended", None)
    return final.match


def also(match):
    return {other.reference: other.tied for other in match.also}


def test_an_advert_aired_twice_a_second_apart_is_two_matches(studio):
    studio.add(advert=ADVERT)
    first, second = studio.matches(cut(FILLER, 0, 3) + ADVERT + cut(FILLER, 3, 4) + ADVERT + cut(FILLER, 4, 6))
    assert times(first) == approx((3, 13, 0, 10), abs=0.3)
    assert times(second) == approx((14, 24, 0, 10), abs=0.3)
    assert first.match_id != second.match_id
    assert first.coverage > 0.95


def test_an_excerpt_aired_twice_is_two_matches(studio):
    studio.add(advert=ADVERT)
    matches = studio.matches(cut(ADVERT, 2, 7) + black(1) + cut(ADVERT, 2, 7) + cut(FILLER, 0, 2))
    assert [times(match) for match in matches] == [approx((0, 5, 2, 7), abs=0.3), approx((6, 11, 2, 7), abs=0.3)]


@pytest.mark.parametrize("at", [1.5, 4.2, 5.0, 8.0])
@pytest.mark.parametrize(("taken_out", "put_in"), [(0.5, 0), (0, 0.5), (0.5, 0.5)])
def test_a_half_second_cut_leaves_one_match(studio, at, taken_out, put_in):
    studio.add(advert=ADVERT)
    copy = cut(ADVERT, 0, at) + cut(FILLER, 9, 9 + put_in) + cut(ADVERT, at + taken_out, 10)
    (match,) = studio.matches(cut(FILLER, 0, 3) + copy + cut(FILLER, 3, 9))
    assert times(match) == approx((3, 3 + len(copy) / 25, 0, 10), abs=1)


def test_minutes_through_cuts_and_fades_are_one_match(studio):
    size = 192, 108
    dark = [cv2.resize(frame, size) for frame in black(5)]
    acts = [fade_out(fade_in(footage(10 + act, 40, size))) + cut(dark, 0, 1 + act) for act in range(5)]
    film = [frame for act in acts for frame in act][: -len(dark)]
    studio.add(film=film)
    alerts = studio.alerts(footage(2, 3, size) + film + footage(3, 3, size))
    assert [alert.kind for alert in alerts] == ["started", *["updated"] * (len(alerts) - 2), "ended"]
    assert len(alerts) > 15
    assert len({alert.id for alert in alerts}) == len(alerts)
    assert len({alert.match.match_id for alert in alerts}) == 1
    assert times(alerts[-1].match) == approx((3, 213, 0, 210), abs=1)


def test_slides_are_found_and_placed_once_one_changes(studio):
    pages = (
        slide("Welcome to", "the harbour tour"),
        slide("Boats leave", "every hour", "from pier 4"),
        slide("Mind the", "step"),
    )
    talk = [frame for page in pages for frame in hold(page, 9)]
    studio.add(talk=talk)
    (match,) = studio.matches(cut(FILLER, 0, 3) + cut(talk, 3, 25) + cut(FILLER, 3, 6))
    assert times(match) == approx((3, 25, 3, 25), abs=0.6)


def test_a_title_card_is_found(studio):
    card = hold(slide("", "We will be right back"), 8)
    studio.add(card=card)
    (match,) = studio.matches(cut(FILLER, 0, 3) + card + cut(FILLER, 3, 6))
    assert times(match) == approx((3, 11, 0, 8), abs=0.6)


def test_two_references_side_by_side(studio):
    other = footage(3, 10)
    studio.add(left=ADVERT, right=other)
    both = [place(b, (0.5, 0.25, 0.5, 0.5), place(a, (0, 0.25, 0.5, 0.5))) for a, b in zip(ADVERT, other, strict=True)]
    left, right = sorted(studio.matches(both), key=lambda match: match.reference)
    assert left.edits.region == approx((0, 0.25, 0.5, 0.5), abs=0.03)
    assert right.edits.region == approx((0.5, 0.25, 0.5, 0.5), abs=0.03)
    assert [times(left), times(right)] == [approx((0, 10, 0, 10), abs=0.5)] * 2
    assert left.better_fit is right.better_fit is None


@pytest.mark.parametrize("aired", ["north", "south"])
def test_of_references_that_share_most_footage_the_best_fit_is_named(studio, aired):
    versions = {"north": ADVERT + footage(3, 3), "south": ADVERT + footage(4, 3)}
    studio.add(**versions)
    match = the_airing(studio.alerts(cut(FILLER, 0, 3) + versions[aired] + FILLER))
    (other,) = versions.keys() - {aired}
    assert (match.reference, match.ambiguous, also(match)) == (aired, False, {other: False})
    assert match.coverage > 0.95


def test_a_short_version_fits_better_than_the_long_one_it_was_cut_from(studio):
    studio.add(long=ADVERT + footage(3, 10), short=ADVERT)
    match = the_airing(studio.alerts(cut(FILLER, 0, 3) + ADVERT + FILLER))
    assert (match.reference, match.ambiguous, also(match)) == ("short", False, {"long": False})


def test_of_many_versions_one_is_named_and_the_rest_are_listed(studio):
    studio.add(**{f"v{number}": cut(ADVERT, 0, 6) + footage(20 + number, 2) for number in range(10)})
    match = the_airing(studio.alerts(cut(ADVERT, 0, 6) + footage(27, 2) + cut(FILLER, 0, 6)))
    assert (match.reference, match.ambiguous) == ("v7", False)
    assert also(match) == {f"v{number}": False for number in range(10) if number != 7}


def test_a_shared_intro_matches_for_its_length_only(studio):
    intro = cut(ADVERT, 0, 5)
    studio.add(episode=intro + footage(3, 15))
    (match,) = studio.matches(cut(FILLER, 0, 3) + intro + footage(4, 10))
    assert times(match) == approx((3, 8, 0, 5), abs=0.3)
    assert match.coverage == approx(0.25, abs=0.03)


def test_ended_says_why(studio):
    studio.add(advert=ADVERT)
    for frames, reason in (
        (ADVERT + cut(FILLER, 0, 2), "reference_ended"),
        (cut(ADVERT, 0, 5) + FILLER, "copy_ended"),
        (cut(ADVERT, 0, 6), "stream_ended"),
    ):
        assert [(alert.kind, alert.reason) for alert in studio.alerts(frames)] == [("started", None), ("ended", reason)]


def test_removing_a_reference_ends_its_match(studio):
    studio.add(advert=ADVERT)
    monitor, (first, second, *rest) = Monitor(studio.catalog), read_segments(str(studio.record(ADVERT)))
    assert [alert.kind for alert in monitor.process(first)] == ["started"]
    studio.catalog.remove("advert")
    assert [alert.reason for alert in monitor.process(second)] == ["reference_removed"]
    assert [alert for segment in rest for alert in monitor.process(segment)] == []


def test_a_match_outlasts_a_repeated_and_an_undecodable_segment(studio):
    studio.add(advert=ADVERT)
    monitor, segments = Monitor(studio.catalog), list(read_segments(str(studio.record(ADVERT))))
    alerts = [alert for number in (0, 1, 1, 0) for alert in monitor.process(segments[number])]
    with pytest.raises(VideoError):
        monitor.process(Segment("channel", 2, b"noise" * 100, start=4.0))
    alerts += [alert for segment in segments[3:] for alert in monitor.process(segment)] + monitor.end("channel")
    assert [alert.kind for alert in alerts] == ["started", "ended"]
    assert times(alerts[-1].match) == approx((0, 10, 0, 10), abs=0.3)
    assert monitor.take_stats().gap_seconds == approx(2)


def test_a_monitor_restored_before_every_segment_gives_the_same_alerts(studio):
    studio.add(advert=ADVERT, other=footage(3, 8))
    playlist = studio.record(cut(FILLER, 0, 3) + cut(ADVERT, 1, 9) + cut(FILLER, 3, 4) + footage(3, 6) + FILLER)
    segments, monitor, alerts = list(read_segments(str(playlist))), Monitor(studio.catalog), []
    for number, segment in enumerate(segments):
        snapshot, recent = monitor.snapshot("channel"), segments[number - monitor.lookback("channel") : number]
        monitor = Monitor(studio.catalog)
        monitor.restore("channel", snapshot, recent)
        alerts += monitor.process(segment)
    assert len(alerts) == 4
    assert alerts == list(Monitor(studio.catalog).watch(playlist))


def test_references_that_carry_a_streams_graphics_do_not_crowd_out_a_copy_under_them(studio):
    studio.add(advert=ADVERT, **{f"news{n}": [branded(frame) for frame in footage(30 + n, 12)] for n in range(4)})
    (match,) = studio.matches([branded(crop(frame, 0.2, 0.1, 0.7)) for frame in cut(ADVERT, 2, 8)])
    assert match.reference == "advert"
    assert times(match) == approx((0, 6, 2, 8), abs=0.5)


def test_a_source_that_fails_ends_its_matches_before_it_raises(studio, tmp_path):
    studio.add(advert=ADVERT)
    path, alerts = write_video(tmp_path / "channel.ts", cut(ADVERT, 0, 6)), []
    path.write_bytes(path.read_bytes() + association({2: 0x1000}))
    with pytest.raises(VideoError, match="has no program 1"):
        alerts.extend(Monitor(studio.catalog).watch(f"{path}#program=1"))
    assert [(alert.kind, alert.reason) for alert in alerts] == [("started", None), ("ended", "stream_interrupted")]
