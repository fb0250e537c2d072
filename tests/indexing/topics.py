"""Short clips, and ways to tamper with a test's topics."""

from functools import cache

from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from reelwatch.sources.follow import read_segments
from reelwatch.synthetic import write_video
from reelwatch_streams.kafka.topics import configurations
from tests.airing import footage
from tests.app.groups import aired
from tests.harness import ended, objects, until

SIZE = 192, 108


@cache
def clip(folder, seed):
    return write_video(folder / f"clip-{seed}.mp4", footage(seed, 4, SIZE))


@cache
def broadcast(folder):
    """Segments that air the clips with seeds 1 to 4, between other footage."""
    frames = [frame for seed in (1, 2, 3, 4) for frame in footage(seed + 10, 2, SIZE) + footage(seed, 4, SIZE)]
    return list(read_segments(str(write_video(folder / "clips.mp4", frames))))


def air(cluster, folder, stream):
    cluster.send("segments", aired(broadcast(folder), stream, end=True))


def outcome(cluster, worker, stream):
    """Wait for the stream's end, and return its events."""

    def events():
        ours = [event for event in cluster.events() if event["data"]["stream"] == stream]
        return any(event["type"] == "reelwatch.stream.down" for event in ours) and ours

    return worker.until(events)


def matched(cluster, worker, stream):
    return [match["reference"] for match in ended(outcome(cluster, worker, stream))]


def listed(cluster):
    return [reference["id"] for reference in objects(cluster.run("list", "--json"))]


def configure(cluster, name, config):
    """Replace all of a topic's settings."""
    topic = cluster.topic(name)
    cluster.administer(lambda admin: admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, topic, config)]))
    until(lambda: config.items() <= cluster.administer(lambda admin: configurations(admin, [topic]))[topic].items())


def delete(cluster, name):
    cluster.administer(lambda admin: admin.delete_topics([cluster.topic(name)]))
    until(lambda: cluster.topic(name) not in cluster.administer(lambda admin: admin.list_topics()))
