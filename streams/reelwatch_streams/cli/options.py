"""Options that several commands share. Every option is also a REELWATCH_* variable."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from reelwatch.model.machine import usable_cores
from reelwatch.model.reference import MAX_LEARNED_SECONDS
from reelwatch.sources.locations import TIMEOUT_SECONDS
from reelwatch_streams.cli import security
from reelwatch_streams.settings import (
    SEGMENT_TIMEOUT,
    SESSION_TIMEOUT,
    SILENCE_TIMEOUT,
    STUCK_SECONDS,
    KafkaSettings,
    MonitorSettings,
)

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

LOCAL_DATA = "reelwatch-data"
WORKER_DATA = "reelwatch-worker"
_TOPICS = "segments", "catalog", "alerts", "dead_letters", "state"


def option(flag: str, *names: str, **attributes: Any) -> Decorator:
    variable = "REELWATCH_" + flag.split("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, show_envvar=True, show_default=True, **attributes)


def stack(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def data(default: str | None = LOCAL_DATA, help: str = "The local catalog's folder.") -> Decorator:
    return option("--data", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", default=default, help=help)


def out(help: str, *, required: bool = False) -> Decorator:
    kind = click.Path(dir_okay=False, readable=False, path_type=Path)
    return option("--out", type=kind, metavar="FILE", required=required, help=help)


def _duration(_context: click.Context, _parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d+(?:\.\d+)?)([smh])", text)
    if (
        not found
        or not 0 < (seconds := float(found[1]) * {"s": 1, "m": 60, "h": 3600}[found[2]]) <= MAX_LEARNED_SECONDS
    ):
        raise click.BadParameter(
            f"give a duration such as 90s, 10m or 2h, up to {MAX_LEARNED_SECONDS // 3600}h, not {text!r}"
        )
    return seconds


learn = option(
    "--learn",
    callback=_duration,
    metavar="DURATION",
    help="Remember each stream for this long, such as 90s, 10m or 2h, and report footage that airs again.",
)
as_json = option("--json", "as_json", is_flag=True, help="Print one JSON object a line, and nothing else, on stdout.")
realtime = option("--realtime", is_flag=True, help="Play recorded sources at their own pace, as if they were live.")
source_timeout = option(
    "--source-timeout",
    type=click.IntRange(1, 1000),
    default=TIMEOUT_SECONDS,
    metavar="SECONDS",
    help="A live source that sends no video for this long is down, and is tried again.",
)
metrics = stack(
    option("--metrics/--no-metrics", "serve_metrics", default=True, help="Serve /metrics, /healthz and /readyz."),
    option("--metrics-host", default="127.0.0.1", metavar="HOST", help="The address to serve them on."),
    option(
        "--metrics-port",
        type=click.IntRange(0, 65535),
        metavar="PORT",
        help="The port to serve them on. By default the first free one from 9464.",
    ),
)


def monitoring(data_option: Decorator) -> Decorator:
    """Gives the command `settings`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(data: Path, processes: int | None, segment_timeout: int, **rest: Any) -> None:
            stuck_after = rest.pop("stuck_after") or max(STUCK_SECONDS, 6 * segment_timeout)
            settings = MonitorSettings(
                data,
                processes or usable_cores(),
                segment_timeout,
                stuck_after=stuck_after,
                silence=rest.pop("silence_timeout"),
                max_lag=rest.pop("max_lag"),
                session_timeout=rest.pop("session_timeout", SESSION_TIMEOUT),
            )
            command(settings=settings, **rest)

        return stack(
            data_option,
            option(
                "--processes",
                type=click.IntRange(min=1),
                metavar="N",
                help="The most monitor processes to run. By default one a core.",
            ),
            option(
                "--segment-timeout",
                type=click.IntRange(1, 86_400),
                default=SEGMENT_TIMEOUT,
                metavar="SECONDS",
                help="Give up on a segment that takes longer than this.",
            ),
            option(
                "--silence-timeout",
                type=click.IntRange(1, 10**9),
                default=SILENCE_TIMEOUT,
                metavar="SECONDS",
                help="Report a stream as down after this long without a usable segment.",
            ),
            option(
                "--max-lag",
                type=click.IntRange(1, 10**9),
                metavar="SECONDS",
                help="Skip segments that have waited longer than this, and report the gap. By default none is skipped.",
            ),
            option(
                "--stuck-after",
                type=click.IntRange(1, 86_400),
                metavar="SECONDS",
                help=f"Fail /healthz when records wait this long with none finished. By default {STUCK_SECONDS}, "
                "or six segment timeouts if that is more.",
            ),
        )(run)

    return decorate


def kafka(*, required: bool) -> Decorator:
    """Gives the command `kafka`, which is None without --broker."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(
            broker: tuple[str, ...] | None,
            topic_prefix: str,
            group: str | None,
            partitions: int,
            replication: int | None,
            **rest: Any,
        ) -> None:
            topics = {name: rest.pop(f"{name}_topic") or f"{topic_prefix}.{_dashed(name)}" for name in _TOPICS}
            if len(set(topics.values())) < len(topics):
                raise click.UsageError("each topic needs a name of its own")
            tls, sasl = security.take_security(rest)
            settings = broker and KafkaSettings(
                broker,
                group or topic_prefix,
                **topics,
                partitions=partitions,
                replication=replication,
                tls=tls,
                sasl=sasl,
            )
            command(kafka=settings, **rest)

        name = {"metavar": "NAME", "callback": _kafka_name}
        count = {"metavar": "N", "type": click.IntRange(min=1)}
        return stack(
            option("--broker", metavar="HOST:PORT", required=required, callback=_brokers, help="Use this Kafka."),
            option("--topic-prefix", default="reelwatch", **name, help="What the topics' names start with."),
            *(
                option(f"--{topic}-topic", **name, help=f"In place of PREFIX.{topic}.")
                for topic in map(_dashed, _TOPICS)
            ),
            option("--group", **name, help="The workers' consumer group. By default the prefix."),
            option("--partitions", default=12, **count, help="Partitions of a new segment topic."),
            option("--replication", **count, help="Copies of new topics. By default 3, or one a broker if fewer."),
            *(option(flag, **attributes) for flag, attributes in security.OPTIONS.items()),
        )(run)

    return decorate


def _dashed(name: str) -> str:
    return name.replace("_", "-")


def _brokers(_context: click.Context, _parameter: click.Parameter, value: str | None) -> tuple[str, ...] | None:
    if value is None:
        return None
    brokers = tuple(broker.strip() for broker in value.split(","))
    for broker in brokers:
        address = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})", broker)
        if not address or int(address[1]) > 65535:
            raise click.BadParameter("give HOST:PORT, or several with commas between")
    return brokers


def _kafka_name(_context: click.Context, _parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", value):
        raise click.BadParameter("use up to 200 letters, digits, dots, dashes and underscores")
    return value
