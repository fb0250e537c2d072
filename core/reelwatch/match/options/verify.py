"""Thresholds of the verifier. A likeness runs from 0 to 1, and an agreement of changes from -1 to 1."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class LookOptions:
    """The gates that one look must pass before any more of the stream is decoded. Higher is stricter and cheaper."""

    min_tiles: int = 15
    """Of about 90. Less of the reference than this cannot be judged."""
    min_likeness: float = 0.35
    min_with_outline: float = 0.6
    outline_weight: float = 0.3
    """The likeness plus this much of the outline's correlation must reach `min_with_outline`."""
    min_central: float = 2.0
    """Tiles that must agree away from where graphics lie."""
    most_frame_refusals: int = 1
    most_word_refusals: int = 4
    """After so many of a search's candidates have been refused, its weaker ones are not tried."""
    graphic_points: int = 6
    """A refused candidate with this many points is taken to rest on graphics."""
    own_points: int = 3
    """Points outside such graphics that a later candidate needs."""
    neighbours: int = 5
    """Strip frames on each side of a keyframe that are always compared."""
    hopeless: float = 0.08
    rough: float = 0.5
    aligned: float = 0.7
    """Likenesses below which a look is given up, is aligned coarsely again, and is aligned coarsely at all."""
    inset_range: tuple[float, float] = 0.16, 0.8
    """The likenesses between which the copy may turn out to be confined to an inset."""
    inset_gain: float = 0.15
    inset_likeness: float = 0.6
    """Within the inset, the likeness must rise by the first and reach the second."""
    inset_kept: float = 0.85
    inset_kept_of_many: float = 0.5
    inset_many: float = 12.0
    """The share of the agreeing tiles that the inset must hold, or the smaller share if that is still so many."""
    inset_height: float = 0.4


@dataclass(frozen=True, slots=True)
class RunOptions:
    """Which pictures belong to a stretch."""

    min_likeness: float = 0.3
    share_of_usual: float = 0.55
    """A picture needs the first, and this share of the stretch's usual likeness."""
    min_outline: float = 0.85
    """Or else its outline must correlate by this, as it does in the blur of fast motion."""
    worth_rescue: float = 0.4
    """The outline from which a picture that does not fit is aligned on its own."""
    max_lapse: float = 0.65
    """Seconds for which the pictures may disagree, as in a flash or a whip pan, without ending a stretch."""
    glimpse: int = 8
    """Pictures beyond a break that are tried on another line. All but three must fit it."""
    slip: float = 2.0
    """Seconds by which that line may lie off the old one."""
    resumed_share: float = 0.75
    resumed_likeness: float = 0.5
    resumed_agreement: float = 0.7
    """On it the pictures need this share of the usual likeness, this likeness, and changes that agree by this."""
    longest_hole: float = 3.0
    """Seconds of other pictures after which the copy is still sought on its old line."""
    landing: int = 4
    landing_likeness: float = 0.55
    landing_share: float = 0.75
    """There, so many pictures in a row need this likeness, and this share of the usual one."""
    lingering_outline: float = 0.6
    lingering_likeness: float = 0.25
    """Pictures past a break that keep either are tried again with every frame decoded."""


@dataclass(frozen=True, slots=True)
class FitOptions:
    """How hard a line and a transform are sought."""

    look_backs: tuple[float, ...] = 0.0, 2.0, 6.0
    look_ahead: float = 4.0
    """Seconds around the look that are judged. A step further back costs decoding, so is taken only if it may help."""
    reach: float = 15.0
    most_searched: float = 64.0
    """Seconds of the reference that are searched on either side of a proposed time, and in all."""
    rivals: int = 3
    """Lines that get a transform of their own."""
    perfect: float = 0.94
    good: float = 0.85
    rough_will_do: float = 0.88
    """Agreements beyond which no other line is tried, no steadying, and no decoding of every frame."""
    hopeless: float = 0.45
    """With an agreement below this and a residue above it, no other line is tried either."""
    steadied_closer: float = 1.02
    steadied_better: float = 1.05
    """The factors by which a wandering transform must beat a fixed one: in likeness to be pursued, in merit to win."""
    other_speeds: float = 0.96
    """The merit of a line at any speed but 1 is multiplied by this."""
    same_picture: float = 0.96
    """How alike two strip frames are when they show one still picture."""


@dataclass(frozen=True, slots=True)
class ChangeOptions:
    """What the changes on the two sides prove. `amount` is in tiles, weighted by how far each rises above noise."""

    min_amount: float = 2.0
    """Less change than this is stillness."""
    sure_agreement: float = 0.6
    """Changes that agree by this are never taken for flicker."""
    flicker_residue: float = 0.05
    weak_amount: float = 8.0
    weak_residue: float = 0.1
    """Changes are the codecs' flicker if the pictures differ by less than the first, or weak ones by less than this."""
    contrary_amount: float = 3.0
    contrary_residue: float = 0.08
    contrary_agreement: float = 0.4
    """So much change, leaving so much difference, and agreeing by less than this, speaks against a copy."""
    final_amount: float = 15.0
    """With so much contrary change, nothing earlier is looked at."""
    guiding_amount: float = 0.2
    guiding_agreement: float = 0.7
    """Changes too small to prove a copy still place it in time if they reach both."""
    faded: float = 0.7
    fade_error: float = 0.1
    """So does a fade to this share of the contrast, if the two sides' shares stay within the error of each other."""
    least_fade: float = 0.03
    only_fades: float = 0.85
    plain_fade: float = 0.12
    """Nothing contradicts a copy while both sides fade by the first share and the reference otherwise stays so alike,
    or while they fade by the last."""
    needed: float = 0.58
    """The agreement that a copy needs at best. The next five raise it where chance does better."""
    for_brevity: float = 0.2
    """In full at 1.5 s, and not at all from 4 s."""
    for_steadying: float = 0.08
    for_speed: float = 0.05
    most_needed: float = 0.88
    for_scantness: float = 0.4
    """In full with no change and little detail, and not at all from `ample_amount` or twice that many tiles."""
    ample_amount: float = 12.0


@dataclass(frozen=True, slots=True)
class SpeedOptions:
    """What more a copy must show in slow motion, fast motion or reverse, where chance has more lines to choose from."""

    seconds: float = 1.8
    shown: float = 0.45
    """Seconds for which the pictures must agree: of the stream, and of the reference."""
    amount: float = 6.0
    amount_in_each_half: float = 1.0
    agreement: float = 0.75
    """How much must change, and how alike."""
    ample: float = 0.8
    brief_agreement: float = 0.88
    """Over fewer seconds of the reference, the changes must agree by this."""
    worth_fitting: float = 0.9
    better: float = 1.08
    """Shares of the merit at a usual speed: from which another is fitted in full, and from which it wins."""
    steady_better: float = 1.15
    """A fixed transform beats one that wanders, at another speed, unless that has this multiple of its merit."""
    far_better: float = 1.3
    """From this share on it wins even before it has proved itself, and the verdict waits."""
    sagging: float = 0.92
    """Below this share of its usual likeness, a copy that is not at normal speed is tried for a change of speed."""
    bend_slip: float = 0.5
    bend_agreement: float = 0.7
    """Where the speed changes, the new line must meet the old within these seconds, and its changes agree by this."""


@dataclass(frozen=True, slots=True)
class CutOptions:
    """When a moment that is too short for a match of its own is a cut of a compilation."""

    seconds: float = 0.6
    likeness: float = 0.55
    share_of_usual: float = 0.7
    agreement: float = 0.75
    """It must last so long, with this likeness, this share of its neighbour's, and changes that agree by this."""
    still_likeness: float = 0.85
    """One in which little moves needs this, and counts only in what is known to be a compilation."""
    fewest: int = 3
    """So many moving cuts together make a match."""
    look_every: float = 0.5
    """Seconds between the pictures that are searched for beyond a break."""
    look_back: float = 1.3
    """Seconds before a match in which an earlier cut is sought. Between cuts, the tracker's grace holds."""


@dataclass(frozen=True, slots=True)
class PlainOptions:
    """When a plainer transform or line is taken in place of the one that was found. Higher calls more copies plain."""

    worse_by: float = 0.004
    worse_share: float = 0.12
    """The pictures' misfit, from 0 to 1, may grow by the first plus this share of itself."""
    max_move: float = 0.25
    """How far a corner may move, as a share of the picture."""
    reach_per_move: float = 30.0
    """A better line is sought within a second, and so many more for each picture's width that a corner moves."""
    max_slip: float = 0.35
    """Seconds by which the line may move where it cannot be checked."""
    look_back: float = 12.0
    same_level: float = 12.0
    """Grey levels within which what was taken for bars shows the reference's own picture."""
    same_detail: float = 0.6
    """Or else the likeness that its detail needs."""


@dataclass(frozen=True, slots=True)
class HoleOptions:
    """What is a hole within a stretch. Levels are grey levels."""

    pictures: int = 4
    """The fewest, at ten a second. A hole of half a second has five."""
    likeness: float = 0.2
    outline: float = 0.7
    """A picture below both is surely not the reference's."""
    clean: float = 0.8
    """In a copy with this usual likeness, twice as many pictures that merely do not belong are a hole too."""
    equal_level: float = 5.0
    frozen_level: float = 0.35
    """A frozen picture changes by less than this from one sample to the next."""
    moving_level: float = 1.6
    moving_factor: float = 4.0
    """Meanwhile the reference must change by the level, and by so many times what the stream does."""


@dataclass(frozen=True, slots=True)
class VerifyOptions:
    look: LookOptions = LookOptions()
    run: RunOptions = RunOptions()
    fit: FitOptions = FitOptions()
    changes: ChangeOptions = ChangeOptions()
    speeds: SpeedOptions = SpeedOptions()
    cuts: CutOptions = CutOptions()
    plain: PlainOptions = PlainOptions()
    holes: HoleOptions = HoleOptions()
    min_seconds: float = 1.4
    """How long the pictures must agree."""
    still_seconds: float = 2.8
    still_likeness: float = 0.8
    still_tiles: float = 5.0
    """Where nothing moves, they must agree for this long, this closely, and in this many central tiles."""
