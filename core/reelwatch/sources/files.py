"""Opens a video file, on disk or on a web server."""

from pathlib import Path

import av

from reelwatch.sources.locations import TIMEOUT_SECONDS, is_remote, tls_options
from reelwatch.sources.source import Source
from reelwatch.video.containers import Containers, open_flow, open_stored
from reelwatch.video.multiplex import Multiplex


def open_file(source: Source, multiplex: Multiplex) -> Containers:
    if not is_remote(source.location):
        yield from open_stored(Path(source.location), multiplex)
        return
    options = {"protocol_whitelist": "http,https,tcp,tls"} | tls_options()
    with av.open(source.location, "r", None, options, timeout=TIMEOUT_SECONDS, metadata_errors="replace") as container:
        if container.format.name != "mpegts":
            yield container
            return
    options |= {"raw_packet_size": str(1 << 16), "probesize": "32"}
    with av.open(source.location, "r", "data", options, timeout=TIMEOUT_SECONDS) as chunks:
        yield from open_flow(map(bytes, chunks.demux()), multiplex, {}, "mpegts")
