"""Whom relays are credited to, through the command line."""

import pytest

from tests.airing import cut
from tests.harness import invoke, objects
from tests.learn.relaying import credited, disguised, feed, filler, record, relay, repeats


def watch(*arguments):
    result = invoke("watch", *arguments, "--json", "--no-metrics", "--processes", 1)
    assert result.exit_code == 0, result.stderr
    return objects(result.stdout)


def test_three_relays_each_repeat_the_feed_though_they_are_more_like_each_other(tmp_path):
    lags = {"a": 12, "b": 24, "c": 36}
    relays = {name: relay(lag, 0, 12, disguised) for name, lag in lags.items()}
    events = watch("--learn", "5m", *record(tmp_path, **relays, feed=cut(feed(), 0, 14)))
    assert repeats(events) == [credited(name, lag, 0, 12) for name, lag in lags.items()]


@pytest.mark.parametrize("disguise", [list, disguised])
def test_relays_ahead_of_the_original_are_credited_to_it_though_they_end_first(tmp_path, disguise):
    lags = {"a": -60, "b": -25, "c": -3}
    relays = {name: relay(lag, 62, 86, disguise) for name, lag in lags.items()}
    events = watch("--learn", "5m", "--original", "feed", *record(tmp_path, **relays, feed=feed()))
    assert repeats(events) == [credited(name, lag, 62, 86) for name, lag in lags.items()]
    ended = [event["data"] for event in events if event["type"] == "reelwatch.repeat.ended"]
    assert {(data["reason"], data["edits"]["mirrored"], len(data["parts"])) for data in ended} == {
        ("stream_ended", disguise is disguised, 1)
    }


@pytest.mark.parametrize("disguise", [list, disguised])
def test_relays_level_with_the_original_and_behind_it_are_credited_to_it(tmp_path, disguise):
    lags = {"a": 0, "b": 4, "c": 15, "d": 40}
    relays = {name: relay(lag, 2, 22, disguise, after=6) for name, lag in lags.items()}
    events = watch("--learn", "40s", "--original", "feed", *record(tmp_path, **relays, feed=cut(feed(), 0, 70)))
    assert repeats(events) == [credited(name, lag, 2, 22) for name, lag in lags.items()]


def test_a_relay_further_behind_than_the_learned_duration_is_not_reported(tmp_path):
    streams = record(tmp_path, late=relay(40, 0, 8), feed=cut(feed(), 0, 50))
    assert repeats(watch("--learn", "20s", "--original", "feed", *streams)) == []


def test_a_relay_that_jumps_from_ahead_to_behind_loses_neither_piece(tmp_path):
    jumping = cut(feed(), 50, 66) + filler(7, 6) + cut(feed(), 2, 14)
    found = repeats(watch("--learn", "5m", "--original", "feed", *record(tmp_path, a=jumping, feed=cut(feed(), 0, 70))))
    assert found == [credited("a", -50, 50, 66), credited("a", 20, 2, 14)]


def test_footage_that_no_original_airs_is_still_a_repeat(tmp_path):
    advert = filler(5, 8)
    streams = record(tmp_path, a=advert + filler(6, 4), b=filler(7, 14) + advert, feed=cut(feed(), 0, 30))
    assert repeats(watch("--learn", "5m", "--original", "feed", *streams)) == [credited("b", 14, 0, 8, "a")]


def test_listed_originals_repeat_only_themselves_and_the_earlier_is_credited(tmp_path):
    shared = cut(feed(), 0, 10)
    record(tmp_path, feed=shared + filler(5, 10) + shared, backup=relay(12, 0, 10), a=relay(40, 0, 10))
    (listed := tmp_path / "streams.csv").write_text("source,original\nfeed.mp4,yes\nbackup.mp4,TRUE\na.mp4,\n")
    found = repeats(watch("--learn", "5m", "--streams", listed))
    assert found == [credited("a", 40, 0, 10), credited("feed", 20, 0, 10)]


def test_the_wall_clock_says_which_airing_was_the_earliest(tmp_path):
    record(tmp_path, feed=relay(12, 0, 10), a=cut(feed(), 0, 10), b=relay(30, 0, 10))
    rows = "source,start_time", "feed.mp4,2026-03-01T18:00:00", "a.mp4,2026-03-01T18:00:30", "b.mp4,2026-03-01T18:00:30"
    (listed := tmp_path / "streams.csv").write_text("\n".join(rows) + "\n")
    assert repeats(watch("--learn", "5m", "--streams", listed)) == [credited("b", 18, 12, 22)]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [(["--original", "feed"], "needs --learn"), (["--learn", "5m", "--original", "fed"], "'fed' is not the name")],
)
def test_an_original_must_be_a_stream_that_is_learned(options, complaint):
    result = invoke("watch", "feed.mp4", *options)
    assert result.exit_code == 2 and complaint in result.stderr
