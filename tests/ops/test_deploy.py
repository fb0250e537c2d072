"""The files in deploy/, as far as they can be checked with no container engine."""

import json
import re
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import kubernetes_validate
import pytest
import yaml

from reelwatch_streams.cli import main
from tests.harness import until
from tests.ops.probing import get, probe
from tools.broker import HOST, free_ports

DEPLOY = Path(__file__).parents[2] / "deploy"


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_kubernetes_objects_fit_their_schemas():
    documents = yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())
    kinds = [kubernetes_validate.validate(document, "1.33", strict=True) for document in documents]
    assert len(kinds) == 3


@pytest.mark.parametrize("name", ["Dockerfile", "compose.yaml", "kubernetes.yaml"])
def test_every_variable_is_one_that_a_worker_reads(name):
    used = set(re.findall(r"REELWATCH_[A-Z_]+", (DEPLOY / name).read_text()))
    assert used and used <= {parameter.envvar for parameter in main.commands["worker"].params}


@pytest.mark.tools
def test_compose_publishes_on_loopback_and_mounts_files_that_exist():
    services = json.loads(run("docker-compose", "-f", DEPLOY / "compose.yaml", "config", "--format", "json"))[
        "services"
    ]
    assert set(services) == {"kafka", "worker", "prometheus", "grafana"}
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {HOST}
    mounts = [mount for service in services.values() for mount in service["volumes"] if mount["type"] == "bind"]
    assert mounts and all(Path(mount["source"]).exists() for mount in mounts)


@contextmanager
def prometheus(folder, target):
    """Runs the shipped configuration, with another target and shorter intervals. Gives a function to call its API."""
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [target]}]
    (folder / "prometheus.yml").write_text(json.dumps(config))
    address = f"{HOST}:{free_ports(1)[0]}"

    def ready():
        with suppress(OSError):
            return get(f"http://{address}/-/ready")[0] == 200

    def api(path, **parameters):
        status, text = get(f"http://{address}/api/v1/{path}?{urlencode(parameters)}")
        assert status == 200, text
        return json.loads(text)["data"]

    with subprocess.Popen(["prometheus", f"--web.listen-address={address}", "--log.level=warn"], cwd=folder) as server:
        try:
            until(ready)
            yield api
        finally:
            server.kill()


@pytest.mark.tools
def test_every_dashboard_query_has_values_from_a_working_worker(cluster, demo, start, tmp_path):
    run("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")
    cluster.run("add", *demo.references)
    worker = start("worker", "--metrics-port", 0, *cluster.options)
    with prometheus(tmp_path, worker.metrics_url.split("/")[2]) as api:

        def values(query):
            for variable, value in {"$instance": ".*", "$__rate_interval": "5m", "$__range": "3h"}.items():
                query = query.replace(variable, value)
            return [
                float(item["value"][1]) for item in api("query", query=query)["result"] if item["value"][1] != "NaN"
            ]

        worker.until(lambda: values("reelwatch_ready") == [1])
        panels = json.loads((DEPLOY / "grafana/reelwatch.json").read_text())["panels"]
        unanswered = {target["expr"] for panel in panels for target in panel["targets"]}
        assert len(unanswered) > 20
        start("publish", *demo.streams, "--realtime", *cluster.options)

        def all_answered():
            unanswered.difference_update([query for query in unanswered if values(query)])
            return not unanswered

        with suppress(AssertionError):  # the next line says which
            worker.until(all_answered)
        assert not unanswered
        assert values("reelwatch_catalog_references") == [3]
        run("promtool", "check", "metrics", input=probe(worker, "/metrics")[1] + "\n")

        (group,) = api("rules")["groups"]
        assert {rule["health"] for rule in group["rules"]} == {"ok"}
        used = {name for rule in group["rules"] for name in re.findall(r"reelwatch_\w+", rule["query"])}
        assert used <= set(api("label/__name__/values"))
