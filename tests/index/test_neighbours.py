import numpy as np
import pytest

from reelwatch.index.neighbours import TIME_BITS, Effort, find_neighbours
from tests.index import planted

QUANTIZER = planted.codebooks().features
BIAS_STEP = float(np.diff(QUANTIZER.biases).max())
EFFORTS = [
    Effort(cells=30, postings=400, neighbours=8, radius=0.6),
    Effort(cells=200, postings=50, neighbours=1, radius=1.0),
    Effort(cells=30, postings=40, neighbours=1000, radius=1.0, stop_share=0.004),
]


def queries(blocks, count=40):
    """Points of the catalog with some noise, and as many strangers."""
    rng = np.random.default_rng(5)
    chosen = [blocks[serial] for serial in rng.choice(list(blocks), count)]
    points = np.vstack([QUANTIZER.decode(block.point_cells[:1], block.point_codes[:1]) for block in chosen])
    return np.vstack([points + 0.1 * planted.vectors(rng, count), planted.vectors(rng, count)])


def answer(clusters, vectors, effort):
    near = find_neighbours(clusters, vectors, effort)
    columns = near.features, near.keyframes, near.shapes, near.distances, near.cell_sizes
    return sorted(zip(*(column.tolist() for column in columns), strict=True)), near.horizons.tolist()


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize(("before", "after"), [("large", "merged"), ("added", "two files"), ("removed", "rebuilt")])
def test_a_merge_does_not_change_the_answer(history, before, after, effort):
    vectors = queries(history["large"].blocks)
    rows, horizons = answer(history[before].clusters, vectors, effort)
    assert len(rows) > 40
    assert (rows, horizons) == answer(history[after].clusters, vectors, effort)


def test_with_every_cell_open_it_finds_the_nearest_decoded_vectors(state):
    blocks = state.blocks.values()
    cells = np.concatenate([block.point_cells for block in blocks])
    decoded = QUANTIZER.decode(cells, np.concatenate([block.point_codes for block in blocks]))
    shapes = np.concatenate([block.point_shapes for block in blocks]) @ [1, 1 << 8, 1 << 16]
    keyframes = np.concatenate(
        [
            serial << TIME_BITS | np.repeat(block.feature_times, block.feature_counts).astype(np.int64)
            for serial, block in state.blocks.items()
        ]
    )
    vectors, effort = queries(state.blocks, 3), Effort(planted.WORDS**2, len(cells), neighbours=6, radius=2.0)
    tolerance = effort.radius / 256 + BIAS_STEP / 2
    near = find_neighbours(state.clusters, vectors, effort)
    for feature, vector in enumerate(vectors):
        exact, rows = ((decoded - vector) ** 2).sum(axis=1), np.flatnonzero(near.features == feature)
        postings = [
            np.flatnonzero((keyframes == near.keyframes[row]) & (shapes == near.shapes[row]))[0] for row in rows
        ]
        assert len(set(postings)) == len(postings) >= effort.neighbours
        assert near.distances[rows] == pytest.approx(exact[postings], abs=tolerance)
        assert set(np.flatnonzero(exact < near.horizons[feature] - tolerance)) <= set(postings)
        assert near.horizons[feature] <= np.sort(exact)[effort.neighbours - 1] + 2 * tolerance
        assert near.cell_sizes[rows].tolist() == np.bincount(cells)[cells[postings]].tolist()


def test_a_code_is_closer_to_its_vector_than_the_cell_is():
    vectors = QUANTIZER.project(planted.vectors(np.random.default_rng(1), 500))
    cells, codes = QUANTIZER.encode(vectors)
    to_words = ((vectors.reshape(500, 2, 1, -1) - QUANTIZER.centres) ** 2).sum(axis=3)
    to_cell = to_words[np.arange(500)[:, None], [0, 1], np.stack(np.divmod(cells, planted.WORDS), axis=1)].sum(axis=1)
    assert to_cell == pytest.approx(to_words.min(axis=2).sum(axis=1), abs=1e-4)
    assert ((QUANTIZER.decode(cells, codes) - vectors) ** 2).sum(axis=1).mean() < 0.2 * to_cell.mean()
