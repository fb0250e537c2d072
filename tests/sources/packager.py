"""Writes live playlists as packagers do. Each segment lasts 2 s and holds its variant's name and its moment."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography.hazmat.primitives import ciphers, padding

from reelwatch.model.segment import Lost
from tests.sources.test_hls import END, NOON, playlist

KEY = bytes(range(16))


def encrypted(data, key, iv):
    padder = padding.PKCS7(128).padder()
    cipher = ciphers.Cipher(ciphers.algorithms.AES(key), ciphers.modes.CBC(iv.to_bytes(16))).encryptor()
    return cipher.update(padder.update(data) + padder.finalize()) + cipher.finalize()


@dataclass
class Packager:
    folder: Path
    name: str = "a"
    numbered_from: int = 0
    dated: bool = False
    shift: float = 0.0
    """Seconds by which it cuts its segments later than others do."""
    key: bytes | None = None

    def air(self, first, end, ended=False):
        """Lists the segments from `first` to before `end`."""
        lines = [f"#EXT-X-MEDIA-SEQUENCE:{self.numbered_from + first}"]
        if self.key:
            (self.folder / f"{self.name}.key").write_bytes(self.key)
            lines.append(f'#EXT-X-KEY:METHOD=AES-128,URI="{self.name}.key"')
        if self.dated:
            moment = datetime.fromtimestamp(NOON + 2 * first + self.shift, UTC)
            lines.append(f"#EXT-X-PROGRAM-DATE-TIME:{moment.isoformat()}")
        for index in range(first, end):
            data, number = f"{self.name}{index}".encode(), self.numbered_from + index
            (self.folder / f"{self.name}{number}").write_bytes(encrypted(data, self.key, number) if self.key else data)
            lines += ["#EXTINF:2,", f"{self.name}{number}"]
        return playlist(self.folder, *lines, *[END] * ended, name=f"{self.name}.m3u8")


def master(folder, *tags, **heights):
    """A master playlist, tv.m3u8. Variants of one height are each other's backups."""
    offers = [f"#EXT-X-STREAM-INF:BANDWIDTH={h},RESOLUTION={2 * h}x{h}\n{name}.m3u8" for name, h in heights.items()]
    return playlist(folder, *tags, *offers)


def told(items, count=None):
    """(start, what it holds) of each segment, or of the next few. A lost one holds its length."""
    items = items if count is None else [next(items) for _ in range(count)]
    return [(item.start, item.duration if isinstance(item, Lost) else item.data.decode()) for item in items]
