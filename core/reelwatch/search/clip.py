"""Which references show a clip."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np

from reelwatch.fingerprint import frame
from reelwatch.index.clusters import Clusters
from reelwatch.index.topk import CLIP_SHARE, CLIP_SLACK, detail, make_query, top_k
from reelwatch.match.options import FrameSearch
from reelwatch.model.alert import Alert, Match, Part
from reelwatch.model.errors import VideoError
from reelwatch.model.parts import runs
from reelwatch.search.also import showings
from reelwatch.search.results import ClipPart, SearchResult
from reelwatch.video.borders import content_boxes, is_blank
from reelwatch.video.decode import RATE, open_video
from reelwatch.video.picture import Floats, box_transform

_SEARCH = FrameSearch()
_MOST_KEYFRAMES = 60
_MODELS_PER_RESULT = 4
_LEAST_SHARE = 0.1

_Scored = tuple[Part, float]
"""A part, and the score of its match."""


def search_clip(clusters: Clusters, path: Path, top: int, alerts: Iterable[Alert]) -> list[SearchResult]:
    """Verified copies first, by how much of the clip they explain, then the nearest of the rest.

    `alerts` are those of the clip when it is watched as a stream. They have one match for each airing, which comes
    before the other references that show the same footage.
    """
    try:
        times, descriptors = _keyframes(path)
    except VideoError as error:
        raise VideoError(f"{path}: {error}") from None
    ended = [alert.match for alert in alerts if alert.kind == "ended"]
    length = max([times[-1] + 1 if len(times) else 0.0, *(match.stream_end for match in ended)])
    results = list(_verified(clusters, path, ended, length))
    best: dict[str, SearchResult] = {}
    for result in sorted(results + _nearest(clusters, times, descriptors, top), key=lambda r: -r.score):
        best.setdefault(result.reference, result)
    return list(best.values())[:top]


def _verified(clusters: Clusters, path: Path, ended: Sequence[Match], length: float) -> Iterator[SearchResult]:
    """One result for each reference, with the parts of all its matches."""
    matches = [match for match in ended if not match.better_fit]
    found: dict[str, list[_Scored]] = defaultdict(list)
    for match in matches:
        found[match.reference] += [(part, match.score) for part in match.parts]
    winners, beaten_by = set(found), defaultdict(set)
    for match in matches:
        overtaken = {other.reference for other in ended if other.better_fit == match.reference}
        for id, parts in showings(clusters, path, match, overtaken | {other.reference for other in match.also}):
            found[id] += [(part, match.score) for part in parts if not _among(part, found[id])]
            beaten_by[id].add(match.reference)
    results = {id: _result(id, scored, length) for id, scored in found.items()}
    for id, result in results.items():
        limit = 1.0 if id in winners else round(max(results[other].score for other in beaten_by[id]) - 0.001, 3)
        yield replace(result, score=max(min(result.score, limit), 0.5))


def _among(part: Part, others: Iterable[_Scored]) -> bool:
    middle = part.stream_start + part.seconds / 2
    return any(other.stream_start <= middle < other.stream_end for other, _ in others)


def _result(id: str, scored: Sequence[_Scored], length: float) -> SearchResult:
    parts = sorted((part for part, _ in scored), key=lambda part: part.stream_start)
    start, end, first, last = astuple(max(runs(parts), key=lambda run: run.seconds))
    score = round(float(0.5 + 0.5 * sum(score * part.seconds for part, score in scored) / length), 3)
    pieces = tuple(ClipPart(*astuple(part)) for part in parts)
    return SearchResult(id, first, last, start, end, score, verified=True, parts=pieces)


def _keyframes(path: Path) -> tuple[Floats, Floats]:
    times, descriptors = [], []
    with open_video(path) as video:
        for picture in video.sample(1):
            small = frame.thumbnail(picture.luma, box_transform(content_boxes(picture.luma)[-1]))
            if not is_blank(small):
                times.append(picture.time)
                descriptors.append(frame.describe(small))
    step = max(-(-len(times) // _MOST_KEYFRAMES), 1)
    return np.array(times[::step]), np.array(descriptors[::step])


def _nearest(clusters: Clusters, times: Floats, descriptors: Floats, top: int) -> list[SearchResult]:
    """The pruned top-K for the whole clip, as it is and mirrored, ranked by the detailed search."""
    if not len(times):
        return []
    poses = np.stack([descriptors, frame.mirrored(descriptors)])
    for slack, share in ((CLIP_SLACK, CLIP_SHARE), (_SEARCH.slack, _LEAST_SHARE)):  # copies; if few, similar ones too
        query = make_query(clusters, poses, slack, share)
        near = detail(clusters, query, top_k(clusters, query, _MODELS_PER_RESULT * top), _SEARCH.radius)
        if len(set(near.serials.tolist())) >= top:
            break
    closest: dict[tuple[str, int], dict[int, int]] = {}
    for row in np.argsort(near.distances, kind="stable").tolist():
        id = clusters.owners[near.serials[row]].reference.id
        closest.setdefault((id, near.queries[row]), {}).setdefault(near.keyframes[row], row)
    results = []
    for (id, _), by_keyframe in sorted(closest.items()):
        rows = list(by_keyframe.values())
        score = 0.5 * float((1 - near.distances[rows] / _SEARCH.radius).sum()) / len(times)
        there, here = near.times[rows] / RATE, times[near.keyframes[rows]]
        start, end, first, last = map(float, (there.min(), there.max(), here.min(), here.max()))
        results.append(SearchResult(id, start, end, first, last, round(score, 3), verified=False))
    return results
