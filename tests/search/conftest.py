import cv2
import pytest

from tests.airing import Studio, black, branded, footage


@pytest.fixture
def save(tmp_path):
    def save(frame, scale=1.0):
        cv2.imwrite(str(path := tmp_path / "still.jpg"), cv2.resize(frame, None, fx=scale, fy=scale))
        return path

    return save


@pytest.fixture(scope="session")
def clips():
    return {name: footage(seed, 5) for seed, name in enumerate(["harbour", "meadow", "street", "unknown"], 7100)}


@pytest.fixture(scope="session")
def catalog(clips, tmp_path_factory):
    """`digest` shows 2-4 s of `street` at 0-2 s and again at 4-6 s. `news` has a logo and a caption."""
    studio = Studio(tmp_path_factory.mktemp("stills"))
    excerpt = clips["street"][50:100]
    studio.add(
        harbour=clips["harbour"],
        meadow=clips["meadow"],
        street=clips["street"],
        digest=excerpt + black(2) + excerpt,
        news=[branded(frame) for frame in footage(7110, 4)],
    )
    with studio.catalog:
        yield studio.catalog
