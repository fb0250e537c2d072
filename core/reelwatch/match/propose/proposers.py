"""The searches, behind one interface."""

from collections.abc import Iterable
from typing import Protocol

from reelwatch.index.clusters import Clusters
from reelwatch.match.options import ProposeOptions
from reelwatch.match.propose.by_frame import frame_candidates
from reelwatch.match.propose.by_words import word_candidates
from reelwatch.match.propose.candidate import Candidate
from reelwatch.match.propose.fingerprint import Look
from reelwatch.model.stats import Stats


class Proposer(Protocol):
    def __call__(
        self, clusters: Clusters, look: Look, options: ProposeOptions, stats: Stats
    ) -> Iterable[Candidate]: ...


def by_frame(clusters: Clusters, look: Look, options: ProposeOptions, stats: Stats) -> Iterable[Candidate]:
    views = look.views
    candidates, queries, scored = frame_candidates(
        clusters, look.picture, options.frames, views.transforms, views.bannered
    )
    stats.models += queries * len(clusters.owners)
    stats.models_scored += scored
    return candidates


def by_words(clusters: Clusters, look: Look, options: ProposeOptions, stats: Stats) -> Iterable[Candidate]:
    return word_candidates(clusters, look.features, look.picture.aspect, options.words) if look.features else ()


PROPOSERS: tuple[Proposer, ...] = by_frame, by_words


def propose(clusters: Clusters, look: Look, options: ProposeOptions, stats: Stats) -> list[Candidate]:
    """Every proposer's candidates, the strongest first."""
    candidates = (candidate for proposer in PROPOSERS for candidate in proposer(clusters, look, options, stats))
    return sorted(candidates, key=lambda candidate: -candidate.strength)
