"""The HTTP server for /metrics, /healthz and /readyz."""

import errno
import socket
import threading
from collections.abc import Iterable
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import CollectorRegistry, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from reelwatch.model.errors import ReelwatchError
from reelwatch_streams.ops.health import Health

DEFAULT_PORTS = range(9464, 9480)
"""Tried in turn when no port is given, so that several programs can run on one machine."""


class _Handler(WSGIRequestHandler):
    timeout = 30

    def log_message(self, *_: Any) -> None:
        pass


def serve(registry: CollectorRegistry, health: Health, host: str, port: int | None) -> str:
    """Serve from a background thread, and return the metrics' URL."""

    class Server(ThreadingWSGIServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: Any) -> None:
            """A client that went away. wsgiref reports the application's own errors."""

    for candidate in [*DEFAULT_PORTS, 0] if port is None else [port]:
        try:
            server = make_server(host, candidate, _application(registry, health), Server, _Handler)
            break
        except OSError as error:
            if port is not None or error.errno != errno.EADDRINUSE:
                raise ReelwatchError(
                    f"cannot serve metrics on {host}:{candidate}: {error.strerror}; "
                    "change --metrics-host or --metrics-port, or pass --no-metrics"
                ) from error
    threading.Thread(target=server.serve_forever, name="endpoints", daemon=True).start()
    return f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}/metrics"


def _application(registry: CollectorRegistry, health: Health) -> WSGIApplication:
    metrics: WSGIApplication = make_wsgi_app(registry)
    probes = {"/healthz": health.why_unhealthy, "/readyz": health.why_not_ready}

    def application(request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        path = request["PATH_INFO"]
        if path == "/metrics":
            return metrics(request, start)
        if path not in probes:
            status, text = "404 Not Found", "there are /metrics, /healthz and /readyz"
        elif reason := probes[path]():
            status, text = "503 Service Unavailable", reason
        else:
            status, text = "200 OK", "ok"
        start(status, [("Content-Type", "text/plain; charset=utf-8")])
        return [f"{text}\n".encode()]

    return application
