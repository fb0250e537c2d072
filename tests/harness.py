"""Runs the real command, and looks into topics, the way a user would."""

import asyncio
import json
import re
import subprocess
import sys
import time
import uuid
from urllib.request import ProxyHandler, build_opener

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import NewTopic
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from reelwatch_streams.cli import main
from reelwatch_streams.kafka.clients import administering
from reelwatch_streams.settings import KafkaSettings

COMMAND = [sys.executable, "-m", "reelwatch_streams"]
PATIENCE = 120
"""Only a failing test waits this long. It allows for compiling kernels on a busy machine."""


def invoke(*arguments, **variables):
    """Run a command in this process, which saves a second or two of imports."""
    return CliRunner().invoke(main, list(map(str, arguments)), env=variables, catch_exceptions=False)


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def findings(events):
    """What the events of matches say, without the ids, which differ with the publisher's epoch."""
    said = [(event["type"], {**event["data"], "match_id": None}) for event in events if "match_id" in event["data"]]
    return sorted(said, key=lambda item: (item[1]["stream"], item[1]["detected_at"], item[1]["reference"], item[0]))


def ended(events):
    return [event["data"] for event in events if event["type"] == "reelwatch.match.ended"]


class Running:
    """A command in the background, with its output in files."""

    def __init__(self, folder, *arguments):
        self._out, self._err = (folder / f"{uuid.uuid4().hex}.{suffix}" for suffix in ("out", "err"))
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=out, stderr=err, cwd=folder)

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    def until(self, condition):
        def check():
            alive, result = self.process.poll() is None, condition()
            assert result or alive, self.stderr
            return result

        return until(check)

    def says(self, pattern):
        return self.until(lambda: re.search(pattern, self.stderr))

    @property
    def metrics_url(self):
        return self.says(r"metrics at (\S+)\n")[1]

    def metrics(self):
        with build_opener(ProxyHandler({})).open(self.metrics_url) as response:
            families = text_string_to_metric_families(response.read().decode())
        return {(s.name, *s.labels.values()) if s.labels else s.name: s.value for f in families for s in f.samples}

    def children(self):
        listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True, check=True).stdout
        return [int(pid) for pid, parent in map(str.split, listing.splitlines()) if int(parent) == self.process.pid]

    def wait(self):
        return self.process.wait(PATIENCE)

    def stop(self):
        self.process.terminate()
        return self.wait()


class Cluster:
    """One test's own topics on the shared broker."""

    def __init__(self, address):
        self.address, self.prefix = address, f"test-{uuid.uuid4().hex[:8]}"
        self.options = ["--broker", address, "--topic-prefix", self.prefix, "--partitions", "4"]
        topics = (self.topic(name) for name in ("segments", "catalog", "alerts", "dead-letters", "state"))
        self.settings = KafkaSettings((address,), self.prefix, *topics, partitions=4, replication=None)

    def topic(self, name):
        return f"{self.prefix}.{name}"

    def run(self, *arguments):
        result = invoke(*arguments, *self.options)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    def administer(self, request):
        async def run():
            async with administering(self.settings) as admin:
                return await request(admin)

        return asyncio.run(run())

    def create(self, name, partitions, config):
        topic = NewTopic(self.topic(name), partitions, 1, topic_configs=config)
        self.administer(lambda admin: admin.create_topics([topic]))

    def send(self, name, payloads, partition=None):
        async def send():
            async with AIOKafkaProducer(bootstrap_servers=self.address, max_request_size=2**26) as producer:
                for item in payloads:
                    headers = list(item.headers.items())
                    await producer.send_and_wait(self.topic(name), item.value, item.key, partition, headers=headers)

        asyncio.run(send())

    def records(self, name):
        """Everything in a topic of one partition."""

        async def read():
            partition, records = TopicPartition(self.topic(name), 0), []
            options = {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 10}
            async with AIOKafkaConsumer(bootstrap_servers=self.address, **options) as consumer:
                consumer.assign([partition])
                end = (await consumer.end_offsets([partition]))[partition]
                while await consumer.position(partition) < end:
                    records.append(await consumer.getone())
            return records

        return asyncio.run(read())

    def events(self):
        return [json.loads(record.value) for record in self.records("alerts")]
