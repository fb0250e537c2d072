"""The close look at a track's pictures: which version is on air, and where the airing differs from it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from reelwatch.index.entry import Entry
from reelwatch.match.close.detail import other_detail
from reelwatch.match.close.differences import compare
from reelwatch.match.close.marks import marks
from reelwatch.match.close.moments import Moment, moments, out_of_reach, overlay_at, spacing
from reelwatch.match.close.overlay import Overlay
from reelwatch.match.close.twins import still_interval
from reelwatch.match.close.versions import area_of, choose
from reelwatch.match.track.context import Context
from reelwatch.match.track.shots import keep_shots, shoot_place
from reelwatch.match.track.track import STEP, Spot, Track
from reelwatch.match.verify.stretch import Stretch
from reelwatch.model.alert import is_logo
from reelwatch.model.ranges import Range, union, without
from reelwatch.store.closeups import StillKey, StoredStill
from reelwatch.video.picture import WHOLE, Box, enclosing, moved_box, overlap, to_region

_MOST_SPOTS = 400
_SIZE_RATIO = 16


class Choice(NamedTuple):
    """Among some references at one instant, each known by its place in the list."""

    best: int
    key: StillKey
    """The best one's still."""
    beaten: dict[int, Box]


def examine(context: Context, track: Track, *, last: bool = False) -> None:
    """Compare the stills that have aired since the last call. With `last`, no more of the stream will come."""
    history, options = context.history, context.options.close
    start = max(track.examined, track.start, history.start)
    end = min(track.end, history.end - (0.0 if last else options.stills.reach))
    if start >= end:
        return
    track.examined = end
    for stretch, first, final in pieces(track, (start, end)):
        found = list(moments(context.catalog.closeups, context.entry(track.versions[0]), stretch, first, final))
        if context.is_short(track) or _due(context, track, found, final, last):
            track.last_close_look = final
            for moment in found:
                _examine(context, track, stretch, moment)
            keep_shots(context, track, stretch, (first, final), found)
    track.retime(options.timing)


def pieces(track: Track, during: Range) -> Iterator[tuple[Stretch, float, float]]:
    """The unbroken pieces of a track between two stream times."""
    for stretch in track.stretches:
        start, end = max(stretch.start, during[0]), min(stretch.end + STEP, during[1])
        yield from ((stretch, first, last) for first, last in without([(start, end)], track.holes))


def tell_apart(
    context: Context, overlay: Overlay, still: StoredStill, references: Sequence[tuple[Entry, float]]
) -> Choice:
    """`still` is the first reference's. Each comes with its offset from that one."""
    contrasts, closeups, options = context.twins.contrasts, context.catalog.closeups, context.options.close.stills
    owners, boxes, firsts = {still.key: [0]}, [], dict[bytes, StillKey]()
    for number, (entry, offset) in enumerate(references[1:], 1):
        (key,) = contrasts.counterparts([still], entry, offset)
        if key and (contrast := contrasts.between(still.key, key)).share <= options.twin_share:
            owner = firsts.setdefault(closeups.jpeg(key), key) if contrast.box else still.key
            owners.setdefault(owner, []).append(number)
            boxes += [contrast.box] if contrast.box else []
    if not boxes:
        return Choice(0, still.key, {})
    area = area_of(overlay, places := enclosing(boxes))
    cuts = {key: overlay.soften(image, area) for key in owners if (image := closeups.image(key))}
    best, beaten = choose(overlay, places, cuts, options)
    return Choice(owners[best][0], best, {number: box for key, box in beaten.items() for number in owners[key]})


def _due(context: Context, track: Track, found: list[Moment], end: float, last: bool) -> bool:
    """A long reference is looked at now and then, at its two ends, and wherever its versions differ."""
    options, stills = context.options.close, [moment.stored for moment in found]
    ending = last or track.end < context.history.segments[-1].looks[-1].time
    if (
        ending
        or end <= track.start + options.opening
        or not track.shots
        or end - track.last_close_look >= options.interval
    ):
        return True
    # A difference needs a second still to bear it out.
    if any(
        spot.stills == 1 and spot.end > end - 2 * still_interval(context.entry(track.versions[0])) - 1
        for spot in track.versions[0].spots or ()
    ):
        return True
    contrasts = (
        context.twins.contrasts.along(stills, context.entry(version), version.offset) for version in track.versions[1:]
    )
    return any(contrast.box for along in contrasts for contrast in along)


def _examine(context: Context, track: Track, stretch: Stretch, moment: Moment) -> None:
    closeups, options = context.catalog.closeups, context.options.close
    still = closeups.image(moment.stored.key)
    if not still or not (overlay := overlay_at(context.history, stretch, moment.time, still, options.stills)):
        return
    choice = tell_apart(
        context, overlay, moment.stored, [(context.entry(version), version.offset) for version in track.versions]
    )
    still = closeups.image(choice.key) or still
    found = compare(overlay, overlay.soften(still), options.stills)
    step = spacing(closeups, context.entry(track.versions[0]), moment.stored) / abs(stretch.line.speed)
    during, gap = (
        (moment.time - step / 2, moment.time + step / 2),
        1.2 * step if context.is_short(track) else 2 * options.interval,
    )
    if found.share > options.stills.most_different:
        for version in track.versions:
            whole = moved_box(overlay.transform, WHOLE, stretch.box)
            version.spots = _with_spots(version.spots or [], during, [whole], gap)
        return
    if not stretch.placed and other_detail(overlay, found, stretch.box, options.detail):
        track.holes = union([*track.holes, during], 0.05)  # with no movement to go by, it is another picture
        return

    if overlay.lean == 0:
        kept = track.anchors if len(track.anchors) < options.timing.most_anchors else track.anchors[::2]
        kept = [anchor for anchor in kept if abs(anchor[1] - moment.stored.time) > 0.01]
        track.anchors = sorted([*kept, (overlay.frame.time, moment.stored.time)])

    def on_air(box: Box) -> Box:
        return moved_box(overlay.transform, box, stretch.box)

    patches = [*found.patches, *marks(overlay, found, options.stills)]
    if out_of_reach(overlay, moment.time, options.stills):
        # In a frame of another instant, whatever moves differs. It can only bear out what is known.
        known = [spot.box for spot in track.versions[choice.best].spots or () if spot.stills > 1]
        patches = [patch for patch in patches if any(_one_place(box, on_air(patch.box)) for box in known)]
    common = [on_air(patch.box) for patch in patches]
    for number, version in enumerate(track.versions):
        boxes = common
        if own := choice.beaten.get(number):
            version.beaten, boxes = union([*version.beaten, during], 0.05), [*common, on_air(own)]
        version.spots = _with_spots(version.spots or [], during, boxes, gap)
    if choice.beaten:
        track.places["versions"] = shoot_place(overlay, still, moment, enclosing(choice.beaten.values()))
    lasting = [
        spot.box for spot in track.versions[choice.best].spots or () if spot.stills > 1 and spot.end >= during[1]
    ]
    for patch, box in zip(patches, common, strict=True):
        if (
            "difference" not in track.places
            and not is_logo(to_region(box))
            and any(overlap(box, one) > 0.5 for one in lasting)
        ):
            track.places["difference"] = shoot_place(overlay, still, moment, patch.box)


def _one_place(one: Box, other: Box) -> bool:
    """A logo is not the same difference as whatever covers half the picture, the logo included."""
    small, large = sorted((right - left) * (bottom - top) for left, top, right, bottom in (one, other))
    return overlap(one, other) > 0.3 and large <= _SIZE_RATIO * small


def _with_spots(spots: list[Spot], during: Range, boxes: list[Box], gap: float) -> list[Spot]:
    """Each box joins the spots that were lately seen in its place. One that was seen just once is soon forgotten."""
    start, end = during
    spots = [spot for spot in spots if spot.stills > 1 or spot.end >= start - min(gap, 4.0)]
    for box in boxes:
        joined = [spot for spot in spots if spot.end >= start - gap and _one_place(spot.box, box)]
        fresh = Spot(start, end, box)
        if joined:
            stills = max(spot.stills + (spot.end < end) for spot in joined)
            fresh = replace(
                fresh,
                start=min(spot.start for spot in joined),
                box=enclosing([box, *(spot.box for spot in joined)]),
                stills=stills,
            )
        spots = [*(spot for spot in spots if spot not in joined), fresh]
    return (
        spots
        if len(spots) <= _MOST_SPOTS
        else sorted(spots, key=lambda spot: spot.stills + (spot.end >= end))[-_MOST_SPOTS:]
    )
