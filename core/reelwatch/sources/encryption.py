"""HLS encryption (EXT-X-KEY). AES-128 with a key that the playlist names is undone, and DRM is refused."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

KEY_BYTES = 16

_SYSTEMS = {
    "com.apple.streamingkeydelivery": "FairPlay",
    "urn:uuid:94ce86fb-07ff-4f43-adb8-93d2fa968ca2": "FairPlay",
    "com.widevine": "Widevine",
    "urn:uuid:edef8ba9-79d6-4ace-a3c8-27dcd51d21ed": "Widevine",
    "com.microsoft.playready": "PlayReady",
    "urn:uuid:9a04f079-9840-4286-ab92-e65be0885f95": "PlayReady",
}
"""By KEYFORMAT."""


class ProtectedError(ValueError):
    """Says what a playlist is protected with."""


@dataclass(frozen=True, slots=True)
class Key:
    uri: str = field(repr=False)
    iv: bytes


class KeyTags:
    """The EXT-X-KEY tags in force at one point of a playlist. Several may offer one key in different formats."""

    def __init__(self) -> None:
        self._method = "NONE"
        self._offers: dict[str, Mapping[str, str]] = {}

    def add(self, attributes: Mapping[str, str]) -> None:
        if "METHOD" not in attributes:
            raise ValueError("EXT-X-KEY lacks its METHOD")
        if attributes["METHOD"].upper() != self._method:
            self._method, self._offers = attributes["METHOD"].upper(), {}
        usual = "com.apple.streamingkeydelivery" if attributes.get("URI", "").startswith("skd:") else "identity"
        self._offers[attributes.get("KEYFORMAT", usual).lower()] = attributes

    def key(self, number: int | None) -> Key | None:
        """The key of the segment with this sequence number or, with None, of an EXT-X-MAP."""
        if self._method == "NONE":
            return None
        if self._method != "AES-128" or "identity" not in self._offers:
            raise ProtectedError(self._protection())
        uri, iv = self._offers["identity"].get("URI"), self._offers["identity"].get("IV")
        if not uri:
            raise ValueError("EXT-X-KEY lacks its URI")
        if iv is not None:
            if not re.fullmatch("(0[xX])?[0-9a-fA-F]{1,32}", iv):
                raise ValueError("EXT-X-KEY has an IV that is not a hexadecimal number of 128 bits")
            number = int(iv, 16)
        if number is None:
            raise ValueError("the key of an EXT-X-MAP lacks its IV")
        return Key(uri, number.to_bytes(KEY_BYTES))

    def _protection(self) -> str:
        method = self._method if re.fullmatch("[A-Z0-9-]{1,20}", self._method) else "an unknown method"
        systems = sorted({name for known, name in _SYSTEMS.items() for offer in self._offers if known in offer})
        if systems:
            return f"{' and '.join(systems)} DRM ({method})"
        return method if "identity" in self._offers else f"an unknown DRM system ({method})"


def decrypt(data: bytes, secret: bytes, iv: bytes) -> bytes:
    """Raises ValueError if the data is cut short and, 255 times in 256, if the key is wrong."""
    from cryptography.hazmat.primitives import ciphers, padding  # few streams need it

    cipher = ciphers.Cipher(ciphers.algorithms.AES128(secret), ciphers.modes.CBC(iv)).decryptor()
    unpadder = padding.PKCS7(8 * KEY_BYTES).unpadder()
    return unpadder.update(cipher.update(data) + cipher.finalize()) + unpadder.finalize()
