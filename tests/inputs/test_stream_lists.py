import csv
import random
from datetime import UTC, datetime
from urllib.parse import quote

import pytest

from reelwatch.sources.source import Source
from reelwatch_streams.inputs.sources import Defaults, name_sources
from reelwatch_streams.inputs.stream_lists import MAX_LIST_BYTES, read_list
from reelwatch_streams.inputs.tables import TableError, read_lines
from tests.harness import invoke

URL = "http://127.0.0.1/tv"
SIX = datetime(2026, 3, 25, 18, tzinfo=UTC).timestamp()


@pytest.fixture
def read(tmp_path):
    def read(name, text=None, before=None):
        path = tmp_path / name
        if text is not None:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(text.encode())
        return read_list(read_lines(path, MAX_LIST_BYTES), path, before)

    return read


@pytest.mark.parametrize("name", ["lists/all.csv", "lists/all.txt"])
def test_a_table_as_a_spreadsheet_saves_it(read, tmp_path, name):
    listed = read(
        name,
        "\ufeffOur channels;;;;;\r\n;;;;;\r\nName;URL;Headers;User agent;Start time;Notes\r\n"
        f'Télé 1;{URL}/1.m3u8;"Referer: {URL}\nCookie: a=1; b=2|X-Key: k";Player/1;;paid\r\n'
        ";old\\mux.ts#program=2;;;25.03.2026 18:00;\r\n",
    )
    headers = {"User-Agent": "Player/1", "Referer": URL, "Cookie": "a=1; b=2", "X-Key": "k"}
    assert not listed.faults and listed.sources == {
        "Télé 1": Source(f"{URL}/1.m3u8", headers=headers),
        "mux-2": Source(str(tmp_path / "lists/old/mux.ts"), 2, start_time=SIX),
    }


def test_a_table_says_which_streams_are_originals(read):
    listed = read("all.csv", f"name,url,Original\na,{URL},Yes\nb,{URL},no\nc,{URL},\nd,{URL},perhaps\n")
    assert {name: source.original for name, source in listed.sources.items()} == {"a": True, "b": False, "c": False}
    assert listed.faults == [(5, "has neither yes nor no in the column original")]


def test_a_plain_list(read, tmp_path):
    (tmp_path / "a=b.ts").touch()
    listed = read(
        "streams",
        f'# name, source\n\nnews = {URL}/1.m3u8?k=1  #paid\n"Show #3.mp4" # old\na=b.ts#program=4\n'
        f"{URL}/two.m3u8#program=2|User-Agent=A%20B&Referer={URL}\nfile://{quote(str(tmp_path))}/x%20y.ts",
    )
    assert not listed.faults and listed.sources == {
        "news": Source(f"{URL}/1.m3u8?k=1"),
        "Show #3": Source(str(tmp_path / "Show #3.mp4")),
        "a=b-4": Source(str(tmp_path / "a=b.ts"), 4),
        "two-2": Source(f"{URL}/two.m3u8", 2, {"User-Agent": "A B", "Referer": URL}),
        "x y": Source(str(tmp_path / "x y.ts")),
    }


def test_an_iptv_list(read):
    listed = read(
        "get.php",
        f'#EXTM3U\n#EXTINF:-1 tvg-name="News HD" group-title="a, b",News\n#EXTVLCOPT:http-user-agent=P/1 (a, b)\n'
        f'{URL}/1\n#EXTINF:-1 tvg-name="" group-title="a, b",Film, late\n#EXTGRP:x\n{URL}/2|Referer={URL}\n'
        f'#EXTINF:-1,Gone\n#{URL}/3\n#EXTHTTP:{{"Cookie": "a=1"}}\n{URL}/four.ts\n',
    )
    assert not listed.faults and listed.sources == {
        "News HD": Source(f"{URL}/1", headers={"User-Agent": "P/1 (a, b)"}),
        "Film, late": Source(f"{URL}/2", headers={"Referer": URL}),
        "four": Source(f"{URL}/four.ts", headers={"Cookie": "a=1"}),
    }


def test_titles_that_repeat_are_numbered_and_keep_their_numbers(read):
    def channels(*numbers, before=None):
        return read("tv.m3u", "".join(f"#EXTINF:-1,News\n{URL}/{number}\n" for number in numbers), before).sources

    first = channels(1, 2, 2, 3)
    assert first == {"News": Source(f"{URL}/1"), "News (2)": Source(f"{URL}/2"), "News (3)": Source(f"{URL}/3")}
    assert channels(3, 2, before=first) == {name: first[name] for name in ("News (2)", "News (3)")}
    assert channels(9, 3, 1, 2, before=first) == first | {"News (4)": Source(f"{URL}/9")}


def test_an_hls_playlist_is_no_list(demo):
    result = invoke("watch", "--streams", demo.streams[0])
    assert result.exit_code == 1 and "is the HLS playlist of one stream" in result.stderr


@pytest.mark.parametrize(("name", "text"), [("a.txt", " \n"), ("a.csv", f"news,{URL}\n"), ("a.txt", "a\0b\0")])
def test_what_is_no_list_is_refused(read, name, text):
    with pytest.raises(TableError):
        read(name, text)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (f"{URL}/s3cret,a.ts", "URL for its name"),
        (f"a,s3cret {URL}", "neither a path nor a URL"),
        (f"a,{URL},s3cret", "Name: value"),
        (f"a,{URL},Bearer s3cret: x", "header's name"),
        (f"a,{URL},Key: s3cret\u2019", "ASCII"),
        (f"a,{URL},,s3cret", "a date and a time"),
        (f"a,{URL},,2026-03-01", "a date and a time"),
        (f"a,{URL},,01/03/2026 18:00", "ambiguous; write 2026-01-03T18:00:00 or 2026-03-01T18:00:00"),
        (f"a,{URL},,,s3cret", "no column"),
        (f'a,"{URL}/s3cret', "quote"),
        ("a,s3cret#program=x", "#program="),
        (f"good,{URL}/s3cret", "same name"),
        ("a,-", "standard input"),
        ("s3cret,", "no source"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_never_quoted(read, row, cause):
    listed = read("a.csv", f"name,source,headers,start_time\ngood,{URL}\n{row}\n")
    ((line, fault),) = listed.faults
    assert line == 3 and cause in fault and "s3cret" not in fault and list(listed.sources) == ["good"]


def test_any_streams_come_back_from_each_form(read, tmp_path):
    chance = random.Random(11)

    def text(letters):
        return "x" + "".join(chance.choices(letters, k=chance.randrange(8))) + "x"

    for _ in range(100):
        sources = {
            f"{text('aé,;.ü漢')} {number}": Source(
                f"{URL}/{text('a,;=&?%')}", chance.choice([None, 7]), {"User-Agent": text("a ,;=&%/(:")}
            )
            for number in range(chance.randint(1, 5))
        }
        rows = [
            (name, one.location + "#program=7" * bool(one.program), one.headers["User-Agent"])
            for name, one in sources.items()
        ]
        with (tmp_path / "a.csv").open("w", encoding="utf-8-sig", newline="") as file:
            table = [("name", "source", "headers"), *((name, url, f"User-Agent: {agent}") for name, url, agent in rows)]
            csv.writer(file, delimiter=chance.choice(",;\t")).writerows(table)
        plain = "".join(f"{name}={url}|User-Agent={quote(agent)}\n" for name, url, agent in rows)
        m3u = "".join(f"#EXTINF:-1,{name}\n#EXTVLCOPT:http-user-agent={agent}\n{url}\n" for name, url, agent in rows)
        assert read("a.csv").sources == read("a.txt", plain).sources == read("a.m3u", m3u).sources == sources


def test_a_program_is_not_taken_for_a_name(tmp_path):
    (tmp_path / "a=b.ts").touch()
    assert name_sources(["mux.ts#program=2", "one=mux.ts#program=1", "a=b.ts#program=3", "-#program=4"]) == {
        "mux-2": Source("mux.ts", 2),
        "one": Source("mux.ts", 1),
        "a=b-3": Source("a=b.ts", 3),
        "stdin-4": Source("-", 4),
    }


def test_a_row_overrules_the_options():
    defaults = Defaults({"user-agent": "all", "Referer": "all"}, 1.0, from_start=True)
    own = Source(URL, headers={"User-Agent": "own"}, start_time=2.0)
    assert defaults.apply(own) == Source(URL, None, {"User-Agent": "own", "Referer": "all"}, 2.0, from_start=True)
