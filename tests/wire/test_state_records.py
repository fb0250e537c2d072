"""The state topic's format."""

import json
from dataclasses import replace

import pytest

from reelwatch_streams.wire.records import RecordError
from reelwatch_streams.wire.state_records import decode_state, encode_state
from reelwatch_streams.wire.stream_state import Hangs, Placement, Recent, StreamState, WatchLog

STATE = StreamState(
    "café",
    partition=1,
    offset=7,
    timestamp=5.0,
    last=("e", 3),
    snapshot=b"\x00opaque\nbytes",
    recent=(Recent(7, "e", 3),),
    watch_log=WatchLog("up", "e", 3, Placement(6.0, 8.0, None, 7.4, 0.0), catalog_fault="no \udcff", fault_since=6.0),
    open_matches={"id": {"data": {"parts": [{"stream_end": 8.0}], "reference": "\udcff"}}},
    hangs=Hangs(2, 0, 60.0, "it hung"),
)
PAYLOAD = encode_state(STATE, "group", "writer")


def test_a_state_is_read_back_by_its_own_group_only():
    assert decode_state(PAYLOAD, "group") == STATE
    assert decode_state(PAYLOAD, "grou") is None


def test_unknown_fields_are_passed_over():
    line, _, snapshot = PAYLOAD.value.partition(b"\n")
    fields, more = json.loads(line), json.loads(PAYLOAD.headers["more"])
    for part in (fields, fields["coverage"], more, more["hangs"]):
        part["later"] = [1]
    headers = {**PAYLOAD.headers, "more": json.dumps(more).encode(), "later": b"1"}
    later = replace(PAYLOAD, value=json.dumps(fields).encode() + b"\n" + snapshot, headers=headers)
    assert decode_state(later, "group") == STATE


@pytest.mark.parametrize(
    "value", [b"\xff", b"[]", b"{}", b"null", b'{"coverage": {}}', b'{"coverage": 1}', b"[" * 100_000], ids=len
)
def test_the_groups_own_junk_is_an_error_of_that_record(value):
    with pytest.raises(RecordError):
        decode_state(replace(PAYLOAD, value=value), "group")
