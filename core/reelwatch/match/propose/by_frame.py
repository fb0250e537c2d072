"""Candidates by frame descriptor."""

from dataclasses import replace

import numpy as np

from reelwatch.fingerprint import frame
from reelwatch.index.clusters import Clusters
from reelwatch.index.quantizer import UNIT
from reelwatch.index.topk import Query, TopK, detail, make_query, top_k
from reelwatch.match.options import FrameSearch
from reelwatch.match.propose.candidate import Candidate
from reelwatch.video.borders import is_blank
from reelwatch.video.picture import Floats, Picture, box_transform


def frame_candidates(
    clusters: Clusters,
    picture: Picture,
    search: FrameSearch,
    views: list[Floats],
    bannered: tuple[Floats, float] | None = None,
) -> tuple[list[Candidate], int, int]:
    """The nearest references, how many queries that took, and how many models were scored in full."""
    posed = [pose for number, view in enumerate(views) for pose in _poses(picture, view, number == 0)]
    if bannered:
        posed += _poses(picture, bannered[0], False, bannered[1])
    if not posed or not clusters.shards:
        return [], 0, 0
    query = make_query(clusters, np.array([descriptor for descriptor, _ in posed])[:, None], search.slack)
    top = top_k(clusters, query, search.k)
    near = detail(clusters, _narrowed(query, top, search.k), top, search.radius)
    groups: dict[tuple[str, int], list[int]] = {}
    rows = np.argsort(near.distances)[: 20 * search.most_times]
    ids = [clusters.owners[serial].reference.id for serial in near.serials[rows].tolist()]
    columns = (column[rows].tolist() for column in (near.distances, near.queries, near.times))
    for _, pose, _, id, row in sorted(zip(*columns, ids, rows.tolist(), strict=True)):  # ties never go by serial
        groups.setdefault((id, pose), []).append(row)
    candidates = []
    nearest = {id: near.distances[group[0]] for (id, _), group in reversed(groups.items())}
    crowd = sorted(nearest.values())[search.crowd - 1] if len(nearest) >= search.crowd else np.inf
    horizon = min(search.radius, search.stands_out * crowd)
    for (id, pose), group in list(groups.items())[: search.most_candidates]:
        transform = posed[pose][1] @ np.linalg.inv(box_transform(near.boxes[group[0]]))
        times = tuple(dict.fromkeys(near.times[group[: search.most_times]].tolist()))
        strength = (horizon / max(near.distances[group[0]], 0.1)) ** 3
        candidates.append(Candidate(clusters.entries[id], transform, times, "frame", strength))
    return candidates, len(posed), top.scored


def _narrowed(query: Query, top: TopK, k: int) -> Query:
    """The query capped a little beyond its K-th model, so that the detailed search passes over far keyframes."""
    rows, caps = np.vstack(top.found), query.caps.copy()
    for number in np.flatnonzero(np.bincount(rows[:, 0]) >= k):
        caps[number] = min(caps[number, 0], rows[rows[:, 0] == number, 2].max() + UNIT // 4)
    return replace(query, caps=caps)


def _poses(picture: Picture, view: Floats, turned: bool, shown: float = 1.0) -> list[tuple[Floats, Floats]]:
    """The view's descriptor as it is and mirrored, and with `turned` on its side, each with its transform."""
    small = frame.thumbnail(picture.luma, view)
    if shown < 1:  # what is hidden is more like the row above it than like what hides it
        last = int(shown * len(small)) - 2
        small[last:] = small[last]
    if is_blank(small):
        return []
    descriptor = frame.describe(small)
    poses = [(descriptor, view), (frame.mirrored(descriptor), view @ frame.MIRROR)]
    if turned:
        clockwise = frame.transposed(poses[1][0]), poses[1][1] @ frame.TRANSPOSE
        poses += [clockwise, (frame.mirrored(frame.transposed(descriptor)), view @ frame.TRANSPOSE @ frame.MIRROR)]
    return poses
