"""Real servers and encoders, on loopback only."""

import json
import socket
import subprocess

from tests.harness import until

USER, PASSWORD, PASSPHRASE, KEY = "viewer", "s3cret-password", "s3cret-passphrase", "s3cret-key"


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Program:
    """A process that can be stopped and started again."""

    def __init__(self, *command, folder=None):
        self._command, self._folder, self.process = list(map(str, command)), folder, None

    def start(self):
        self.process = subprocess.Popen(self._command, stdin=subprocess.DEVNULL, cwd=self._folder)
        return self

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def encoder(clip, *output):
    """FFmpeg, playing a clip over and over at its own pace."""
    return Program("ffmpeg", "-v", "fatal", "-re", "-stream_loop", "-1", "-i", clip, "-c", "copy", *output)


class MediaMtx(Program):
    """Serves what is published to it by RTSP, RTMP, SRT and HLS. Reading takes a password."""

    def __init__(self, folder, hls="fmp4", **more):
        self._rtsp, rtmp, web, srt = free_port(), free_port(), free_port(), free_port(socket.SOCK_DGRAM)
        settings = {
            **dict.fromkeys(["api", "metrics", "pprof", "playback", "webrtc"], False),
            "logLevel": "error",
            "rtspTransports": ["tcp"],
            "rtspAddress": f"127.0.0.1:{self._rtsp}",
            "rtmpAddress": f"127.0.0.1:{rtmp}",
            "srtAddress": f"127.0.0.1:{srt}",
            "hlsAddress": f"127.0.0.1:{web}",
            "hlsVariant": hls,
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": USER, "pass": PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "paths": {f"live/{KEY}": {"srtReadPassphrase": PASSPHRASE}},
        } | more
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        super().__init__("mediamtx", folder / "mediamtx.yml", folder=folder)
        self.input = "-f", "flv", f"rtmp://127.0.0.1:{rtmp}/live/{KEY}"
        self.sources = {
            "rtsp": f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{self._rtsp}/live/{KEY}",
            "rtmp": f"rtmp://127.0.0.1:{rtmp}/live/{KEY}?user={USER}&pass={PASSWORD}",
            "srt": f"srt://127.0.0.1:{srt}?streamid=read:live/{KEY}:{USER}:{PASSWORD}&passphrase={PASSPHRASE}",
            "hls": f"http://{USER}:{PASSWORD}@127.0.0.1:{web}/live/{KEY}/index.m3u8",
        }
        self._ports = self._rtsp, rtmp, web

    def start(self):
        super().start()
        until(self._listens)
        return self

    def _listens(self):
        assert self.process.poll() is None
        try:
            for port in self._ports:
                socket.create_connection(("127.0.0.1", port)).close()
        except ConnectionRefusedError:
            return False
        return True
