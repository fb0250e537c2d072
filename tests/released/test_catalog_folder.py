"""A catalog folder that the first release wrote."""

from dataclasses import replace

import pytest

from reelwatch import Catalog, Monitor, Policy
from reelwatch.model.updates import BlockUpdate, ReferenceUpdate
from reelwatch.store import keys
from reelwatch.store.reader import Store
from reelwatch.synthetic import scene, write_video
from tests.harness import invoke, objects
from tests.released.samples import unpack_folder

FOOTAGE = {"filed": (1, 5), "licensed": (2, 5), "removed": (3, 5), "recent": (4, 5), "channel": (5, 12), "new": (6, 5)}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return {name: write_video(folder / f"{name}.mp4", scene(*made, (192, 108))) for name, made in FOOTAGE.items()}


@pytest.fixture
def data(tmp_path):
    return unpack_folder(tmp_path)


def matched(catalog, clip):
    matches = [alert.match for alert in Monitor(catalog).watch(clip, "air") if alert.kind == "ended"]
    assert all(match.coverage > 0.9 for match in matches)
    return [match.reference for match in matches]


def format_of(data):
    with Store(data) as store:
        return store.read(keys.FORMAT_KEY)


def test_it_is_listed_matched_and_added_to(data, clips):
    listed = objects(invoke("list", "--data", data, "--json").stdout)
    assert [(item["id"], item["duration"]) for item in listed] == [("filed", 5), ("licensed", 5), ("recent", 5)]
    with Catalog(data) as catalog:
        assert catalog.codebooks.digest == "64093aed942294fe"
        assert catalog.get("licensed").policy == Policy({"title": "Café"}, 2, ("one",), ((0, 1),), 4102444800)
        for name, clip in clips.items():
            assert matched(catalog, clip) == ([] if name in ("removed", "new") else [name])
        assert format_of(data) == b"1"
        catalog.add(clips["new"])
        assert [matched(catalog, clips[name]) for name in ("new", "filed")] == [["new"], ["filed"]]
        with catalog.writer() as writer:
            writer.commit(replace(writer.get("filed"), id="staged", version="1"))
        assert catalog.get("staged").blocks == 1
    assert format_of(data) == b"2"


def test_its_shard_file_has_no_checksum_so_damage_to_it_cannot_be_ruled_out(data, clips):
    (file,) = (data / keys.SHARDS).iterdir()
    file.write_bytes(file.read_bytes()[:2048].ljust(file.stat().st_size, b"\0"))
    with Catalog(data) as catalog:
        assert matched(catalog, clips["filed"]) == ["filed"]
    assert not file.exists()


def test_its_learned_stream_goes_on_in_the_new_format(data, clips):
    with Catalog(data) as catalog:
        (old,) = (entry for entry in catalog.clusters().entries.values() if entry.reference.learned)
        id, block = old.reference.id, catalog.block(old.blocks[0].serial)
        span = block.span.copy()
        span[0] = 120
        later = BlockUpdate(id, old.reference.version, 3, replace(block, span=span).to_bytes())
        catalog.learn([later, ReferenceUpdate(id, replace(old.reference, first_block=1, duration=16.0))])
        *kept, new = catalog.clusters().entries[id].blocks
        assert (tuple(kept), new.first) == (old.blocks[1:], 120)
        with Store(data) as store:
            assert store.entry(id) == catalog.clusters().entries[id]
    assert format_of(data) == b"2"
