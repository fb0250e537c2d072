"""Thresholds of the tracker. Times are seconds."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TrackOptions:
    grace: float = 3.0
    """So much other footage ends an airing."""
    still_grace: float = 0.75
    """The same where one side of the break is a still picture."""
    max_rewind: float = 1.5
    """How far the reference may step back within one airing. Any further is a cut, or another airing."""
    again_within: float = 0.5
    """It is another airing if it comes this near the reference's start, or repeats so much of what has aired."""
    longest_cut: float = 30.0
    """After a longer part, or half the reference, a match that reaches the reference's end waits for no other cut."""
    update_interval: float = 10.0
    present: float = 7.0
    """A learned stream's last seconds are its present, which it never matches. The verifier judges no further back."""
    drift: int = 3
    """Strip frames by which a look may lie off its match's line."""
    drift_gain: float = 0.8
    """The line moves to another frame if that leaves no more than this share of the difference."""
    share_of_usual: float = 0.7
    """Of its match's usual likeness, what a look needs to carry it on without dense decoding."""
    speed_span: tuple[float, float] = 1.5, 60.0
    """Drift over less time than the first, or more than the second, moves the line without changing its speed."""
    same_line: float = 0.12
    """Two stretches whose lines lie this close are one."""
    snap: float = 0.13
    """An airing that comes this near to its reference's start or end is taken to reach it."""
    complete_within: float = 0.25
    """And one that comes this near to the end is over."""
    decisive: float = 0.45
    """Of two references for the same footage, one fits better if it explains so much more, or errs so much less."""
    whole_within: float = 1.0
    """Failing that, one that lacks no more than this at either end fits better than one that does."""
    better_score_by: float = 0.03
    """Failing that too, one that scores so much more is named, though the match is ambiguous."""
    least_remainder: float = 1.0
    """What a reference must explain beyond the end of a match that beat it, to remain a match of its own."""
    difference_stills: int = 2
    """The stills in which a difference must be seen before it is reported."""
    at_bars: float = 0.04
    """A copy that reaches this near to the reference's own bars, as a share of its picture, is not cropped there."""
    slant: float = 0.03
    """How far opposite sides may differ, as a share of the diagonal, before a picture counts as seen in perspective."""
