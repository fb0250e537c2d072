"""A web server on loopback that serves a folder."""

import re
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit


class WebServer(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.redirects = {}
        self.honours_ranges = True
        self.requests = []
        self.headers = {}
        """The headers of the last request for each name."""
        self.answers = {}
        """For a name, an iterator of what to answer before the file: a status, a body, or (status, body, headers)."""
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = unquote(urlsplit(self.path).path)[1:]
        self.server.requests.append(name)
        self.server.headers[name] = self.headers
        answer = next(self.server.answers.get(name, iter(())), None)
        file = self.server.folder / name
        span = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if isinstance(answer, int):
            self._answer(answer, b"", {})
        elif answer is not None:
            self._answer(*((200, answer, {}) if isinstance(answer, bytes) else answer))
        elif name in self.server.redirects:
            self._answer(302, b"", {"Location": self.server.redirects[name]})
        elif not file.is_file():
            self._answer(404, b"", {})
        elif span and self.server.honours_ranges:
            data, start = file.read_bytes(), int(span[1])
            part = data[start : int(span[2] or len(data)) + 1]
            self._answer(206, part, {"Content-Range": f"bytes {start}-{start + len(part) - 1}/{len(data)}"})
        else:
            self._answer(200, file.read_bytes(), {})

    def _answer(self, status, body, headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):  # the client has had enough
            self.wfile.write(body)

    def log_message(self, *_):
        pass
