"""Both searches for one look."""

import numpy as np

from reelwatch.fingerprint.features import PIXELS, find_features
from reelwatch.fingerprint.strip import strip_size
from reelwatch.index.clusters import Clusters
from reelwatch.match.propose.by_frame import frame_candidates
from reelwatch.match.propose.by_words import word_candidates
from reelwatch.match.propose.candidate import Candidate, Look
from reelwatch.match.propose.views import find_views
from reelwatch.match.verify.tiles import likeness, visible_tiles
from reelwatch.model.stats import Stats
from reelwatch.video.picture import WHOLE, Picture, Warp

_POINTS = 110
_UNCHANGED = 0.5


def propose(clusters: Clusters, picture: Picture, stats: Stats, *, words: bool) -> tuple[Look, list[Candidate]]:
    """The candidates, strongest first: by frame descriptor, and with `words` by visual words too."""
    with stats.timing("fingerprint"):
        views = find_views(picture)
        features = find_features(picture, views.box, _POINTS) if words else None
        if features is not None and views.clearest:
            # A tall inset is often the whole picture, within bars that a banner has hidden.
            tall = views.clearest[3] - views.clearest[1] > 0.65
            features += find_features(picture, views.clearest, _POINTS // 2, PIXELS if tall else PIXELS // 2)
    with stats.timing("search"):
        candidates, queries, scored = frame_candidates(clusters, picture, views.transforms, views.bannered)
        if features:
            candidates += word_candidates(clusters, features, picture.aspect)
    stats.models += queries * len(clusters.owners)
    stats.models_scored += scored
    return Look(picture, views.box, views.insets), sorted(candidates, key=lambda candidate: -candidate.strength)


def unchanged(before: Picture, picture: Picture) -> bool:
    """Whether two looks share so much detail that visual words would say of one what they said of the other."""
    size = strip_size(picture.aspect)
    warp, visible = Warp(np.eye(3), size), visible_tiles(np.eye(3), size, WHOLE)
    return likeness(warp(picture.luma), warp(before.luma), visible).score >= _UNCHANGED
