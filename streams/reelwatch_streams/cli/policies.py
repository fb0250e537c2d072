"""Policies on the command line: the options that change one, and how one is shown."""

import functools
import logging
import time
from datetime import UTC, datetime
from typing import Any

import click

from reelwatch.model.errors import ReelwatchError
from reelwatch.model.policy import NO_POLICY, Policy
from reelwatch.model.reference import Reference
from reelwatch.model.times import clock, utc_time
from reelwatch_streams.cli.options import Command, option
from reelwatch_streams.inputs.policies import PolicyChange, read_field
from reelwatch_streams.support.text import span

log = logging.getLogger(__name__)

_LAST_MOMENT = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC).timestamp()
_OPTIONS = {
    "min_seconds": ("TIME", "Do not report a shorter match. Seconds or m:ss."),
    "authorized": ("STREAM,...", "Streams that may air it. Their matches are reported, and marked."),
    "excluded": ("START-END,...", "Ranges that do not count towards a match, such as a shared intro."),
    "expires": ("DATE", "Stop looking for it after this day, or from this moment. UTC unless a zone is given."),
}


def policy_options(command: Command) -> Command:
    """Gives the command `change`."""

    @functools.wraps(command)
    def run(metadata: dict[str, str], **rest: Any) -> None:
        fields = {name: value for name in _OPTIONS for value in rest.pop(name)}
        command(change=PolicyChange(fields, metadata), **rest)

    decorated: Command = run
    for name, (metavar, help) in reversed(_OPTIONS.items()):
        flag, help = f"--{name.replace('_', '-')}", f"{help} `none` clears it."
        decorated = option(flag, type=_Whole(), metavar=metavar, multiple=True, callback=_field, help=help)(decorated)
    help = "Text that its alerts carry, such as title=Kites. Repeat it for more keys. KEY= removes one."
    return option("--metadata", type=_Whole(), metavar="KEY=VALUE", multiple=True, callback=_pairs, help=help)(
        decorated
    )


class _Whole(click.types.StringParamType):
    """Text whose variable holds one value, spaces and all."""

    envvar_list_splitter = "\n"


def _field(_context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> list[Any]:
    """The field's value in a list, which is empty if the option was not given. Repeated lists add up."""
    try:
        values = [read_field(str(parameter.name), text) for text in texts]
    except ReelwatchError as error:
        raise click.BadParameter(str(error)) from error
    return [tuple(dict.fromkeys(sum(values, ())))] if values and isinstance(values[0], tuple) else values[-1:]


def _pairs(_context: click.Context, _parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts]
    if not all(key.strip() and equals for key, equals, _ in pairs):
        raise click.BadParameter("give KEY=VALUE, as in title=Kites")
    return {key.strip(): value for key, _, value in pairs}


def policy_fields(policy: Policy) -> dict[str, Any]:
    """Every field, in the form that a JSON Lines manifest takes."""
    fields = {name: getattr(policy, name) for name in ("metadata", *_OPTIONS)}
    return {"policy": fields | {"expires": _expiry(policy)}, "expired": policy.expired(time.time())}


def describe_policy(policy: Policy) -> list[str]:
    notes = {
        f"{'EXPIRED' if policy.expired(time.time()) else 'expires'} {_expiry(policy)}": policy.expires is not None,
        f"at least {policy.min_seconds:g} s": policy.min_seconds,
        f"authorized on {', '.join(policy.authorized)}": policy.authorized,
        f"excluding {', '.join(span(*ends) for ends in policy.excluded)}": policy.excluded,
    }
    metadata = [f"{key}={text}" for key, text in policy.metadata.items()]
    return [note for note, applies in notes.items() if applies] + metadata


def warn_if_unmatchable(reference: Reference) -> None:
    """A minimum that is too long would otherwise silence a reference unnoticed."""
    if reference.policy != NO_POLICY and not reference.policy.reportable([(0, reference.duration)]):
        notes = reference.id, clock(reference.duration)
        log.warning("%s lasts %s, so its minimum length and excluded ranges leave no match to report", *notes)


def _expiry(policy: Policy) -> str | None:
    if policy.expires is None:
        return None
    return utc_time(min(max(policy.expires, 0), _LAST_MOMENT), "auto")
