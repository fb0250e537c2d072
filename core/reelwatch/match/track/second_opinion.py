"""The `detail` gate: where the strip says little, the sharp stills must agree."""

from dataclasses import replace

from reelwatch.index.entry import Entry
from reelwatch.match.close.detail import lacks_something, moved_share, moves_otherwise, other_detail, other_words
from reelwatch.match.close.differences import compare
from reelwatch.match.close.hearing import Listening
from reelwatch.match.close.moments import Moment, moments, overlay_at
from reelwatch.match.close.twins import still_interval
from reelwatch.match.track.context import Context
from reelwatch.match.track.examine import tell_apart
from reelwatch.match.verify.stretch import Stretch
from reelwatch.match.verify.verifier import Verified
from reelwatch.model.explanation import Refusal
from reelwatch.video.decode import RATE

_MOST_STILLS = 5


def second_opinion(context: Context, entry: Entry, verified: Verified) -> tuple[Entry, list[Stretch]] | Refusal:
    """The reference that the stretches show, which may be a twin of the one that was verified."""
    refusal, faulty = refuse(context, entry, verified)
    if refusal is None:
        return entry, verified.stretches
    if faulty and not entry.reference.learned:
        stretch, time = verified.stretches[-1], faulty.stored.time
        found = context.twins.of(context.clusters, entry, (time - 60, time + 60))
        twins = [
            (twin.entry, twin.offset)
            for twin in found
            if twin.offset is not None and not context.expired(twin.entry.reference, faulty.time)
        ]
        still = context.catalog.closeups.image(faulty.stored.key)
        overlay = still and overlay_at(context.history, stretch, faulty.time, still, context.options.close.stills)
        if overlay and (best := tell_apart(context, overlay, faulty.stored, [(entry, 0.0), *twins]).best):
            twin, offset = twins[best - 1]
            moved = verified._replace(
                stretches=[replace(one, line=one.line.moved(offset)) for one in verified.stretches]
            )
            if refuse(context, twin, moved)[0] is None:
                return twin, moved.stretches
    return refusal


def refuse(context: Context, entry: Entry, verified: Verified) -> tuple[Refusal | None, Moment | None]:
    closeups, options, stretch = context.catalog.closeups, context.options.close, verified.stretches[-1]
    if entry.reference.format < 2:
        return None, None
    within = list(moments(closeups, entry, stretch, verified.since + 0.05, stretch.end + 0.05))
    within = within[:: (len(within) - 1) // _MOST_STILLS + 1] if within else []
    rough = verified.changes.agreement < options.detail.sure_agreement and stretch.usual >= options.detail.clean
    slight = verified.changes.amount < options.detail.slight_amount
    if not within:
        waiting = Refusal("detail", "the strip leaves doubt, and no still of that time has aired yet")
        return waiting if rough or slight or not stretch.placed else None, None
    around = [moment.stored for moment in within]
    if len(around) < 2:
        reach = still_interval(entry) + 1 / RATE
        around = closeups.stills(entry, around[0].time - reach, around[0].time + reach)
    stills = [image for stored in around if (image := closeups.image(stored.key))]
    little = not stretch.placed or not stills or moved_share(stills) < options.detail.still_share
    if not little and not ((rough or slight) and not _sounds_the_same(context, entry, stretch, verified.since)):
        return None, None
    faulty, limits = [], options.detail
    if verified.changes.agreement < limits.doubtful_agreement and stretch.usual >= limits.very_clean:
        limits = replace(limits, moving_disagreement=limits.moving_agreement)
    for moment in within:
        still = closeups.image(moment.stored.key)
        if still and (overlay := overlay_at(context.history, stretch, moment.time, still, options.stills)):
            found = compare(overlay, overlay.soften(still), options.stills)
            if (
                (little and other_detail(overlay, found, stretch.box, options.detail))
                or (slight and other_words(overlay, found, options.detail))
                or (rough and moves_otherwise(overlay, found, stills, stretch.box, limits))
                or (rough and lacks_something(overlay, found, stills, options.detail))
            ):
                faulty.append(moment)
    if len(faulty) <= options.detail.faulty_share * len(within):
        return None, None
    cause = "little moves" if little or slight else "its changes agree only roughly"
    return Refusal("detail", f"{cause}, and {len(faulty)} of {len(within)} sharp stills show other detail"), faulty[0]


def _sounds_the_same(context: Context, entry: Entry, stretch: Stretch, start: float) -> bool:
    options = context.options.close.sound
    listening = Listening(context.history.sound(start - 1, stretch.end + 1), start, stretch.end, options)
    verdicts = [
        one
        for one in listening.compare(context.catalog.closeups, entry, stretch.line, start, stretch.end).values()
        if one.audible
    ]
    return len(verdicts) >= 3 and all(one.agreement >= options.same for one in verdicts)
