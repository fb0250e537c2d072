"""Which references show an image: propose by visual words and frame descriptors, verify, expand, look closely."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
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
from reelwatch.search.close_look import Run, beaten, look_closely, uncovered
from reelwatch.search.expansion import expand, lookalikes
from reelwatch.search.query_image import QueryPicture
from reelwatch.search.results import SearchResult
from reelwatch.search.sighting import Sighting, follow, outline, refine, roam, sight
from reelwatch.store.catalog import StoredCatalog
from reelwatch.store.closeups import Closeups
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
    catalog: StoredCatalog, picture: QueryPicture, top: int, search: ImageSearch = THOROUGH
) -> list[SearchResult]:
    """One result a reference, best first, and so the verified before the similar."""
    clusters = catalog.clusters()
    words = replace(search.words, shortlist=max(search.words.shortlist, 4 * top))
    findings = _Findings(catalog.strips, picture, top)
    candidates = list(_propose(clusters, picture, words))
    findings.examine(candidates)
    if not findings.runs():
        findings.examine(candidates, _PERSISTENCE)
    if not findings.runs():
        findings.uncover(catalog.closeups)
    if search.expansion:
        runs = sorted(findings.runs(), key=lambda run: -max(sighting.score for sighting in run))[:_EXPANDED]
        words = replace(words, inliers=max(words.inliers, 2))
        findings.examine([candidate for run in runs for candidate in expand(clusters, catalog.block, run, words)])
    if sightings := [sighting for run in findings.runs() for sighting in run]:
        findings.add_versions(lookalikes(clusters, max(sightings, key=lambda sighting: sighting.score)))
    return findings.results(catalog.closeups)


def _propose(clusters: Clusters, picture: Picture, words: WordSearch) -> Iterator[Candidate]:
    views = find_views(picture, ViewOptions())
    yield from frame_candidates(clusters, picture, FrameSearch(), views.transforms)[0]
    for share, count in _SIZES:
        features = find_features(picture, WHOLE, count, round(share * PIXELS))
        yield from word_candidates(clusters, features, picture.aspect, words)


class _Findings:
    """What is known so far of each reference."""

    def __init__(self, strips: Strips, picture: QueryPicture, top: int) -> None:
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

    def uncover(self, closeups: Closeups) -> None:
        """Try the best few again without any logo and banner. If that verifies one, go on without them."""
        for found in sorted(self._best.values(), key=lambda sighting: -sighting.score)[:_ROAMED]:
            bare = uncovered(closeups, self._picture, found) if found.score >= _SIMILAR else None
            if bare and (again := sight(found.strip, bare, found.transform, found.frame)).verified:
                self._picture = bare
                self._take(again)
                return

    def add_versions(self, candidates: list[Candidate]) -> None:
        """However many there are, each gets a first fit."""
        for candidate in candidates:
            if candidate.entry.reference.id not in self._runs:
                strip = Strip(self._strips, candidate.entry)
                if (found := sight(strip, self._picture, candidate.transform, candidate.times[0])).verified:
                    self._take(found)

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

    def results(self, closeups: Closeups) -> list[SearchResult]:
        looked = {id: look_closely(closeups, self._picture, self._best[id], runs) for id, runs in self._runs.items()}
        shown = {id: one for id, one in sorted(looked.items()) if one}
        for id in beaten(closeups, shown):
            del shown[id]
        found = self._best | {id: one.best for id, one in shown.items()}
        ranked = sorted(found, key=lambda id: (id not in shown, -found[id].score, id))[: self._top]
        results = (_result(found[id], shown[id].runs if id in shown else []) for id in ranked)
        return [result for result in results if result.score >= _SIMILAR]


def _result(found: Sighting, runs: Sequence[Run]) -> SearchResult:
    """It is verified if there are any runs."""
    spans: list[tuple[int, int]] = []
    for start, end in sorted((run[0].frame, run[-1].frame + 1) for run in runs):
        if spans and start <= spans[-1][1] + _JOIN:
            start, end = spans[-1][0], max(spans.pop()[1], end)
        spans.append((start, end))
    corners, time = outline(found.transform), found.frame / RATE
    low, high = corners.min(axis=0).clip(0, 1), corners.max(axis=0).clip(0, 1)
    left, top, width, height = np.hstack([low, high - low]).round(3).tolist()
    return SearchResult(
        found.strip.entry.reference.id,
        time,
        time,
        0.0,
        0.0,
        min(round(found.score, 3), 1.0 if runs else 0.499),
        bool(runs),
        (left, top, width, height),
        tuple((x, y) for x, y in corners.round(3).tolist()),
        tuple((start / RATE, end / RATE) for start, end in spans),
    )
