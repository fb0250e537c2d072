from dataclasses import asdict, replace

import numpy as np
import pytest

from reelwatch.fingerprint.block import Block, Closeup
from reelwatch.model.errors import CatalogError
from reelwatch.model.updates import BlockUpdate
from reelwatch_streams.wire.catalog_records import Unreadable, decode, encode
from tests.fuzz.targets.blocks import ORIGIN, as_record, random_block


def test_any_block_comes_back_from_the_topic_as_it_was():
    for seed in range(200):
        block = random_block(seed)
        update = BlockUpdate(f"é {seed}", "v", seed, block.to_bytes())
        read = decode(as_record(*encode(update)), ORIGIN)
        assert read == update
        np.testing.assert_equal(asdict(Block.from_bytes(read.data)), asdict(block))


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("strip_ends", np.array([4], "i4")),
        ("strip_ends", np.array([9, 2, 9], "i4")),
        ("strip_ends", np.array([9.0])),
        ("strip_ends", np.array(9, "i4")),
        ("feature_counts", np.array([np.nan])),
        ("feature_counts", np.array([b"a"])),
        ("still_ends", np.array([5, 99], "i4")),
        ("still_numbers", np.array([b"a", b"b", b"c"])),
    ],
)
def test_arrays_that_do_not_fit_together_are_refused(name, array):
    block = random_block(1)
    change = {name: array} if hasattr(block, name) else {"closeup": replace(block.closeup, **{name: array})}
    with pytest.raises(CatalogError, match="damaged"):
        Block.from_bytes(replace(block, **change).to_bytes()).check(*ORIGIN.cells)


def test_a_closeup_without_its_arrays_is_refused():
    with pytest.raises(CatalogError, match="lacks the array"):
        Closeup.from_bytes(random_block(0).to_bytes())


def test_a_reference_of_no_format_is_unreadable():
    value = b'{"id":"a","version":"v","duration":1.0,"aspect":1.5,"blocks":1,"format":0}'
    assert isinstance(decode(as_record(b'["manifest","a"]', value, []), ORIGIN), Unreadable)
