"""Thresholds of the searches that propose candidates. Looser ones find more, and cost more verifying."""

from dataclasses import dataclass

from reelwatch.index.neighbours import Effort


@dataclass(frozen=True, slots=True)
class ViewOptions:
    """Which parts of a look are searched for. Lengths and areas are shares of the picture."""

    most_insets: int = 3
    most_screens: int = 1
    lines: int = 7
    """The strongest rows and columns that are tried as an inset's sides."""
    min_side: float = 0.1
    """An inset's least width. Its least height is 2.5 times this."""
    min_area: float = 0.04
    min_edge: float = 0.55
    """The share of an inset's sides that must be a visible edge."""
    same: float = 0.025
    """Views whose corners all lie closer than this are one."""
    clear: float = 0.9
    """The merit from which an inset gets local features of its own."""
    clear_area: tuple[float, float] = 0.08, 0.85
    """The least and the most of the picture that such an inset may take."""
    tall: float = 0.65
    """An inset higher than this is often the whole picture, within bars that a banner has hidden."""
    banner_top: tuple[float, float] = 0.68, 0.88
    """The highest and the lowest that a banner's top edge may lie."""
    bezels: tuple[int, ...] = 12, 28, 56
    """Grey levels above the picture's darkest at which a screen is sought within its dark surround."""
    screen_area: tuple[float, float] = 0.1, 0.9
    screen_fill: float = 0.9
    """The share of its four-sided outline that a screen must fill."""


@dataclass(frozen=True, slots=True)
class FrameSearch:
    """The search by frame descriptor. Distances are L1."""

    k: int = 32
    """Models that the pruned top-K returns for each view."""
    slack: float = 1.1
    """How much further than a descriptor's nearest cell a copy's keyframe may lie."""
    radius: float = 2.1
    """How far it may lie by its full code."""
    most_candidates: int = 6
    most_times: int = 24
    crowd: int = 8
    stands_out: float = 0.72
    """Some layouts, such as a horizon, are common. A candidate must be this much nearer than the `crowd`-th."""


@dataclass(frozen=True, slots=True)
class WordSearch:
    """The search by visual words."""

    effort: Effort = Effort(cells=40, postings=3000, neighbours=64, radius=0.16, stop_share=0.002)
    shortlist: int = 24
    """Keyframes whose geometry is checked."""
    inliers: int = 3
    """The fewest that make a candidate."""
    tf_idf: bool = True
    usual_rarity: int = 2000
    """A usual word occurs in one of this many keyframes."""
    worth_trying: float = 2.1
    """The weight of inliers that gives a candidate a strength of 1."""
    least: float = 1.0
    """Keyframes that could not reach this strength are passed over."""
    scales: tuple[float, float] = 0.2, 4.5
    """A copy is between these multiples of the reference's size, each measured against its own picture."""
    max_turn: float = 0.45
    max_growth: float = 1.6
    """How far a pair's own change of angle (radians) and size (a factor) may lie from the transform's."""
    tolerance: float = 0.035
    """How far a point may lie from where the transform puts it, as a share of the reference's size on air."""
    most_seeds: int = 48
    """The pairs from which a transform is grown."""


@dataclass(frozen=True, slots=True)
class ProposeOptions:
    views: ViewOptions = ViewOptions()
    frames: FrameSearch = FrameSearch()
    words: WordSearch = WordSearch()
    points: int = 110
    """Local features taken from a look."""
    unchanged: float = 0.5
    """The likeness of two looks from which visual words would say of one what they said of the other."""
    near_miss: float = 0.85
    """After a candidate of this strength, they are tried on the next look however little has changed."""
