from types import SimpleNamespace

import numpy as np
import pytest

from reelwatch.catalog import Catalog
from tests.index import planted


@pytest.fixture(scope="session")
def history(tmp_path_factory):
    """By name, a catalog's clusters after each step of its life, with the block that each serial should hold."""
    rng, held, states = np.random.default_rng(2), {}, {}
    with Catalog(tmp_path_factory.mktemp("planted"), planted.codebooks()) as catalog:

        def change(name, put=(), remove=(), merge=False):
            with catalog.writer() as writer:
                for id, parts in dict(put).items():
                    held[id] = parts
                    planted.put(writer, id, parts, version=name)
                for id in remove:
                    del held[id]
                    assert writer.remove(id)
            if merge:
                assert catalog.merge()
            catalog.refresh()
            clusters = catalog.clusters()
            states[name] = SimpleNamespace(clusters=clusters, blocks=planted.by_serial(clusters, held))

        def fresh(numbers, keyframes=4):
            return {f"r{n}": planted.blocks(rng, 3, frames=int(rng.integers(30)), keyframes=keyframes) for n in numbers}

        change("small", fresh(range(3)))
        change("large", fresh(range(3, 500), keyframes=14))
        change("merged", merge=True)
        change("added", fresh(range(500, 540)) | {f"twin{n}": held[f"r{n}"] for n in range(60)})
        change("two files", merge=True)
        change("replaced", fresh([*range(0, 40, 4), 501]))
        change("removed", remove=[f"r{n}" for n in range(0, 540, 3)])
        change("rebuilt", merge=True)
        change("added again", fresh([0, 3]), remove=["r1"])
    return states


@pytest.fixture(
    params=["small", "large", "merged", "added", "two files", "replaced", "removed", "rebuilt", "added again"]
)
def state(history, request):
    return history[request.param]
