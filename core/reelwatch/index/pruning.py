"""Pruned top-K search of one shard (Sarkar, Singh, Ghosh, Manjunath and Singh, 2008), on multi-index cells.

A model's distance from a query whose keyframes k have weights q and caps is

    sum over k of q[k] * min(D*(k, model), cap[k])

where D* is the L1 distance from keyframe k to the nearest cell that the model has a keyframe in. Each query
keyframe walks the cells nearest first, so the first time it meets a model it has that model's D*, and for every
model it has not met, its frontier is a lower bound. The walk stops when the bounds leave few models to score.
A cap of EXHAUSTED, the largest allowed, caps nothing and gives the paper's distance.
"""

import numpy as np
from numba import njit

from reelwatch.fingerprint.arrays import Array
from reelwatch.index.directory import locate
from reelwatch.index.multisequence import WORD_BITS, Ints, Keys, advance, begin, frontier, new_walks

_CELL_COST, _POSTING_COST = 40, 4
"""What walking one cell and meeting one model cost, in comparisons of a query keyframe with a model's."""
_FIRST_ROUND = 4


@njit(cache=True, nogil=True)
def model_distance(
    words: Array, start: int, end: int, keys: Keys, weights: Ints, caps: Ints, slack: int, floors: Ints
) -> int:
    """The model's distance less the sum of `weights * floors`, or something above `slack` once it exceeds that."""
    excess = 0
    for k in range(len(weights)):
        least = np.uint32(caps[k])
        for frame in range(np.uint64(start), np.uint64(end)):
            first, second = keys[k, 0, words[frame, 0]], keys[k, 1, words[frame, 1]]
            least = min(least, np.uint32((first >> np.uint32(WORD_BITS)) + (second >> np.uint32(WORD_BITS))))
        excess += weights[k] * (np.int64(least) - floors[k])
        if excess > slack:
            break
    return excess


@njit(cache=True, nogil=True)
def _admit(best: Ints, distance: int) -> None:
    """Keep `best` as the smallest distances seen, in rising order."""
    place = len(best) - 1
    if distance < best[place]:
        while place and best[place - 1] > distance:
            best[place] = best[place - 1]
            place -= 1
        best[place] = distance


@njit(cache=True, nogil=True)
def prune(
    starts: Array,
    words: Array,
    occupied: Array,
    ranks: Array,
    offsets: Array,
    postings: Array,
    alive: Array,
    keys: Keys,
    weights: Ints,
    caps: Ints,
    best: Ints,
) -> tuple[Ints, Ints, int]:
    """Return the models that may be among the K nearest, their distances, and how many models were scored.

    `best` holds the K smallest distances so far, from other shards, and the radius where there are fewer.
    It is updated, and every model whose distance is at most its last value is returned.
    """
    count, total = len(weights), len(alive)
    walks, floors = new_walks(count, keys.shape[2]), np.empty(count, np.int64)
    for k in range(count):
        begin(keys[k], walks[k])
        floors[k] = min(frontier(walks[k]), caps[k])
    met = np.zeros((count, total // 8 + 1), np.uint8)
    slots = np.zeros(total, np.int32)  # 0 untouched, -1 done with, else 1 + the place in `touched`
    touched = [0 for _ in range(0)]
    hits = [(0, 0, 0) for _ in range(0)]
    found = [(0, 0) for _ in range(0)]
    bounds, own = np.empty(0, np.int64), np.empty(count, np.int64)
    nearest, model_cost = floors.copy(), count * len(words) // max(total, 1) + 1
    batch, spent, scored, unmet = _FIRST_ROUND, 0, 0, (weights * floors).sum()

    # Give up walking when scoring everything is cheaper, as it is in a small shard.
    while unmet <= best[-1] and spent + batch * count * _CELL_COST < total * model_cost and (floors < caps).any():
        cells, distances = np.empty(batch, np.int64), np.empty(batch, np.int64)
        for k in range(count):
            walked = advance(keys[k], walks[k], caps[k], cells, distances)
            floors[k] = min(frontier(walks[k]), caps[k])
            spent += walked * _CELL_COST
            for step in range(walked):
                start, end = locate(occupied, ranks, offsets, cells[step])
                spent += (end - start) * _POSTING_COST
                for posting in range(start, end):
                    model = int(np.int64(postings[posting]))
                    if met[k, model >> 3] >> (model & 7) & 1 or slots[model] < 0:
                        continue
                    met[k, model >> 3] |= 1 << (model & 7)
                    if count == 1:  # met by every keyframe, so the distance is known
                        slots[model] = -1
                        if alive[model] and weights[0] * distances[step] <= best[-1]:
                            found.append((model, weights[0] * distances[step]))
                            _admit(best, weights[0] * distances[step])
                    elif alive[model]:
                        if not slots[model]:
                            touched.append(model)
                            slots[model] = len(touched)
                        hits.append((slots[model] - 1, k, distances[step]))
        batch += batch // 2
        unmet = (weights * floors).sum()
        bounds = np.full(len(touched), unmet, np.int64)
        for slot, k, distance in hits:
            bounds[slot] -= weights[k] * (floors[k] - distance)
        if len(touched) and unmet <= best[-1]:
            # Score the most promising models now: their distances are what stops the walk.
            cut = np.partition(bounds, min(len(best), len(bounds)) - 1)[min(len(best), len(bounds)) - 1]
            for promising in np.flatnonzero(bounds <= cut)[: len(best)]:
                model = touched[promising]
                if slots[model] > 0:
                    slots[model], scored, spent = -1, scored + 1, spent + model_cost
                    own[:] = 0
                    distance = model_distance(
                        words, starts[model], starts[model + 1], keys, weights, caps, best[-1], own
                    )
                    if distance <= best[-1]:
                        found.append((model, distance))
                        _admit(best, distance)

    survivors = np.flatnonzero(bounds <= best[-1])
    order = [(bounds[slot], touched[slot]) for slot in survivors[np.argsort(bounds[survivors])]]
    if unmet <= best[-1]:
        order.extend([(unmet, model) for model in range(total) if alive[model] and not slots[model]])
    for bound, model in order:
        if bound <= best[-1] and slots[model] >= 0:
            scored += 1
            for k in range(count):
                own[k] = nearest[k] if met[k, model >> 3] >> (model & 7) & 1 else floors[k]
            base = (weights * own).sum()
            distance = base + model_distance(
                words, starts[model], starts[model + 1], keys, weights, caps, best[-1] - base, own
            )
            if distance <= best[-1]:
                found.append((model, distance))
                _admit(best, distance)
    models, distances = np.empty(len(found), np.int64), np.empty(len(found), np.int64)
    for place, (model, distance) in enumerate(found):
        models[place], distances[place] = model, distance
    return models, distances, scored
