"""`reelwatch report`: the log's rows and totals, its CSV, and its page in a real browser."""

import asyncio
import json
import os
import re
import subprocess
from datetime import datetime
from html import unescape

import pytest
from aiokafka import AIOKafkaProducer

from reelwatch.model.alert import JPEG_URI
from reelwatch_streams.kafka.topics import prepare_topics
from reelwatch_streams.report.log import totals
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.wire.notices import Down, Gap, Up
from tests.harness import invoke
from tests.report.events import JPEG, MARKUP, NOON, airing, lines, notice, report, rows, timelines

DAY = [
    notice(Up("one", "a", 0, NOON)),
    airing(10, 3, kind="started"),
    airing(10, metadata={"title": "Café"}, authorized=True),
    airing(30, 4),
    notice(Gap("one", "a", 40, 44, NOON + 40, NOON + 44, "missing", None)),
    airing(50, better_fit="recut"),
    notice(Down("one", "a", 60, NOON + 60, "outage", "refused")),
    notice(Gap("one", "a", 60, 80, NOON + 60, NOON + 80, "down", None)),
    notice(Up("one", "a", 80, NOON + 80)),
    airing(82, reference="two", repeat=True),
    airing(97, 3, kind="started"),
]


def test_each_airing_has_one_row_however_often_its_events_come():
    found = rows(report(DAY + DAY + DAY[1:2]).stdout)
    assert [row["status"] for row in found] == ["full", "cut short", "repeat", "open"]
    assert (found[0]["wall_start"], found[0]["metadata.title"]) == ("2026-03-01T12:00:10.000Z", "Café")


def test_totals_leave_out_a_losing_match_and_keep_repeats_apart():
    (total,), (repeats,) = (totals(timelines(DAY + DAY), repeats=repeats) for repeats in (False, True))
    assert total.counts == {"full": 1, "cut short": 1, "open": 1}
    assert (total.streams, total.seconds, total.authorized) == ({"one": 3}, 17, 1)
    assert (repeats.reference, repeats.counts) == ("two", {"repeat": 1})


def test_an_outage_is_told_once():
    (line,) = timelines(DAY + DAY)
    found = [(part.start - NOON, part.end - NOON, part.reason) for part in line.unseen]
    assert found == [(40, 44, "missing"), (60, 80, "outage")]


def test_a_range_takes_the_airings_that_began_in_it_and_an_outage_from_before_it():
    found = rows(report(DAY, "--since", "2026-03-01T13:00:30+01:00", "--until", "2026-03-01 12:00:50").stdout)
    assert [row["match_id"] for row in found] == ["m30"]
    (line,) = timelines(DAY[:7], since=datetime.fromisoformat("2026-03-02T00:00Z"))
    assert not line.airings and [(part.reason, part.end) for part in line.unseen] == [("outage", None)]


def test_runs_with_no_wall_clock_time_get_a_timeline_each(tmp_path):
    events = [notice(Up("one", "a", 0, None)), airing(5, wall=None), notice(Down("one", "a", 20, None, "ended", None))]
    events += [notice(Up("one", "b", 0, None), NOON + 7200), airing(6, wall=None)]
    assert [(line.wall, len(line.airings), line.end) for line in timelines(events)] == [(False, 1, 20), (False, 1, 16)]
    assert [row["match_id"] for row in rows(report(events, "--since", "2026-03-01T13:00").stdout)] == ["m6"]
    assert report(events, "--html", tmp_path / "log.html").exit_code == 0


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t=1", "\r=1", "\x1b[2J"])
def test_a_cell_is_never_a_formula(name):
    (row,) = rows(report([airing(1, stream=name, reference=name, metadata={"title": name})]).stdout)
    for cell in (row["stream"], row["reference"], row["metadata.title"]):
        assert cell[0] in "'\\" and cell.isprintable() and cell.endswith(name[-2:])


def test_only_jpeg_data_is_evidence(tmp_path):
    others = ["picture.jpg", "data:image/svg+xml;base64,PHN2Zy8+", f'{JPEG_URI}/9j/" onload="', f"{JPEG_URI}PHN2Zy8+"]
    events = [airing(0), *(airing(number, evidence=other) for number, other in enumerate(others, 1))]
    assert report(events, "--html", tmp_path / "log.html", "--evidence", tmp_path / "pictures").exit_code == 0
    assert (tmp_path / "log.html").read_text().count("<img") == 1
    assert {path.name: path.read_bytes() for path in (tmp_path / "pictures").iterdir()} == {"m0.jpg": JPEG}


def test_a_bad_line_is_named_and_the_rest_is_reported(tmp_path):
    saved = tmp_path / "alerts.jsonl"
    saved.write_text(lines([airing(1), airing(2, match_id="../m")]) + '\n{"specv', "utf-8-sig", newline="\r\n")
    result = invoke("report", saved, "--csv", tmp_path / "log.csv")
    assert result.exit_code == 1 and "line 2 " in result.stderr and "line 4 " in result.stderr
    assert len(rows((tmp_path / "log.csv").read_text("utf-8-sig"))) == 1
    assert "also an input" in invoke("report", saved, "--csv", saved).stderr
    assert report("up  one 0:00.0\n", "--html", tmp_path / "log.html").exit_code == 1
    assert not (tmp_path / "log.html").exists()


def test_the_topic_gives_the_same_log_as_a_file(broker):
    options = "--broker", broker.address, "--topic-prefix", "report"

    async def send():
        async with AIOKafkaProducer(bootstrap_servers=broker.address) as producer:
            for event in DAY + DAY:
                await producer.send_and_wait("report.alerts", json.dumps(event).encode(), b"one")

    topics = [f"report.{name}" for name in ("segments", "catalog", "alerts", "dead-letters", "state")]
    names = dict(zip(("segments", "catalog", "alerts", "dead_letters", "state"), topics, strict=True))
    asyncio.run(prepare_topics(KafkaSettings((broker.address,), "report", **names, partitions=1, replication=1)))
    asyncio.run(send())
    since = "--since", "2026-03-01T12:00:20"
    result = invoke("report", *options, *since)
    assert len(rows(result.stdout)) == 3 and result.stdout == report(DAY, *since).stdout


_PROBE = """<iframe src="log.html" width="1100" height="900" onload="
const page = contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
const place = (bar) => [bar.offsetLeft, bar.offsetWidth].map((pixels) => pixels / bar.parentNode.offsetWidth);
document.querySelector('pre').textContent = JSON.stringify({
  title: page.title, scripts: page.scripts.length, pictures: all('img').map((image) => image.naturalWidth),
  totals: all('#totals tr').map((row) => [...row.cells].map((cell) => cell.innerText.trim())),
  bars: all('section:last-of-type a.full, section:last-of-type .unseen').flatMap(place),
  links: all('a').every((link) => page.querySelector(link.hash)),
  fits: page.documentElement.scrollWidth <= 1100, fetched: contentWindow.performance.getEntriesByType('resource'),
})"></iframe><pre></pre>"""


@pytest.mark.tools
def test_the_page_in_chromium(tmp_path):
    hostile = airing(1, stream=MARKUP, reference=MARKUP, metadata={MARKUP: MARKUP})
    assert report([*DAY, hostile], "--html", tmp_path / "log.html").exit_code == 0
    (tmp_path / "probe.html").write_text(_PROBE)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --allow-file-access-from-files --dump-dom"
    flags += " --no-sandbox" if os.geteuid() == 0 else ""
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'user'}", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=180).stdout
    page = json.loads(unescape(re.search("<pre>(.+)</pre>", dom, re.S)[1]))
    assert (page["title"], page["scripts"], page["fetched"], page["pictures"]) == ("Airing log", 0, [], [480] * 4)
    assert page["totals"][1][0] == f"{MARKUP}\n{MARKUP}: {MARKUP}"
    assert page["totals"][2][1:] == ["1", "1", "0", "0", "0", "0", "0", "1", "1", "0:17.0", "one (3)"]
    assert page["bars"] == pytest.approx([0.1, 0.1, 0.4, 0.04, 0.6, 0.2], abs=0.005)
    assert page["links"] and page["fits"]
