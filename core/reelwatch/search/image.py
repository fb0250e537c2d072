"""Which references show an image: propose by visual words and frame descriptors, verify, expand, verify again."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from reelwatch.fingerprint.features import PIXELS, find_features
from reelwatch.index.clusters import Clusters
from reelwatch.index.neighbours import Effort
from reelwatch.match.options import FrameSearch, ViewOptions, WordSearch
from reelwatch.match.propose.by_frame import frame_candidates
from reelwatch.match.propose.by_words import word_candidates
from reelwatch.match.propose.candidate import Candidate
from reelwatch.match.propose.views import find_views
from reelwatch.search.expansion import expand
from reelwatch.search.results import SearchResult
from reelwatch.search.sighting import Sighting, follow, outline, refine, roam, sight
from reelwatch.store.catalog import StoredCatalog
from reelwatch.store.strips import Strip, Strips
from reelwatch.video.decode import RATE
from reelwatch.video.picture import WHOLE, Picture


@dataclass(frozen=True, slots=True)
class ImageSearch:
    words: WordSearch
    expansion: bool = True


THOROUGH = ImageSearch(
    WordSearch(
        Effort(cells=1024, postings=20_000, neighbours=32, radius=0.2, stop_share=0.01),
        shortlist=200,
        inliers=1,
        least=0.0,
        scales=(0.1, 14.0),
    )
)

_SIZES = (1 / 32, 40), (1 / 12, 40), (1 / 4, 70), (1, 140), (4, 400)
"""What share of a reference's picture the image may show, and how many points to take on that guess."""
_SIGHTED, _REFINED = 120, 12
"""The candidates that get a first fit, and the best of those that get a full one, besides one for each result."""
_TIMES = 12
"""The most keyframes of one reference that a round tries."""
_PERSISTENCE = 4
"""If nothing is verified, all three are multiplied by this for a second round."""
_ROAMED, _EXPANDED = 3, 3
"""How many of the best references are searched more widely in time, and how many runs expand the query."""
_SIMILAR = 0.15
"""The least score that is worth showing."""
_JOIN = RATE // 2


def search_image(
    catalog: StoredCatalog, picture: Picture, top: int, search: ImageSearch = THOROUGH
) -> list[SearchResult]:
    """One result a reference, best first, and so the verified before the similar."""
    clusters = catalog.clusters()
    words = replace(search.words, shortlist=max(search.words.shortlist, 4 * top))
    findings = _Findings(catalog.strips, picture, top)
    candidates = list(_propose(clusters, picture, words))
    findings.examine(candidates)
    if not findings.runs():
        findings.examine(candidates, _PERSISTENCE)
    if search.expansion:
        runs = sorted(findings.runs(), key=lambda run: -max(sighting.score for sighting in run))[:_EXPANDED]
        words = replace(words, inliers=max(words.inliers, 2))
        findings.examine([candidate for run in runs for candidate in expand(clusters, catalog.block, run, words)])
    return findings.results()


def _propose(clusters: Clusters, picture: Picture, words: WordSearch) -> Iterator[Candidate]:
    views = find_views(picture, ViewOptions())
    yield from frame_candidates(clusters, picture, FrameSearch(), views.transforms)[0]
    for share, count in _SIZES:
        features = find_features(picture, WHOLE, count, round(share * PIXELS))
        yield from word_candidates(clusters, features, picture.aspect, words)


class _Findings:
    """What is known so far of each reference."""

    def __init__(self, strips: Strips, picture: Picture, top: int) -> None:
        self._strips, self._picture, self._top = strips, picture, top
        self._best: dict[str, Sighting] = {}
        self._runs: defaultdict[str, list[list[Sighting]]] = defaultdict(list)

    def runs(self) -> list[list[Sighting]]:
        return [run for runs in self._runs.values() for run in runs]

    def examine(self, candidates: list[Candidate], effort: int = 1) -> None:
        tried, sightings = Counter[str](), []
        for candidate in sorted(candidates, key=lambda candidate: -candidate.strength):
            id, strip = candidate.entry.reference.id, Strip(self._strips, candidate.entry)
            times = [time for time in candidate.times if not self._covered(id, time)]
            for time in times[: effort * _TIMES - tried[id]]:
                found = sight(strip, self._picture, candidate.transform, time)
                if found.verified:
                    self._take(found)
                    continue
                sightings.append(found)
                tried[id] += 1
                if id not in self._runs:
                    break
            if len(sightings) >= effort * _SIGHTED + 2 * self._top:
                break
        for found in sorted(sightings, key=lambda sighting: -sighting.score)[: effort * _REFINED + self._top]:
            self._take(found)
        for found in sorted(self._best.values(), key=lambda sighting: -sighting.score)[:_ROAMED]:
            self._take(roam(self._picture, found))

    def _covered(self, id: str, frame: int) -> bool:
        return any(run[0].frame - 1 <= frame <= run[-1].frame + 1 for run in self._runs.get(id, ()))

    def _take(self, found: Sighting) -> None:
        id = found.strip.entry.reference.id
        if self._covered(id, found.frame):
            return
        found = refine(self._picture, found)
        if found.verified and not self._covered(id, found.frame):
            self._runs[id].append(run := follow(self._picture, found))
            if (better := max(run, key=lambda sighting: sighting.score)) is not found:
                found = refine(self._picture, better)
        if id not in self._best or found.score > self._best[id].score:
            self._best[id] = found

    def results(self) -> list[SearchResult]:
        ranked = sorted(self._best.items(), key=lambda item: (-item[1].score, item[0]))[: self._top]
        return [self._result(id, found) for id, found in ranked if found.score >= _SIMILAR]

    def _result(self, id: str, found: Sighting) -> SearchResult:
        spans: list[tuple[int, int]] = []
        for start, end in sorted((run[0].frame, run[-1].frame + 1) for run in self._runs.get(id, ())):
            if spans and start <= spans[-1][1] + _JOIN:
                start, end = spans[-1][0], max(spans.pop()[1], end)
            spans.append((start, end))
        corners, time = outline(found.transform), found.frame / RATE
        low, high = corners.min(axis=0).clip(0, 1), corners.max(axis=0).clip(0, 1)
        left, top, width, height = np.hstack([low, high - low]).round(3).tolist()
        return SearchResult(
            id,
            time,
            time,
            0.0,
            0.0,
            min(round(found.score, 3), 1.0 if found.verified else 0.499),
            found.verified,
            (left, top, width, height),
            tuple((x, y) for x, y in corners.round(3).tolist()),
            tuple((start / RATE, end / RATE) for start, end in spans),
        )
