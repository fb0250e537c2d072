"""The two quantizers that a catalog's fingerprints are written with."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import Self

import numpy as np

from reelwatch.fingerprint.arrays import pack, unpack
from reelwatch.index.quantizer import Quantizer
from reelwatch.model import formats
from reelwatch.model.errors import CatalogError

_ARRAYS = ("mean", "basis", "words", "residuals", "biases")
_POWERS = {"frames": 1, "features": 2}


@dataclass(frozen=True)
class Codebooks:
    frames: Quantizer
    features: Quantizer

    @classmethod
    def default(cls) -> Self:
        return cls.from_bytes(files("reelwatch.index").joinpath("default.codebook").read_bytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = unpack(data, formats.CODEBOOK)
        if missing := {f"{name}.{array}" for name in _POWERS for array in _ARRAYS} - arrays.keys():
            raise CatalogError(f"a codebook lacks the array {min(missing)!r}")
        return cls(
            *(
                Quantizer(power=power, **{array: arrays[f"{name}.{array}"].astype(np.float32) for array in _ARRAYS})
                for name, power in _POWERS.items()
            )
        )

    def to_bytes(self) -> bytes:
        arrays = {
            f"{name}.{array}": getattr(getattr(self, name), array).astype(np.float16)
            for name in _POWERS
            for array in _ARRAYS
        }
        return pack(arrays, formats.CODEBOOK)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()[:16]
