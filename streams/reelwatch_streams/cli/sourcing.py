"""The arguments and options by which watch and publish are told what to read, and how."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reelwatch.model.errors import ReelwatchError
from reelwatch_streams.cli import options

if TYPE_CHECKING:
    from reelwatch_streams.publish.feed import Reading
    from reelwatch_streams.publish.lineup import Steer


@dataclass(frozen=True, slots=True)
class Sourcing:
    steer: "Steer"
    all_listed: Callable[[], bool]
    """Whether no row of the list has been left out."""
    realtime: bool
    timeout: int
    learn: float | None
    bookmarks: Path | None
    resume: bool
    originals: tuple[str, ...]
    absent: tuple[str, ...]
    """The originals that are none of the command's streams."""

    def reading(self, usual_folder: Path, scope: str = "") -> "Reading":
        from reelwatch_streams.publish.bookmarks import Bookmarks
        from reelwatch_streams.publish.feed import Reading

        bookmarks = Bookmarks(self.bookmarks or usual_folder / "bookmarks", scope, resume=self.resume)
        return Reading(self.realtime, self.timeout, self.learn, bookmarks, self.originals)


class _Line(click.types.StringParamType):
    envvar_list_splitter = "\n"


def _headers(_context: click.Context, _parameter: click.Parameter, lines: tuple[str, ...]) -> dict[str, str]:
    from reelwatch_streams.inputs.sources import read_headers

    try:
        return read_headers(lines)
    except ReelwatchError as error:
        raise click.BadParameter(str(error)) from None


def _start_time(_context: click.Context, _parameter: click.Parameter, text: str | None) -> float | None:
    from reelwatch_streams.inputs.sources import read_start_time

    try:
        return None if text is None else read_start_time(text)
    except ReelwatchError as error:
        raise click.BadParameter(str(error)) from None


_parameters = options.stack(
    click.argument("sources", metavar="[[NAME=]SOURCE]...", nargs=-1),
    options.option(
        "--streams",
        type=click.Path(dir_okay=False, readable=False, path_type=Path),
        metavar="FILE",
        help="A CSV, a plain list or an M3U of streams. Changes to it take effect while the command runs.",
    ),
    options.option(
        "--header",
        type=_Line(),
        multiple=True,
        callback=_headers,
        metavar="'NAME: VALUE'",
        help="Send this with the HTTP requests of every source. May be repeated.",
    ),
    options.option(
        "--start-time",
        callback=_start_time,
        metavar="TIME",
        help="When the recordings began to air, such as 2026-03-01T18:00+01:00. In UTC unless it has an offset.",
    ),
    options.option(
        "--from-start", is_flag=True, help="Begin a live playlist that has no bookmark at its oldest segment."
    ),
    options.option("--resume/--no-resume", default=True, help="Go on with live playlists where the last run stopped."),
    options.option(
        "--bookmarks",
        type=click.Path(file_okay=False, readable=False, path_type=Path),
        metavar="DIR",
        help="Where to note how far live playlists were read. By default in --data for watch, "
        "and in $XDG_STATE_HOME/reelwatch for publish.",
    ),
    options.realtime,
    options.learn,
    options.option(
        "--original",
        type=_Line(),
        multiple=True,
        metavar="NAME",
        help="Credit every relay to this stream, even one that runs ahead of it. Needs --learn. May be repeated.",
    ),
    options.source_timeout,
)


def sourcing(command: options.Command) -> options.Command:
    """Gives the command `sourcing`."""

    @functools.wraps(command)
    def run(sources: tuple[str, ...], streams: Path | None, original: tuple[str, ...], **rest: Any) -> None:
        from reelwatch_streams.inputs.list_watcher import ListWatcher
        from reelwatch_streams.inputs.sources import Defaults, name_sources
        from reelwatch_streams.publish.lineup import fixed
        from reelwatch_streams.wire.records import check_stream_name

        if not sources and not streams:
            raise click.UsageError("give a source, or a list of them with --streams")
        defaults = Defaults(*map(rest.pop, ("header", "start_time", "from_start")))
        given = {name: defaults.apply(source) for name, source in name_sources(sources).items()}
        watcher = ListWatcher(streams, given, defaults) if streams else None
        names = {*given, *(watcher.names if watcher else ())}
        absent = tuple(check_stream_name(name) for name in original if name not in names)
        if len(absent) < len(original) and not rest["learn"]:
            raise click.UsageError("--original needs --learn, such as --learn 5m")
        how: list[Any] = [
            *map(rest.pop, ("realtime", "source_timeout", "learn", "bookmarks", "resume")),
            original,
            absent,
        ]
        steer = watcher.steer if watcher else fixed(given)
        command(sourcing=Sourcing(steer, lambda: watcher is None or watcher.whole, *how), **rest)

    return _parameters(run)
