"""Events made to order, and reports of them."""

import csv
import io
import json
from base64 import b64encode
from dataclasses import replace
from datetime import datetime

from click.testing import CliRunner
from PIL import Image

from reelwatch import Alert, Edits, Match
from reelwatch.model.alert import JPEG_URI
from reelwatch_streams.cli import main
from reelwatch_streams.report.log import AiringLog
from reelwatch_streams.wire.events import to_event
from reelwatch_streams.wire.notices import Notice

NOON = datetime.fromisoformat("2026-03-01T12:00Z").timestamp()
PLAIN = Edits(False, 1.0, 0.0, False, (0.0, 0.0, 1.0, 1.0), (0.0, 0.0, 1.0, 1.0))
MARKUP = '"><img src=x onerror="document.title=1"><script>document.title=1</script>{{ 7 * 7 }}'
Image.new("RGB", (480, 216), "teal").save(buffer := io.BytesIO(), "JPEG")
JPEG = buffer.getvalue()


def airing(start, seconds=10, *, kind="ended", wall=NOON, repeat=False, **fields):
    walls = (wall + start, wall + start + seconds) if wall else (None, None)
    match = Match(
        f"m{start}", "one", "advert", "v", start, start + seconds, 0, seconds, *walls, seconds / 10, 0.9, PLAIN, None
    )
    match = replace(match, **{"evidence": JPEG_URI + b64encode(JPEG).decode() if kind == "ended" else None, **fields})
    reason = "copy_ended" if kind == "ended" else None
    return to_event(Alert(f"{match.match_id}.{kind}", kind, match, start + seconds, walls[1], reason, repeat))


def notice(data, time=NOON):
    return to_event(Notice(repr(data), time, data))


def lines(events):
    return "".join(f"{json.dumps(event)}\n" for event in events)


def report(events, *arguments):
    text = events if isinstance(events, str) else lines(events)
    return CliRunner().invoke(main, ["report", *map(str, arguments)], input=text, catch_exceptions=False)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def timelines(events, **times):
    log = AiringLog(**times)
    for event in events:
        log.add(event)
    return log.timelines()
