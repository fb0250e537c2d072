"""Alerts that commit 5bd2bc2 wrote."""

import csv
import json
from pathlib import Path

from jsonschema import validate

from reelwatch_streams.cli.output import print_event
from reelwatch_streams.report.log import totals
from reelwatch_streams.wire.events import to_ended
from reelwatch_streams.wire.schemas import schemas
from tests.harness import invoke, objects
from tests.report.events import rows, timelines

FOLDER = Path(__file__).parent / "alerts"
EVENTS = objects((FOLDER / "alerts.jsonl").read_text())
with (FOLDER / "report.csv").open() as file:
    RELEASED = list(csv.DictReader(file))
AIRINGS = [row for row in RELEASED if row["status"] != "better fit"]


def test_the_report_has_the_released_rows_and_columns_but_for_the_losing_matches(tmp_path):
    result = invoke("report", FOLDER / "alerts.jsonl")
    assert (result.exit_code, result.stderr) == (0, "") and len(AIRINGS) < len(RELEASED)
    found = [list(row.items()) for row in rows(result.stdout)]
    assert [row[:17] for row in found] == [list(row.items()) for row in AIRINGS]
    assert {name for row in found for name, value in row[17:] if value} == {"whole"}
    assert invoke("report", FOLDER / "alerts.jsonl", "--html", tmp_path / "log.html").exit_code == 0
    assert (tmp_path / "log.html").read_text().count("<img") == len(AIRINGS)


def test_the_totals_are_the_same():
    (total,) = totals(timelines(EVENTS), repeats=False)
    assert total.counts == {"full": 1, "cut short": 1}
    assert total.seconds == sum(float(row["seconds"]) for row in AIRINGS)


def test_an_end_made_from_one_fits_the_schema_and_claims_nothing_new(capsys):
    started = next(event for event in EVENTS if event["type"] == "reelwatch.match.started")
    ended = to_ended(started, 12.0, None)
    validate(json.loads(json.dumps(ended)), schemas()["reelwatch.match.ended"])
    assert [ended["data"][name] for name in ("parts", "sound", "differences")] == [[], None, None]
    assert timelines([ended])[0].airings[0].status == "cut short"
    print_event(started)
    assert started["subject"] in capsys.readouterr().out
