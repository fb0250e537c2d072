"""The `reelwatch` command. Each command imports what it needs when it runs, so that the others start quickly."""

import logging
import os
import sys
from typing import Any

import click

from reelwatch_streams.cli import add, catalog, check, demo, report, schemas, search, streams, train
from reelwatch_streams.cli.failures import checked_stdout, explain
from reelwatch_streams.cli.logs import log_format, logging_json
from reelwatch_streams.support.kernels import cache_errors
from reelwatch_streams.support.memory import reuse_large_buffers
from reelwatch_streams.support.text import printable

log = logging.getLogger(__name__)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def main(self, *arguments: Any, **options: Any) -> Any:
        try:
            with checked_stdout(), cache_errors():
                return super().main(*arguments, **options)
        except Exception as error:
            if not (line := explain(error)):
                raise
            if sys.stderr is sys.__stderr__:
                sys.unraisablehook = lambda _: None  # objects that were only half made fail again as they are freed
            if logging_json():
                log.error("%s", line)
            else:
                click.ClickException(printable(line)).show()
            sys.exit(1)

    def invoke(self, ctx: click.Context) -> Any:
        from reelwatch_streams.cli.output import start_logging

        # Work is spread over files and streams. A pool inside each small matrix product or picture only burns CPU.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
        reuse_large_buffers()
        start_logging()
        return super().invoke(ctx)


@click.group(
    cls=_Commands,
    commands=[
        add.add,
        catalog.remove,
        catalog.policy,
        catalog.list_references,
        streams.watch,
        search.search,
        train.train,
        streams.publish,
        streams.worker,
        streams.alerts,
        report.report,
        schemas.schemas,
        check.check,
        demo.demo,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="reelwatch")
def main() -> None:
    """Watch video streams, and say when one airs a copy of a known video."""


for _command in main.commands.values():
    log_format(_command)
