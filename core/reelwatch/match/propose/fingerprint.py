"""What is computed from a look in order to search for it."""

from dataclasses import dataclass

import numpy as np

from reelwatch.fingerprint.features import PIXELS, Features, find_features
from reelwatch.fingerprint.strip import strip_size
from reelwatch.match.options import ProposeOptions
from reelwatch.match.propose.views import Views, find_views
from reelwatch.match.tiles import likeness, visible_tiles
from reelwatch.video.picture import WHOLE, Picture, Warp


@dataclass(frozen=True, slots=True)
class Look:
    """A picture of a stream that is searched for."""

    picture: Picture
    views: Views
    features: Features | None
    """None if visual words sit this look out."""


def fingerprint(picture: Picture, options: ProposeOptions, *, words: bool) -> Look:
    views = find_views(picture, options.views)
    features = find_features(picture, views.box, options.points) if words else None
    if features is not None and views.clearest:
        tall = views.clearest[3] - views.clearest[1] > options.views.tall
        features += find_features(picture, views.clearest, options.points // 2, PIXELS if tall else PIXELS // 2)
    return Look(picture, views, features)


def unchanged(before: Picture, picture: Picture, options: ProposeOptions) -> bool:
    """Whether two looks share so much detail that visual words would say of one what they said of the other."""
    size = strip_size(picture.aspect)
    warp, visible = Warp(np.eye(3), size), visible_tiles(np.eye(3), size, WHOLE)
    return likeness(warp(picture.luma), warp(before.luma), visible).score >= options.unchanged
