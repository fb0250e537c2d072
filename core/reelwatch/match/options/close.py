"""Thresholds of the close look. Levels are grey levels, and times are seconds."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class MarkOptions:
    """When one stroke of some print is a difference. Higher finds fewer."""

    level: float = 45.0
    per_motion: float = 2.0
    """A pixel must differ by the level, and by this multiple of the change from frame to frame."""
    contrast: float = 0.6
    """A cell holds print if both sides have this share of that difference as contrast there."""
    around: tuple[int, int] = 8, 3
    min_cells: int = 16
    """Within so many cells across and down, at least this many must hold print."""
    per_usual: float = 3.0
    """The stroke must differ by this multiple of what three in four of those stay below."""


@dataclass(frozen=True, slots=True)
class StillOptions:
    """When a part of the picture on air is not a still's. Higher finds fewer differences."""

    reach: float = 0.15
    far_reach: float = 0.5
    """How far from where the line puts it the still's own frame is sought: at first, and if it seems to lie beyond."""
    detail_level: float = 8.0
    per_noise: float = 2.0
    per_detail: float = 0.45
    """Fine detail must differ by the level, and by these multiples of the usual difference and of its own contrast."""
    shade_level: float = 24.0
    colour_level: float = 16.0
    per_spread: float = 3.0
    """Shade or colour must differ by its level, and by this multiple of what a fifth of the picture differs by."""
    per_motion: tuple[float, float] = 0.25, 1.2
    """And by a share of the change from frame to frame: the first if the very frame aired, at most the second."""
    min_cells: int = 3
    """Of 4 x 4 pixels. A smaller difference is noise."""
    join_cells: int = 5
    """Differences this close are one, as the letters of a word are."""
    marks: MarkOptions = MarkOptions()
    shift: int = 8
    shift_leaves: float = 0.25
    """A difference is none if a shift of so many pixels leaves less than this share of its squared error."""
    most_different: float = 0.6
    """If more of the picture than this differs, it is another frame altogether."""
    twin_level: float = 11.0
    """By how much a patch of two references' stills must differ. Both are clean, so this is less than on air."""
    twin_share: float = 0.3
    """Stills that differ in more of the picture than this show other footage."""
    decisive: float = 0.2
    """On a scale from one version (0) to another (1), what aired must lie this far from the middle to choose."""
    leaves: float = 0.7
    """The one chosen may differ from what aired by this share of its squared distance from the other."""
    least_contrast: float = 4.0
    """Pixels at which the two differ by less, at the sharpness on air, are left out."""


@dataclass(frozen=True, slots=True)
class DetailOptions:
    """The last gate, for a stretch in which little moves or whose changes agree only roughly."""

    still_share: float = 0.06
    """Little moves if less than this share of the tiles with detail gets other detail."""
    slight_amount: float = 20.0
    """With less change than this in the strip, as when colours cycle on a card, other words refuse a stretch too."""
    centre: tuple[float, float] = 0.24, 0.77
    """The heights on air between which a difference is in the picture itself, and no channel's graphics."""
    min_cells: int = 6
    """Of such a difference."""
    backdrop_level: float = 14.0
    backdrop_share: float = 0.4
    """Words were rewritten if this share of a difference has, on both sides, one colour to within the level."""
    written: float = 0.33
    """And if both sides have detail in this share of it: the part where the reference has most."""
    sure_agreement: float = 0.9
    """Changes that agree by this need no second opinion."""
    clean: float = 0.8
    """Nor do those of a copy whose usual likeness is below this, since its disguise explains them."""
    moving_agreement: float = 0.88
    """Otherwise this share of the fine detail that moves must agree in a still, or the still show no other detail."""
    moving_disagreement: float = 0.75
    """Below this share, the still speaks against the stretch even if no one place differs much."""
    doubtful_agreement: float = 0.75
    very_clean: float = 0.9
    """So does any below `moving_agreement`, if the changes agree by less than the first in a copy this alike."""
    thing_cells: int = 40
    thing_leaves: float = 0.3
    """A difference this large is a thing that did not air, if another still leaves only this share of it."""
    faulty_share: float = 0.34
    """The share of the stills that must speak against a stretch."""
    hidden: float = 0.4
    """Detail is blurred or covered where the stream keeps less than this share of its contrast."""
    min_moving_tiles: float = 8.0


@dataclass(frozen=True, slots=True)
class TimingOptions:
    """When the frames that show the stills fix a copy's line."""

    apart: float = 0.9
    min_pairs: int = 4
    """So many pairs of them must lie this far apart."""
    error: float = 0.05
    """Three in four must lie this near the line: a frame may be dropped or repeated on air."""
    per_error: float = 3.0
    """The speed is normal if the drift is within that error, plus this multiple of the usual one."""
    most_anchors: int = 24
    slip: float = 0.6
    """Stretches that follow on, and lie this near a line at another speed, are one. Their breaks were its drift."""


@dataclass(frozen=True, slots=True)
class SoundOptions:
    lag: float = 0.6
    """How far the sound may run before or behind the picture."""
    audible: float = -52.0
    mute: float = -62.0
    """Decibels of full scale from which a reference is heard, and below which a stream is silent."""
    same: float = 0.5
    """The agreement, from -1 to 1, that half a second needs. Unrelated sound gives 0, and a clean copy about 0.9."""
    same_rows: float = 0.45
    """The same for two references, whose rows may lie half a row apart."""
    better_by: float = 0.25
    """One version's sound is told from another's where it agrees by so much more."""
    min_different: float = 1.5
    """So much other sound or silence on end makes the airing's sound different."""
    silent_share: float = 0.9
    min_heard: float = 1.0
    """With less sound than this to compare, nothing is said."""


@dataclass(frozen=True, slots=True)
class CloseOptions:
    stills: StillOptions = StillOptions()
    detail: DetailOptions = DetailOptions()
    timing: TimingOptions = TimingOptions()
    sound: SoundOptions = SoundOptions()
    opening: float = 6.0
    interval: float = 16.0
    """A long reference is looked at closely for the first seconds of a match, and then once in each interval."""
    twin_keyframes: int = 24
    most_twins: int = 256
    twin_radius: float = 1.0
    twin_share: float = 0.4
    """Twins are sought with so many keyframes of a reference. This share of the shorter one's must lie so near."""
