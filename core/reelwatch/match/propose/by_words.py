"""Candidates by visual words: keyframes are ranked by TF-IDF, and the best must bear out one transform."""

from dataclasses import replace

import numpy as np
from numba import njit

from reelwatch.fingerprint.features import Features, unpack_shapes
from reelwatch.fingerprint.frame import MIRROR
from reelwatch.index.clusters import Clusters
from reelwatch.index.multisequence import Ints
from reelwatch.index.neighbours import TIME_BITS, Neighbours, find_neighbours
from reelwatch.match.options import WordSearch
from reelwatch.match.propose.candidate import Candidate
from reelwatch.match.propose.geometry import fit_pairs
from reelwatch.video.picture import Floats


def word_candidates(clusters: Clusters, features: Features, aspect: float, search: WordSearch) -> list[Candidate]:
    """A candidate for each reference and pose that has enough inliers, the strongest first."""
    if not len(features) or not clusters.shards:
        return []
    mirrored = features.mirrored()
    vectors = clusters.codebooks.features.project(np.vstack([features.descriptors, mirrored.descriptors]))
    near = find_neighbours(clusters, vectors, search.effort)
    weights = _weights(near, clusters.keyframes, search)
    groups = near.keyframes * 2 + (near.features >= len(features))
    order = _recurring(groups, search.inliers)
    order = order[np.lexsort((near.shapes[order], near.features[order], groups[order]))]
    spans = _shortlist(
        groups[order],
        near.features[order],
        weights[order],
        search.shortlist,
        search.inliers,
        search.least * search.worth_trying,
    )
    seen = np.vstack([features.shapes, mirrored.shapes]).astype(np.float64) * _isotropic(aspect)
    known = unpack_shapes(near.shapes[order]).astype(np.float64)

    fits, limits = [], (search.max_turn, search.max_growth, search.tolerance, search.most_seeds)
    for start, end in spans.tolist():
        rows = order[start:end]
        keyframe, flipped = divmod(int(groups[rows[0]]), 2)
        entry, points = clusters.owners[keyframe >> TIME_BITS], near.features[rows]
        stretch = _isotropic(entry.reference.aspect)
        affine, inliers, weight = fit_pairs(known[start:end] * stretch, seen[points], points, weights[rows], *limits)
        scale = abs(affine[0, 0] * affine[1, 1] - affine[0, 1] * affine[1, 0]) ** 0.5
        if inliers.sum() >= search.inliers and search.scales[0] < scale < search.scales[1]:
            transform = affine * stretch[:3] / _isotropic(aspect)[:3, None]
            used = frozenset((points[inliers] % len(features)).tolist())
            time = keyframe & (1 << TIME_BITS) - 1
            transform = MIRROR @ transform if flipped else transform
            fits.append(Candidate(entry, transform, (time,), "words", weight / search.worth_trying, used))
    return _gather(sorted(fits, key=lambda fit: (-fit.strength, fit.entry.reference.id, fit.times)))


def _isotropic(aspect: float) -> Floats:
    """Factors that give a shape's x and y the units of its size."""
    return np.array([aspect**0.5, aspect**-0.5, 1.0, 1.0])


def _weights(near: Neighbours, keyframes: int, search: WordSearch) -> Floats:
    """What each pair is worth, up to 1: more for a close one, less for a word that is commoner than most.

    In a large catalog even the furthest neighbour kept is close, and it then keeps some of its worth.
    """
    if not search.tf_idf:
        return np.full(len(near.features), 0.5)
    horizons = near.horizons[near.features]
    closeness = 1 - (near.distances / horizons) ** 2 * np.sqrt(horizons / search.effort.radius)
    return np.asarray(closeness / (1 + np.log1p(near.cell_sizes / (1 + keyframes / search.usual_rarity)) / 5))


@njit(cache=True, nogil=True)
def _recurring(groups: Ints, fewest: int) -> Ints:
    """The rows whose group may have so many, found by hashing. In a large catalog most groups have one."""
    slots = (groups * 0x2545F4914F6CDD1D >> 40) & 0x1FFFF
    counts = np.zeros(0x20000, np.uint8)
    for slot in slots:
        counts[slot] = min(counts[slot] + 1, fewest)
    return np.flatnonzero(counts[slots] >= fewest)


@njit(cache=True, nogil=True)
def _shortlist(groups: Ints, features: Ints, weights: Floats, count: int, fewest: int, least: float) -> Ints:
    """The spans of the best groups. A feature that recurs within a keyframe (a burst) counts once."""
    spans, scores = np.empty((len(groups), 2), np.int64), np.empty(len(groups))
    found, start, distinct, score, best = 0, 0, 0, 0.0, 0.0
    for row in range(len(groups)):
        best = max(best, weights[row])
        last = row + 1 == len(groups) or groups[row + 1] != groups[row]
        if last or features[row + 1] != features[row]:
            distinct, score, best = distinct + 1, score + best, 0.0
        if last:
            if distinct >= fewest and score >= least:
                spans[found, 0], spans[found, 1], scores[found] = start, row + 1, score
                found += 1
            start, distinct, score = row + 1, 0, 0.0
    # One block takes only its share of the places, or references that carry the look's graphics would take all.
    ranked = spans[np.argsort(-scores[:found], kind="mergesort")]
    blocks, kept = np.empty(min(count, found), np.int64), 0
    for row in range(found):
        block = groups[ranked[row, 0]] >> TIME_BITS + 1
        if kept < count and (blocks[:kept] == block).sum() < max(count // 8, 1):
            blocks[kept], ranked[kept] = block, ranked[row]
            kept += 1
    return ranked[:kept]


def _gather(fits: list[Candidate]) -> list[Candidate]:
    """Fold the keyframes of one reference that rest on the same features into the strongest of them."""
    gathered: list[Candidate] = []
    for fit in fits:
        for place, other in enumerate(gathered):
            if other.entry is fit.entry and 2 * len(fit.features & other.features) >= len(fit.features):
                gathered[place] = replace(other, times=other.times + fit.times)
                break
        else:
            gathered.append(fit)
    return gathered
