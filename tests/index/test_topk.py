from dataclasses import replace

import numpy as np
import pytest

from reelwatch.index.multisequence import EXHAUSTED, WORD_BITS
from reelwatch.index.quantizer import UNIT
from reelwatch.index.topk import detail, make_query, top_k
from tests.index import planted

QUANTIZER = planted.codebooks().frames


def descriptors(rng, blocks, keyframes):
    """Four queries: a close copy of a model, a rough one, one that is half a copy, and a stranger."""
    models = [block for block in blocks.values() if len(block.frame_cells)]
    queries = []
    for noise, copied in (0.05, keyframes), (0.5, keyframes), (0.1, keyframes // 2), (0, 0):
        model = models[rng.integers(len(models))]
        picks = rng.integers(len(model.frame_cells), size=copied)
        copy = QUANTIZER.decode(model.frame_cells[picks], model.frame_codes[picks]) @ QUANTIZER.basis.T + QUANTIZER.mean
        queries.append(
            np.vstack([copy + noise * planted.vectors(rng, copied), planted.vectors(rng, keyframes - copied)])
        )
    return np.array(queries, np.float32)


def cell_distances(query, number):
    """(keyframes, cells)."""
    halves = (query.keys[number] >> WORD_BITS).astype(np.int64)
    return (halves[:, 0, :, None] + halves[:, 1, None, :]).reshape(len(halves), -1)


def linear_scan(blocks, query, number):
    """Every model's distance, by serial."""
    table, caps = cell_distances(query, number), query.caps[number]
    return {
        serial: int(query.weights @ np.minimum(table[:, block.frame_cells].min(axis=1, initial=EXHAUSTED), caps))
        for serial, block in blocks.items()
    }


def nearest(distances, k, radius):
    limit = min(sorted(distances.values())[:k][-1], radius)
    return sorted((serial, distance) for serial, distance in distances.items() if distance <= limit)


def found(clusters, top, number):
    return sorted(
        (int(part.shard.serials[model]), distance)
        for part, rows in zip(clusters.shards, top.found, strict=True)
        for query, model, distance in rows.tolist()
        if query == number
    )


@pytest.mark.parametrize("keyframes", [1, 2, 5, 20])
def test_the_pruned_search_returns_what_a_linear_scan_returns(state, keyframes):
    rng = np.random.default_rng([keyframes, len(state.blocks)])
    for slack in 0.05, 0.4, None:
        query = make_query(state.clusters, descriptors(rng, state.blocks, keyframes), slack or 0)
        if slack is None:
            query = replace(query, caps=np.full_like(query.caps, EXHAUSTED))
        if rng.random() < 0.7:
            query = replace(query, weights=rng.integers(1, 9, keyframes))
        scans = [linear_scan(state.blocks, query, number) for number in range(4)]
        ranked = np.sort([list(scan.values()) for scan in scans])
        unlimited, saving = np.full(4, 1 << 50), query.caps @ query.weights - 1
        for radii in unlimited, saving, ranked[:, 5], ranked[:, 0], ranked[:, 0] - 1:
            for k in 1, 3, 48:
                top = top_k(state.clusters, replace(query, radii=radii.copy()), k)
                for number, scan in enumerate(scans):
                    assert found(state.clusters, top, number) == nearest(scan, k, radii[number])


@pytest.mark.parametrize("keyframes", [1, 5, 20])
def test_few_models_are_scored_in_full(history, keyframes):
    state = history["merged"]
    query = make_query(state.clusters, descriptors(np.random.default_rng(0), state.blocks, keyframes), 0.2, 0.5)
    top = top_k(state.clusters, query, 5)
    assert found(state.clusters, top, 0)
    assert top.scored < 0.05 * 4 * len(state.blocks)


def test_models_that_tie_with_the_last_are_kept(history):
    state = history["two files"]
    original, twin = (state.clusters.entries[id].blocks for id in ("r7", "twin7"))
    number = max(range(3), key=lambda number: len(state.blocks[twin[number].serial].frame_cells))
    copy = descriptors(np.random.default_rng(0), {0: state.blocks[twin[number].serial]}, 12)[:1]
    top = top_k(state.clusters, make_query(state.clusters, copy, 0.4), 1)
    assert [serial for serial, _ in found(state.clusters, top, 0)] == [original[number].serial, twin[number].serial]


def test_the_history_covers_deltas_files_and_dead_models(history):
    shapes = {name: (len(state.clusters.files), len(state.clusters.deltas)) for name, state in history.items()}
    assert (shapes["large"], shapes["merged"], shapes["two files"], shapes["removed"]) == (
        (0, 1),
        (1, 0),
        (2, 0),
        (2, 1),
    )
    dead = {name: len(state.clusters.dead) for name, state in history.items()}
    assert dead["removed"] > 500 > dead["rebuilt"] > 0


def test_the_detailed_search_agrees_with_decoded_vectors(state):
    radius, rounding = 2.2, 1e-3
    query = make_query(state.clusters, descriptors(np.random.default_rng(3), state.blocks, 3), 0.8)
    top = top_k(state.clusters, query, 20)
    expected = {}
    for number in range(4):
        within_cap = cell_distances(query, number) < query.caps[number][:, None]
        for serial, _ in found(state.clusters, top, number):
            block = state.blocks[serial]
            decoded = QUANTIZER.decode(block.frame_cells, block.frame_codes)
            distances = np.abs(query.vectors[number][:, None] - decoded).sum(axis=2)
            for k, frame in np.argwhere(within_cap[:, block.frame_cells]):
                expected[number, k, serial, block.frame_times[frame]] = distances[k, frame], block.frame_boxes[frame]
    near = detail(state.clusters, query, top, radius)
    rows = list(zip(near.queries, near.keyframes, near.serials, near.times, strict=True))
    assert len(set(rows)) == len(rows) > 0
    assert {row for row, (distance, _) in expected.items() if distance < radius - rounding} <= set(rows)
    assert near.distances.max() <= radius
    assert near.distances == pytest.approx([expected[row][0] for row in rows], abs=rounding)
    assert np.array_equal(np.rint(255 * near.boxes), [expected[row][1] for row in rows])


def test_keys_hold_the_l1_distance_to_each_word():
    vectors = QUANTIZER.project(planted.vectors(np.random.default_rng(0), 20))
    exact = np.abs(vectors.reshape(20, 2, 1, -1) - QUANTIZER.centres).sum(axis=3)
    assert np.allclose((QUANTIZER.keys(vectors) >> WORD_BITS) / UNIT, exact, atol=1e-4)
