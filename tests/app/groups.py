"""Groups of real workers, and what they leave in the topics."""

import json
import re
from dataclasses import replace

from reelwatch.model.segment import End
from reelwatch_streams.wire.records import encode
from tests.harness import until


class Group:
    """A consumer group with an alert topic of its own, so that several can monitor the same segments."""

    def __init__(self, cluster, start, name, *options):
        self._cluster, self._start, self._name = cluster, start, name
        self._options = "--group", cluster.topic(name), "--alerts-topic", cluster.topic(name), *options

    def launch(self, data="data"):
        options = "--data", f"{self._name}-{data}", "--metrics-port", 0, "--processes", 1, "--session-timeout", 3
        return self._start("worker", *options, *self._options, *self._cluster.options)

    def worker(self, data="data"):
        running = self.launch(data)
        running.says("monitoring partitions")
        return running

    def events(self, *streams):
        events = [json.loads(record.value) for record in self._cluster.records(self._name)]
        return [event for event in events if event["data"]["stream"] in streams]

    def until(self, reason, *streams):
        """The streams' events, once each has gone down for this reason."""

        def down():
            events = self.events(*streams)
            said = {event["data"]["stream"] for event in events if told(event) == ("down", reason)}
            return said == set(streams) and events

        return until(down)


def told(event):
    return event["type"].rpartition(".")[2], event["data"].get("reason")


def by_id(events):
    """Events without their repeats, which must say the same."""
    unique = {event["id"]: event for event in events}
    assert all(event == unique[event["id"]] for event in events)
    return unique


def aired(segments, stream, *, end=False):
    items = [replace(segment, stream=stream, epoch="e") for segment in segments]
    return [encode(item) for item in items + [End(stream, "e", "stream_ended")] * end]


def troubled(segments, stream):
    """A stream with two airings, and a repeated, a late, a missing and a garbled segment, and an outage."""
    payloads = aired(segments, stream, end=True)
    payloads[9] = replace(payloads[9], value=b"not video" * 100)
    outage = encode(End(stream, "e", "stream_interrupted", "connection refused"))
    return [*payloads[:5], payloads[4], payloads[1], *payloads[5:13], outage, *payloads[14:18], *payloads[19:]]


def monitored(worker):
    return worker.metrics()["reelwatch_segments_total"]


def partitions(worker):
    return json.loads(re.findall(r"monitoring partitions (\[.*?\])", worker.stderr)[-1])
