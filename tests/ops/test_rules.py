"""The alert rules, under promtool's unit tests. Each case changes a healthy worker's series."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

pytestmark = pytest.mark.tools

RULES = Path(__file__).parents[2] / "deploy/prometheus/rules.yml"
HEALTHY = {
    "up": "1x40",
    "reelwatch_healthy": "1x40",
    "reelwatch_ready": "0 0 1x38",
    "reelwatch_partitions": "12x40",
    "reelwatch_backlog_records": "2x40",
    "reelwatch_video_seconds_total": "0+60x20 0+60x19",  # with a restart
    "reelwatch_catalog_references": "0 3x39",
    "reelwatch_catalog_lag_records": "90 0x39",
    "reelwatch_catalog_whole": "1x40",
    "reelwatch_catalog_current": "0 0 1x26 0 0 1x10",
    'reelwatch_stream_up{stream="one"}': "1x29 0 1x10",
    'reelwatch_stream_gap_seconds_total{reason="down"}': "0x25 4x15",
    'reelwatch_lag_seconds_bucket{le="1"}': "0+30x40",
    'reelwatch_lag_seconds_bucket{le="300"}': "0+30x40",
    'reelwatch_lag_seconds_bucket{le="+Inf"}': "0+30x40",
    "reelwatch_dead_letters_total": "0 1x39",
    "reelwatch_monitor_restarts_total": "0x25 1x15",
}
BLIND = {"reelwatch_video_seconds_total": "0+60x10 600x30"}
CASES = {
    "healthy": ({}, []),
    "down": ({"up": "1x20 0x20"}, ["WorkerDown"]),
    "gone": ({"up": "1x10"}, ["WorkerDown"]),
    "stuck": ({"reelwatch_healthy": "1x20 0x20"}, ["WorkerStuck"]),
    "never ready": ({"reelwatch_ready": "0x40"}, ["WorkerNotReady"]),
    "idle": (BLIND, ["SeesNothing"]),
    "not reading": (BLIND | {"reelwatch_backlog_records": "0+30x40"}, ["SeesNothing", "WorkerSeesNothing"]),
    "all garbled": (
        BLIND | {"reelwatch_dead_letters_total": "0+30x40"},
        ["SeesNothing", "WorkerSeesNothing", "DeadLetters"],
    ),
    "empty catalog": ({"reelwatch_catalog_references": "3x20 0x20"}, ["CatalogEmpty"]),
    "catalog behind": ({"reelwatch_catalog_lag_records": "9x40"}, ["CatalogBehind"]),
    "catalog lacks a reference": ({"reelwatch_catalog_whole": "1x25 0x15"}, ["CatalogNotWhole"]),
    "segments held": ({"reelwatch_catalog_current": "1x20 0x20"}, ["CatalogNotCurrent"]),
    "stream down": ({'reelwatch_stream_up{stream="one"}': "1x25 0x15"}, ["StreamDown"]),
    "gaps": ({'reelwatch_stream_gap_seconds_total{reason="down"}': "0x25 60x15"}, ["Gaps"]),
    "lag": ({'reelwatch_lag_seconds_bucket{le="1"}': "0x40"}, ["Lagging"]),
    "a dead letter": ({"reelwatch_dead_letters_total": "0x25 1x15"}, ["DeadLetters"]),
    "restarts": ({"reelwatch_monitor_restarts_total": "0+1x40"}, ["MonitorRestarts"]),
}


def labelled(series):
    name, _, labels = series.rstrip("}").partition("{")
    return f'{name}{{job="reelwatch",instance="a",{labels}}}'


@pytest.mark.parametrize("case", CASES)
def test_just_these_alerts_fire_after_half_an_hour(case, tmp_path):
    changes, alerts = CASES[case]
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "30m",
        "exp_samples": [{"labels": f'{{alertname="Reelwatch{name}"}}', "value": 1} for name in alerts],
    }
    series = [{"series": labelled(name), "values": values} for name, values in (HEALTHY | changes).items()]
    tests = [{"interval": "1m", "input_series": series, "promql_expr_test": [firing]}]
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    result = subprocess.run(["promtool", "test", "rules", "test.yml"], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_rule_has_a_case():
    rules = {rule["alert"] for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]}
    assert rules == {f"Reelwatch{name}" for _, alerts in CASES.values() for name in alerts}
