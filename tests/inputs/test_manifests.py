"""Manifests, as people and spreadsheets save them."""

import json
from datetime import datetime
from pathlib import Path

import pytest

from reelwatch import Policy, ingest
from reelwatch.store.writer import Writer
from reelwatch.synthetic import scene, write_video
from reelwatch_streams.inputs.manifests import ManifestError, read_manifest
from reelwatch_streams.inputs.policies import PolicyError, read_field
from tests.harness import invoke, objects

HEADER = "path,id,min_seconds,authorized,excluded,expires,title\n"
ROWS = 'in/a.mp4,007,2.5,"one,two",0-1.5;60-70,2031-03-31,"Café, ""x"""\nin/b.mp4,,,,,,\n'
CLEAN = HEADER + ROWS
OBJECT = {"path": "in/a.mp4", "id": "007", "min_seconds": 2.5, "authorized": ["one", "two"]}
OBJECT |= {"excluded": [[0, 1.5], "1:00-1:10"], "expires": "2031-03-31", "metadata": {"title": 'Café, "x"'}}
SAVED = {
    "clean.csv": CLEAN,
    "windows.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n").replace("in/", "in\\"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "titled.csv": f'"Spring" adverts,,\n\n,,,\n{HEADER},,,,,,\n\n{ROWS}{HEADER} \n',
    "german.csv": "sep=;\nPath; ID ;Min Seconds;Authorised streams;Excluded;Expiry date;TITLE;;\n"
    'in/a.mp4;007;2,5;one, two;"0-1,5; 1:00 - 1:10";31.03.2031;"Café, ""x""";;\nin/b.mp4\n',
    "tabs.tsv": HEADER.replace(",", "\t")
    + 'in/a.mp4\t007\t0:02.5\t"one\ntwo"\t0-1.5, 0:01:00-0:01:10\t3/31/2031\tCafé, "x"\nin/b.mp4\t\t\n',
    "lines.jsonl": f'\ufeff{json.dumps(OBJECT)}\r\n\r\n{{"Path": "in/b.mp4", "expires": null}}',
}


def moment(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.fixture
def read(tmp_path):
    (tmp_path / "lists" / "in").mkdir(parents=True)
    for name in "ab":
        (tmp_path / "lists" / "in" / f"{name}.mp4").touch()

    def read(name, text):
        Path("lists", name).write_bytes(text.encode() if isinstance(text, str) else text)
        return list(read_manifest(Path("lists", name)))

    return read


@pytest.mark.parametrize("name", SAVED)
def test_a_manifest_reads_the_same_however_it_was_saved(read, name):
    policy = Policy({"title": 'Café, "x"'}, 2.5, ("one", "two"), ((0, 1.5), (60, 70)), moment("2031-04-01T00:00Z"))
    assert [(row.id, row.path, row.change.apply(Policy())) for row in read(name, SAVED[name])] == [
        ("007", Path("lists/in/a.mp4"), policy),
        ("b", Path("lists/in/b.mp4"), Policy()),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("in/a.mp4,x,,,,01/02/2031", "expires: '01/02/2031' is ambiguous; write 2031-01-02 or 2031-02-01"),
        ("in/a.mp4,x,,,,47938", "expires: '47938' is not a date"),
        ("in/a.mp4,x,1:75", "min_seconds: '1:75' is not a time"),
        ("in/a.mp4,x,,,,,Kites, red", "'red' is in no column"),
        ('in/a.mp4,x,,,,,"Kites', "has a quote that is not closed"),
        ("in/a.mp4,007", "the id '007' is also on line 2"),
        ("in/c.mp4", "there is no file 'lists/in/c.mp4'"),
        (",x", "has no path"),
    ],
)
def test_a_bad_row_names_its_line_and_costs_no_other(read, row, cause):
    first, last = ROWS.splitlines()
    before, error, after = read("m.csv", f"{HEADER}{first}\n\n{row}\n{last}\n")
    assert (before.id, after.id) == ("007", "b")
    assert str(error).startswith(f"lists/m.csv, line 4: {cause}")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.csv", CLEAN.encode("cp1252"), "save it as UTF-8"),
        ("m.csv", ROWS, "no header with a column named path"),
        ("m.csv", HEADER, "lists no videos"),
        ("m.csv", "path,Expiry,expires\n", "two columns for 'expires'"),
        ("m.jsonl", '["in/a.mp4"]', "line 1: is not a JSON object"),
    ],
)
def test_an_unreadable_manifest_is_one_error(read, name, text, cause):
    (error,) = read(name, text)
    assert isinstance(error, ManifestError) and cause in str(error)


def test_a_blank_cell_keeps_a_field_and_none_clears_it(read):
    (row,) = read("m.csv", HEADER + "in/a.mp4,,,None,,,\n")
    assert row.change.apply(Policy({"title": "Kites"}, 2, ("one",))) == Policy({"title": "Kites"}, 2)


@pytest.mark.parametrize("text", ["31 Mar 2031", "March 31, 2031", "31-Mar-31", "2031/3/31"])
def test_a_day_lasts_to_its_end(text):
    assert read_field("expires", text) == moment("2031-04-01T00:00Z")


@pytest.mark.parametrize("text", ["2031-03-31T20:00+02:00", "2031-03-31 18:00", "3/31/2031 6:00 PM"])
def test_a_time_is_in_utc_unless_it_has_a_zone(text):
    assert read_field("expires", text) == moment("2031-03-31T18:00Z")


def test_ranges_whose_commas_could_mean_two_things_are_refused():
    assert read_field("excluded", "0-5,10-15") == ((0, 5), (10, 15))
    with pytest.raises(PolicyError):
        read_field("excluded", "0-5,5,10-15")


def test_a_run_after_an_interruption_fingerprints_only_what_is_missing(tmp_path, monkeypatch):
    for seed, name in enumerate("abc"):
        write_video(tmp_path / "lists" / f"{name}.mp4", scene(seed, 2, (160, 96), 10), 10)
    Path("lists/m.csv").write_text("path,owner,expires\na.mp4,Acme\nb.mp4\nc.mp4,,\nc.mp4,,1/2/2031\n")
    command = "add", "lists/m.csv", "--metadata", "owner=Us", "--json"
    commit, reader, opened = Writer.commit, ingest.FileReader, []

    def commit_two(writer, reference):
        if len(writer.references()) == 2:
            raise KeyboardInterrupt
        commit(writer, reference)

    with monkeypatch.context() as patch:
        patch.setattr(Writer, "commit", commit_two)
        done = {line["id"] for line in objects(invoke(*command).stdout)}
    monkeypatch.setattr(ingest, "FileReader", lambda path, *rest: opened.append(path.stem) or reader(path, *rest))
    again = invoke(*command)
    assert len(done) == 2 and opened == list(set("abc") - done)
    assert again.exit_code == 1 and again.stderr.count("\n") == 1 and "line 5" in again.stderr
    owners = [line["policy"]["metadata"]["owner"] for line in objects(invoke("list", "--json").stdout)]
    assert owners == ["Acme", "Us", "Us"]


@pytest.mark.parametrize(
    ("column", "text", "advice"),
    [
        ("min_seconds", "00:30:00", "saves 0:30 that way; write it in seconds: 30, or 1800 if you mean 30 minutes"),
        ("min_seconds", "0:30:00", "30, or 1800"),
        ("min_seconds", "00:30:00.000", "30, or 1800"),
        ("min_seconds", "12:30:00 AM", "30, or 1800"),
        ("min_seconds", "12:30\u202fa.m.", "30, or 1800"),
        ("min_seconds", "1:30:00 PM", "810, or 48600"),
        ("min_seconds", "25:10:00", "1510, or 90600"),
        ("excluded", "00:00:00-00:05:00", "5, or 300"),
        ("excluded", "0-0:10:00,5-7", "10, or 600"),
        ("excluded", "12:00:00 AM - 12:05:00 AM", "5, or 300"),
    ],
)
def test_a_time_that_a_spreadsheet_may_have_changed_is_refused(read, column, text, advice):
    table, lines = f'path,{column}\nin/a.mp4,"{text}"', json.dumps({"path": "in/a.mp4", column: text})
    for (error,) in read("list.csv", table), read("list.jsonl", lines):
        assert f"{column}: '" in str(error) and "is ambiguous" in str(error) and advice in str(error)


@pytest.mark.parametrize(
    ("text", "seconds"), [("1800", 1800), ("30:00", 1800), ("00:30", 30), ("00:00:30", 30), ("00:00:00", 0)]
)
def test_a_time_with_one_meaning_is_read(read, text, seconds):
    (row,) = read("list.csv", f"path,min_seconds\nin/a.mp4,{text}")
    assert row.change.fields == {"min_seconds": seconds}


def test_an_option_takes_whole_minutes_as_hours_minutes_and_seconds():
    assert (read_field("min_seconds", "0:30:00"), read_field("excluded", "0-1:00:00")) == (1800, ((0, 3600),))
