"""Which references show a clip."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from reelwatch.fingerprint import frame
from reelwatch.index.clusters import Clusters
from reelwatch.index.topk import CLIP_SHARE, CLIP_SLACK, detail, make_query, top_k
from reelwatch.match.options import FrameSearch
from reelwatch.model.alert import Alert, Part
from reelwatch.model.errors import VideoError
from reelwatch.search.also import showings
from reelwatch.search.results import SearchResult
from reelwatch.video.borders import content_boxes, is_blank
from reelwatch.video.decode import RATE, open_video
from reelwatch.video.picture import Floats, box_transform

_SEARCH = FrameSearch()
_MOST_KEYFRAMES = 60
_MODELS_PER_RESULT = 4
_LEAST_SHARE = 0.1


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
    matches = [match for match in ended if not match.better_fit]
    length = max([times[-1] + 1 if len(times) else 0.0, *(match.stream_end for match in matches)])
    results = []
    for match in matches:
        whole = Part(match.stream_start, match.stream_end, match.reference_start, match.reference_end)
        results.append(winner := _verified(match.reference, whole, match.score / length))
        overtaken = {other.reference for other in ended if other.better_fit == match.reference}
        for id, part in showings(clusters, path, match, overtaken | {other.reference for other in match.also}):
            other = _verified(id, part, match.score / length)
            results.append(replace(other, score=max(min(other.score, round(winner.score - 0.001, 3)), 0.5)))
    best: dict[str, SearchResult] = {}
    for result in sorted(results + _nearest(clusters, times, descriptors, top), key=lambda r: -r.score):
        best.setdefault(result.reference, result)
    return list(best.values())[:top]


def _verified(id: str, part: Part, score_per_second: float) -> SearchResult:
    score = round(float(0.5 + 0.5 * score_per_second * (part.stream_end - part.stream_start)), 3)
    return SearchResult(id, part.reference_start, part.reference_end, part.stream_start, part.stream_end, score, True)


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
