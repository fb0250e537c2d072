"""Obtains Apache Kafka's jars from Maven Central or a mirror of it, and checks them against pinned hashes.

`python -m tools.kafka_jars 4.4.0` pins another version of Kafka, with its runtime dependencies.
"""

import argparse
import hashlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import jgo
import requests
from filelock import FileLock
from jgo.constants import MAVEN_CENTRAL_URL
from urllib3.util import Retry

PINS = Path(__file__).with_name("kafka-jars.txt")


class BrokerError(Exception):
    """The broker cannot be obtained or started."""


def obtain_jars() -> list[Path]:
    """Every pinned jar, downloaded unless the cache holds it intact."""
    pins = [line.split() for line in PINS.read_text().splitlines() if line and not line.startswith("#")]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reelwatch" / "kafka"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "lock"), ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda pin: _obtain(pin[1], pin[0], cache), pins))


def repository() -> str:
    """MAVEN_MIRROR_URL, else the mirror of Central in the user's Maven settings, else Central itself."""
    return (os.environ.get("MAVEN_MIRROR_URL") or _configured_mirror() or MAVEN_CENTRAL_URL).rstrip("/")


def _configured_mirror() -> str | None:
    settings = Path.home() / ".m2" / "settings.xml"
    if not settings.exists():
        return None
    mirrors = [
        ([name.strip() for name in mirror.findtext("{*}mirrorOf", "").split(",")], mirror.findtext("{*}url", ""))
        for mirror in ElementTree.parse(settings).iterfind("{*}mirrors/{*}mirror")
    ]
    mirrors.sort(key=lambda mirror: mirror[0] != ["central"])  # as in Maven, an exact match goes first
    for names, url in mirrors:
        if "!central" not in names and {"central", "*", "external:*"} & set(names):
            return url.strip()
    return None


def _obtain(coordinate: str, sha256: str, cache: Path) -> Path:
    jar = cache / Path(_repository_path(coordinate)).name
    if not jar.exists() or _sha256(jar.read_bytes()) != sha256:
        data = _download(coordinate)
        if _sha256(data) != sha256:
            raise BrokerError(f"{coordinate}: the download does not have the hash that {PINS.name} pins")
        jar.write_bytes(data)
    return jar


def _download(coordinate: str) -> bytes:
    print(f"Downloading {coordinate}", file=sys.stderr)
    url = f"{repository()}/{_repository_path(coordinate)}"
    retries = Retry(3, backoff_factor=0.5, status_forcelist=(500, 502, 503, 504))
    try:
        with requests.Session() as session:
            session.mount(url, requests.adapters.HTTPAdapter(max_retries=retries))
            response = session.get(url, timeout=60)
            response.raise_for_status()
            return response.content
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else f"status {error.response.status_code}"
        raise BrokerError(f"{coordinate}: cannot be downloaded ({cause}); MAVEN_MIRROR_URL can name a mirror") from None


def _repository_path(coordinate: str) -> str:
    group, artifact, version = coordinate.split(":")
    return f"{group.replace('.', '/')}/{artifact}/{version}/{artifact}-{version}.jar"


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _pin(version: str) -> None:
    artifacts = jgo.resolve(f"org.apache.kafka:kafka_2.13:{version}", repositories={"central": repository()})
    coordinates = [f"{artifact.groupId}:{artifact.artifactId}:{artifact.version}" for artifact in artifacts]
    # Kafka's POM leaves out the bridge from SLF4J to Log4j, without which the broker logs nothing.
    log4j = next(coordinate for coordinate in coordinates if ":log4j-core:" in coordinate)
    coordinates.append(log4j.replace("log4j-core", "log4j-slf4j-impl"))
    lines = [f"{_sha256(_download(coordinate))}  {coordinate}" for coordinate in sorted(coordinates)]
    PINS.write_text("\n".join([f"# SHA-256 of each jar. Written by: python -m tools.kafka_jars {version}", *lines, ""]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=f"Pin a version of Apache Kafka in {PINS.name}.")
    parser.add_argument("version")
    _pin(parser.parse_args().version)
