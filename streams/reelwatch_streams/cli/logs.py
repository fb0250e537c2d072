"""The JSON log format."""

import json
import logging
import sys
from datetime import UTC, datetime

import click

from reelwatch_streams.cli.options import option


class _JsonLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info and record.exc_info[1]:
            entry["exception"] = logging.Formatter().formatException(record.exc_info)
        print(json.dumps(entry), file=sys.stderr, flush=True)


def logging_json() -> bool:
    return any(isinstance(handler, _JsonLines) for handler in logging.getLogger().handlers)


def _choose(_context: click.Context, _parameter: click.Parameter, value: str) -> None:
    if value == "json":
        logging.basicConfig(handlers=[_JsonLines()], force=True)


log_format = option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    callback=_choose,
    expose_value=False,
    help="How notes and errors are written on stderr.",
)
