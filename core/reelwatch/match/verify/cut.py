"""A cut of a compilation: too short to prove a copy alone, so it must lie in the picture as its neighbour does."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reelwatch.match.options.verify import VerifyOptions
from reelwatch.match.tiles import unit_rows, visible_tiles
from reelwatch.match.verify.fit import Fit, FrameRange, along, lines_for, within
from reelwatch.match.verify.line import Line
from reelwatch.match.verify.stretch import Stretch, pair_up
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Picture, Warp

_REACH = 1.5
"""Seconds on either side of a picture that are judged with it."""


def cuts_among(
    strip: Strip,
    like: Stretch,
    tried: list[Picture],
    pictures: list[Picture],
    ranges: list[FrameRange],
    options: VerifyOptions,
) -> Iterator[Fit]:
    """For each of the `tried` pictures that the ranges show, the cut that it makes with the `pictures` around it."""
    visible, warp = visible_tiles(like.transform, strip.size, like.box), Warp(like.transform, strip.size)
    if len(visible) < options.look.min_tiles or not ranges:
        return
    seen = unit_rows(np.stack([warp(picture.luma) for picture in tried]), visible)
    alike = np.hstack([seen @ unit_rows(strip.frames(start, end), visible).T for start, end in ranges])
    frames = np.concatenate([np.arange(start, end) for start, end in ranges])[alike.argmax(axis=1)]
    for picture, frame in zip(tried, frames.tolist(), strict=True):
        trial = replace(like, line=Line(picture.time, frame, 1.0), start=picture.time, end=picture.time)
        pair = next(pair_up(strip, trial, [picture], options.run))
        if (
            not pair.blank
            and pair.likeness.score >= like.least_likeness(options.run)
            and (fit := cut_through(strip, trial, pictures, options))
        ):
            yield fit


def cut_through(strip: Strip, trial: Stretch, pictures: list[Picture], options: VerifyOptions) -> Fit | None:
    """The cut at normal speed through the point of a trial line, with `placed` saying whether it moves."""
    line, limits = trial.line, options.cuts
    near = [picture for picture in pictures if abs(picture.time - line.time) <= _REACH]
    frames = within(strip, line.position - 2 * _REACH * RATE, line.position + 2 * _REACH * RATE)
    lines = lines_for(strip, trial, near, [frames], options, speeds=np.ones(1))[:2]
    fits = [along(strip, replace(trial, line=one), near, options) for one in dict.fromkeys([line, *lines])]
    fit = max(fits, key=lambda fit: fit.merit)
    usual, moves = fit.stretch.usual, fit.changes.prove_movement(options.changes)
    if fit.seconds < limits.seconds or usual < max(limits.likeness, limits.share_of_usual * trial.usual):
        return None
    if fit.changes.agreement < limits.agreement if moves else usual < limits.still_likeness:
        return None
    score = (usual + fit.changes.agreement) / 2 if moves else 0.8 * usual
    return replace(fit, stretch=replace(fit.stretch, placed=moves, score=score))
