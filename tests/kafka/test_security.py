"""TLS, SASL and ACLs on the real broker."""

import asyncio
import subprocess

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import NewTopic

from reelwatch_streams.kafka.clients import administering, consuming
from reelwatch_streams.kafka.topics import wanted
from tests.harness import Cluster, ended, invoke, objects, until
from tests.kafka.secured import PASSWORD, grant, secured_broker

TRUST = "--tls-ca {0}/ca.pem"
CERTIFICATE = "--tls-cert {0}/client.pem --tls-key {0}/client.key --tls-key-password-file {0}/password"


def login(mechanism, user="admin"):
    return f"--sasl-mechanism {mechanism} --sasl-username {user} --sasl-password-file {{0}}/password"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    with secured_broker(tmp_path_factory.mktemp("secured")) as broker:
        yield broker


@pytest.fixture
def cluster(secured):
    return Cluster(secured.address)


@pytest.fixture
def connect(secured, cluster):
    def options(listener, *flags):
        words = [word.format(secured.folder) for word in " ".join(flags).split()]
        return ["--broker", secured.addresses[listener], "--topic-prefix", cluster.prefix, *words]

    return options


def create_topics(cluster, **changes):
    for name, (partitions, config) in wanted(cluster.settings).items():
        short = name.removeprefix(f"{cluster.prefix}.")
        cluster.create(short, partitions, {key: str(value) for key, value in config.items()} | changes.get(short, {}))


def problems(*options):
    result = invoke("check", "--json", *options)
    assert result.stdout, result.stderr
    found = {item["name"].split(".")[-1]: item["problems"] for item in objects(result.stdout) if item["problems"]}
    assert result.exit_code == bool(found)
    return found


def grant_role(secured, role, options):
    for item in objects(invoke("check", "--json", "--role", role, *options).stdout):
        grant(secured, item["kind"], item["name"], item["operations"])
    until(lambda: not problems("--role", role, *options))


@pytest.mark.parametrize(
    "way",
    [
        ("SASL_SSL", TRUST, login("PLAIN")),
        ("SASL_SSL", TRUST, login("scram-sha-256")),
        ("SASL_PLAINTEXT", "--no-tls", login("PLAIN")),
    ],
)
def test_logs_in(connect, way):
    assert problems("--role", "alerts", *connect(*way))["alerts"] == ["does not exist"]


@pytest.mark.parametrize(
    ("way", "cause"),
    [
        (("SASL_SSL", TRUST, login("PLAIN", "nobody")), "refused the SASL user name or password"),
        (("SASL_SSL", TRUST, login("SCRAM-SHA-256"), "--sasl-password-file {}/ca.pem"), "name or password"),
        (("SASL_SSL", login("PLAIN")), "certificate is not trusted"),
        (("SASL_SSL", "--tls-ca {}/other-ca.pem", login("PLAIN")), "certificate is not trusted"),
        (("SASL_SSL", TRUST), "SASL"),
        (("SASL_PLAINTEXT", "--no-tls", login("SCRAM-SHA-256")), "does not offer this --sasl-mechanism"),
        (("SASL_PLAINTEXT", login("PLAIN")), "uses TLS"),  # the password does not go out in the clear unasked
        (("SSL",), "needs --tls"),
        (("SSL", TRUST), "needs a client certificate"),
        (("SSL", TRUST, "--tls-cert {}/stranger.pem"), "trusts the client certificate"),
        (("SSL", TRUST, "--tls-cert {0}/client.pem --tls-key {0}/client.key"), "the key's password"),
        (("SSL", "--tls-ca {}/password"), "cannot read certificates"),
    ],
)
def test_a_failure_to_connect_is_one_line_that_names_the_cause(connect, way, cause):
    result = invoke("list", *connect(*way))
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and cause in line and PASSWORD not in line


def test_the_host_name_is_checked_by_default(secured, connect):
    by_name = [*connect("SSL", TRUST, CERTIFICATE), "--broker", f"localhost:{secured.addresses['SSL'].split(':')[1]}"]
    assert "Hostname mismatch" in invoke("list", *by_name).stderr
    assert "there is no catalog topic" in invoke("list", *by_name, "--no-tls-check-hostname").stderr


def test_half_a_login_is_refused(connect):
    result = invoke("list", *connect("SASL_SSL", "--sasl-username admin"))
    assert result.exit_code == 2 and "REELWATCH_SASL_PASSWORD" in result.stderr


def test_check_finds_wrong_settings_and_creates_nothing(cluster):
    assert list(problems(*cluster.options).values()) == [["does not exist"]] * 6
    assert not [name for name in cluster.administer(lambda admin: admin.list_topics()) if cluster.prefix in name]
    changes = {"segments": {"max.message.bytes": "1000", "retention.ms": "5"}, "alerts": {"cleanup.policy": "compact"}}
    create_topics(cluster, **changes)
    until(lambda: set(problems(*cluster.options)) == {"segments", "alerts"})
    text = invoke("check", *cluster.options).stdout
    assert "problem  has max.message.bytes=1000 and must have at least" in text
    assert "problem  has cleanup.policy=compact and must have delete" in text
    assert "note     has retention.ms=5" in text


def test_no_client_has_the_broker_create_a_topic(cluster):
    async def ask():
        async with administering(cluster.settings) as admin, consuming(cluster.settings) as consumer:
            consumer.assign([TopicPartition(cluster.topic("catalog"), 0)])
            await consumer.getmany(timeout_ms=500)
            await admin.describe_topics([cluster.topic("segments")])
            await admin.create_topics([NewTopic(cluster.topic("last"), 1, 1)])

    asyncio.run(ask())
    ours = until(lambda: [name for name in cluster.administer(lambda a: a.list_topics()) if cluster.prefix in name])
    assert ours == [cluster.topic("last")]


def test_a_worker_runs_with_a_client_certificate(connect, demo, start):
    options = connect("SSL", TRUST, CERTIFICATE)
    assert invoke("add", demo.references[0], *options).exit_code == 0
    assert invoke("publish", demo.streams[0], *options).exit_code == 0
    worker = start("worker", "--no-metrics", *options)
    worker.until(lambda: ended(objects(invoke("alerts", "--from-start", "--no-follow", "--json", *options).stdout)))
    assert worker.stop() == 0


def test_everything_runs_on_the_acls_that_check_prints(secured, cluster, connect, demo, start, monkeypatch):
    options = connect("SASL_SSL", TRUST, login("SCRAM-SHA-512", "limited"))
    (line,) = invoke("publish", demo.streams[0], *options).stderr.splitlines()
    assert "cannot create the topic" in line and "reelwatch check" in line

    create_topics(cluster)
    assert problems(*options)["segments"] == ["not allowed: Describe, DescribeConfigs, Read, Write"]
    assert problems(*options)[cluster.prefix] == ["not allowed: Read"]
    grant_role(secured, "search", options)
    refused = start("worker", "--no-metrics", *options)
    assert refused.wait() == 1
    (line,) = refused.stderr.splitlines()
    assert f"Write on the topic {cluster.topic('alerts')}" in line and f"Read on the group {cluster.prefix}" in line
    grant_role(secured, "worker", options)
    hasty = start("worker", "--no-metrics", "--session-timeout", 5, *options)  # it may not read the broker's settings
    assert hasty.wait() == 1
    (line,) = hasty.stderr.splitlines()
    assert "Kafka refuses --session-timeout 5" in line
    assert problems("--role", "publish", *options) == {"segments": ["not allowed: Write"]}

    cluster.run("add", demo.references[0])
    cluster.run("publish", "--learn", "1m", demo.streams[0])
    with monkeypatch.context() as patch:
        patch.setenv("REELWATCH_SASL_PASSWORD", PASSWORD)
        worker = start("worker", "--metrics-port", 0, *options[:-2])
    worker.until(lambda: ended(cluster.events()))
    worker.says(f"cannot learn streams: this worker is not allowed Write on the topic {cluster.topic('catalog')}")
    worker.until(lambda: worker.metrics()["reelwatch_ready"] == 1)
    (child,) = worker.children()
    shown = subprocess.run(["ps", "eww", "-p", str(child)], capture_output=True, text=True, check=True).stdout
    assert "PATH=" in shown and PASSWORD not in shown
    assert worker.stop() == 0 and PASSWORD not in worker.stderr

    uses = {
        "alerts": ["alerts", "--from-start", "--no-follow"],
        "publish": ["publish", demo.streams[0]],
    }
    for role, command in uses.items():
        refused = invoke(*command, *options)
        assert refused.exit_code == 1 and "denied access" in refused.stderr
        grant_role(secured, role, options)
        assert invoke(*command, *options).exit_code == 0
    assert problems("--role", "learn", *options) == {"catalog": ["not allowed: Write"]}
    grant_role(secured, "learn", options)
    assert problems(*options) == {"catalog-listing": ["not allowed: Read, Write"]}
    grant_role(secured, "catalog", options)
    assert invoke("add", demo.references[1], *options).exit_code == 0
