"""check: what reelwatch needs of a Kafka cluster, and whether it has it."""

import sys
from dataclasses import asdict

import click

from reelwatch_streams.cli import options
from reelwatch_streams.cli.output import print_json, say
from reelwatch_streams.cli.streams import run_until_stopped
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.support.text import plural

ROLES = "worker", "learn", "publish", "catalog", "search", "alerts"


@click.command()
@options.option(
    "--role",
    "roles",
    type=click.Choice(ROLES),
    multiple=True,
    help="Check the ACLs of this use alone; learn is what a worker also needs for --learn; "
    "catalog is add, remove and list. Repeat it for several. By default all.",
)
@options.as_json
@options.kafka(required=True)
def check(roles: tuple[str, ...], as_json: bool, kafka: KafkaSettings) -> None:
    """Print the topics, settings and ACLs that are needed, and verify them."""
    from reelwatch_streams.kafka.check import Finding, check_cluster
    from reelwatch_streams.support.tasks import race

    findings: list[Finding] = []

    async def look() -> None:
        findings.extend(await check_cluster(kafka, roles or ROLES))

    run_until_stopped(lambda stop: race(look(), stop.wait()), kafka)
    if not findings:
        raise click.Abort
    for finding in findings:
        if as_json:
            print_json(asdict(finding))
            continue
        say(f"{'FAILED' if finding.problems else 'ok':<7}{finding.kind} {finding.name}")
        if finding.partitions:
            config = " ".join(f"{key}={value}" for key, value in finding.config.items())
            say(f"       needs    {plural(finding.partitions, 'partition')}, {config}")
        say(f"       ACLs     {', '.join(finding.operations)}")
        for label, lines in (("problem", finding.problems), ("note", finding.notes)):
            for line in lines:
                say(f"       {label:<9}{line}")
    if any(finding.problems for finding in findings):
        sys.exit(1)
