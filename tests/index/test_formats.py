"""Blocks and codebooks keep their bytes, and may gain fields."""

from importlib.resources import files

import numpy as np
import pytest

from reelwatch.fingerprint.arrays import pack, unpack
from reelwatch.fingerprint.block import Block
from reelwatch.index.codebook import Codebooks
from reelwatch.model import formats
from reelwatch.model.errors import CatalogError
from tests.index import planted


@pytest.fixture(params=["block", "codebook"])
def sample(request):
    if request.param == "block":
        return Block, formats.BLOCK, planted.block(np.random.default_rng(0)).to_bytes()
    return Codebooks, formats.CODEBOOK, planted.codebooks().to_bytes()


def test_the_default_codebook_keeps_its_bytes_and_its_digest():
    assert Codebooks.default().to_bytes() == files("reelwatch.index").joinpath("default.codebook").read_bytes()
    assert Codebooks.default().digest == "02d027a556ed4590"


def test_an_unknown_array_or_field_is_passed_over(sample):
    kind, format, data = sample
    later = pack({"sound": np.arange(9), **unpack(data, format)}, format)
    field = b'{"note":"' + b"x" * 54 + b'",'  # 64 bytes more, so the arrays stay aligned
    assert kind.from_bytes(later.replace(b"{", field, 1)).to_bytes() == data


def test_a_missing_array_is_named(sample):
    kind, format, data = sample
    arrays = unpack(data, format)
    name, _ = arrays.popitem()
    with pytest.raises(CatalogError, match=f"lacks the array '{name}'"):
        kind.from_bytes(pack(arrays, format))
