"""Downloads what one entry of a playlist names: its media, its header and their keys."""

import zlib
from base64 import b64decode
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from reelwatch.model.errors import VideoError
from reelwatch.sources.encryption import KEY_BYTES, Key, decrypt
from reelwatch.sources.http import Fetcher, check_on_air
from reelwatch.sources.locations import MissingError, describe, resolve
from reelwatch.sources.playlist import ListedSegment, MediaPlaylist, Resource

_MAX_KEY_REPLY = 1 << 16


class Media(NamedTuple):
    data: bytes
    """Decrypted, and with its header."""
    checksum: int
    """Leaves out the header."""


class MediaLoader:
    """Entries share their header and their key, so the last of each is kept."""

    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        self._header: tuple[str, Resource, bytes] | None = None
        self._key: tuple[str, bytes] | None = None

    def forget(self) -> None:
        """A restarted packager may write another header or key under the same name."""
        self._header = self._key = None

    def load(self, playlist: MediaPlaylist, entry: ListedSegment) -> Media:
        base, header = playlist.location, b""
        if entry.absent:
            raise VideoError(f"{describe(base)}: marks a segment as a gap")
        if entry.header:
            location = resolve(base, entry.header.uri)
            if not self._header or self._header[:2] != (location, entry.header):
                self._header = location, entry.header, self._read(base, entry.header)
            header = self._header[2]
        media = self._read(base, entry.media)
        return Media(header + media, zlib.crc32(media))

    def checksum(self, playlist: MediaPlaylist, entry: ListedSegment) -> int | None:
        """None if the entry cannot be had."""
        self._key = None
        try:
            return zlib.crc32(self._read(playlist.location, entry.media))
        except VideoError:
            return None

    def _read(self, base: str, resource: Resource) -> bytes:
        location = resolve(base, resource.uri)
        data, _ = self._fetcher.read(location, resource.span)
        if data:
            check_on_air(data, location)
        if data and resource.key:
            try:
                data = decrypt(data, self._secret(base, resource.key), resource.key.iv)
            except ValueError:
                self._key = None  # there may be a new one at the same address
                raise MissingError(f"{describe(location)}: cannot be decrypted with its key") from None
        if not data:
            raise MissingError(f"{describe(location)}: the file is empty")
        return data

    def _secret(self, base: str, key: Key) -> bytes:
        if key.uri.startswith("data:"):
            kind, _, body = key.uri.partition(",")
            return b64decode(unquote_to_bytes(body)) if kind.endswith(";base64") else unquote_to_bytes(body)
        location = resolve(base, key.uri)
        if not self._key or self._key[0] != location:
            secret, _ = self._fetcher.read(location, limit=_MAX_KEY_REPLY)
            if len(secret) != KEY_BYTES:
                raise MissingError(f"{describe(location)}: a key has {KEY_BYTES} bytes, not {len(secret)}")
            self._key = location, secret
        return self._key[1]
