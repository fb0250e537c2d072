"""Policies from the command line, on a local catalog and on the real broker."""

import dataclasses
import itertools
import json
import shutil

import pytest

from reelwatch import Catalog, Policy, ingest
from reelwatch.model.reference import Learned
from reelwatch.sources.follow import read_segments
from reelwatch.synthetic import scene, write_video
from tests.app.test_workers import aired, finished
from tests.harness import ended, invoke, objects, until

EMPTY = {"metadata": {}, "min_seconds": 0, "authorized": [], "excluded": [], "expires": None}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return [write_video(folder / f"{name}.mp4", scene(n, 3, (160, 96), 10), 10) for n, name in enumerate("ab")]


@pytest.fixture(params=["local", "kafka"])
def run(request):
    options = request.getfixturevalue("cluster").options if request.param == "kafka" else []
    return lambda *arguments: invoke(*arguments, *options)


def only(result):
    assert result.exit_code == 0, result.stderr
    (line,) = objects(result.stdout)
    return line


def test_a_policy_is_set_shown_changed_and_cleared_without_the_video(run, clips):
    options = "--metadata title=a=b --metadata owner=Acme --min-seconds 1,5 --authorized one,two --authorized three"
    run("add", shutil.copy(clips[0], "a.mp4"), *options.split(), "--excluded", "0-0:01", "--expires", "2999-03-31")
    shutil.move("a.mp4", "gone")
    policy = {
        "metadata": {"title": "a=b", "owner": "Acme"},
        "min_seconds": 1.5,
        "authorized": ["one", "two", "three"],
        "excluded": [[0, 1]],
        "expires": "2999-04-01T00:00:00Z",
    }
    listed = only(run("list", "--json"))
    assert (listed["policy"], listed["expired"]) == (policy, False)

    changed = run(
        "policy", "typo", "a", "--metadata", "owner=", "--authorized", "none", "--expires", "2020-01-01T12:00"
    )
    assert changed.exit_code == 1 and "'typo': there is no such reference" in changed.stderr
    shown = only(run("policy", "a", "--json"))
    assert shown["policy"] == policy | {
        "metadata": {"title": "a=b"},
        "authorized": [],
        "expires": "2020-01-01T12:00:00Z",
    }
    assert shown["expired"] and "EXPIRED 2020-01-01T12:00:00Z" in run("list").stdout
    assert only(run("policy", "a", "--clear", "--json"))["policy"] == only(run("list", "--json"))["policy"] == EMPTY


def test_adding_again_changes_only_the_fields_that_are_given(run, clips, monkeypatch):
    def add(clip, *options):
        added = only(run("add", clip, "--id", "x", "--json", *options))
        return added["outcome"], added["policy"]["min_seconds"], added["policy"]["authorized"]

    assert add(clips[0], "--min-seconds", 2) == ("added", 2, [])
    with monkeypatch.context() as patch:
        patch.delattr(ingest, "FileReader")
        assert add(clips[0], "--authorized", "one") == ("updated", 2, ["one"])
        assert add(clips[0]) == ("unchanged", 2, ["one"])
    assert add(clips[1], "--replace") == ("replaced", 2, ["one"])
    assert add(clips[0], "--replace", "--min-seconds", 1) == ("replaced", 1, ["one"])


def test_the_ids_of_learned_streams_are_refused(run, clips):
    refused = run("add", clips[0], "--id", "learned:x")
    assert refused.exit_code == 1 and "kept for learned streams" in refused.stderr
    assert run("list", "--json").stdout == ""


def test_the_library_takes_a_policy_and_the_commands_pass_over_learned_streams(clips):
    with Catalog("reelwatch-data") as catalog:
        reference = catalog.add(clips[0], policy=Policy(min_seconds=2)).reference
        assert catalog.add(clips[0]).reference.policy == Policy(min_seconds=2)
        assert catalog.add(clips[0], policy=Policy()).outcome == "updated"
        with catalog.writer() as writer:
            writer.commit(dataclasses.replace(reference, id="learned:x", blocks=0, learned=Learned("one", "e", 0)))
    assert only(invoke("list", "--json"))["policy"] == EMPTY
    assert invoke("policy", "learned:x", "--clear").exit_code == 1


def test_metadata_stays_text_and_a_policy_that_allows_no_match_is_pointed_out(clips):
    added = invoke("add", clips[0], "--min-seconds", "00:30:00", REELWATCH_METADATA="title=\x1b[2J [bold]x")
    assert "a lasts 0:03.0" in added.stderr
    assert all(r"title=\x1b[2J [bold]x" in invoke(*command).stdout for command in (["list"], ["policy", "a"]))
    too_much = invoke("policy", "a", "--metadata", "notes=" + "x" * 20_000)
    assert too_much.exit_code == 1 and "16,384 bytes" in too_much.stderr


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--metadata", "title", "KEY=VALUE"),
        ("--min-seconds", "nan", "not a time"),
        ("--min-seconds", "1,500", "ambiguous"),
        ("--excluded", "5-2", "must end after it starts"),
        ("--excluded", "5", "not a list of ranges"),
        ("--expires", "soon", "not a date"),
        ("--expires", "1/2/2031", "write 2031-01-02 or 2031-02-01"),
    ],
)
def test_a_bad_option_names_its_cause(option, value, cause):
    result = invoke("policy", "a", option, value)
    assert result.exit_code == 2 and cause in result.stderr


def test_a_running_worker_takes_up_a_change_and_no_block_is_touched(cluster, start, tmp_path):
    frames = list(scene(3, 6, (192, 108)))
    cluster.run("add", write_video(tmp_path / "advert.mp4", frames), "--metadata", "title=Kites")
    segments = list(read_segments(str(write_video(tmp_path / "air" / "one.m3u8", frames))))
    before = len(cluster.records("catalog"))
    start("worker", "--data", "copy", "--no-metrics", "--processes", 1, *cluster.options).says("monitoring partitions")
    streams = (f"air-{number}" for number in itertools.count())

    def air():
        cluster.send("segments", aired(segments, stream := next(streams)))
        return [(match["metadata"], match["authorized"]) for match in ended(finished(cluster, stream))]

    assert air() == [({"title": "Kites"}, False)]
    cluster.run("policy", "advert", "--min-seconds", 20)
    until(lambda: air() == [])
    authorized = ",".join(f"air-{number}" for number in range(1000))
    cluster.run("policy", "advert", "--clear", "--metadata", "title=Gliders", "--authorized", authorized)
    until(lambda: air() == [({"title": "Gliders"}, True)])
    written = cluster.records("catalog")[before:]
    assert [json.loads(record.key) for record in written] == [["manifest", "advert"]] * 2
