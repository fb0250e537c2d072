"""Builds broadcasts out of a folder of videos, watches them, and prints the tables of docs/accuracy.md."""

import argparse
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import cv2
import msgspec

from benchmarks.accuracy import adverts, billing, desk, disguises, highlights, peer, recall, tables
from benchmarks.accuracy.clips import Clip, TooLittleFootage
from benchmarks.accuracy.edits import EDITS
from benchmarks.accuracy.footage import gather
from benchmarks.accuracy.watching import Copy, watch
from benchmarks.accuracy.work import made, note

_CLIPS = 128

Score = TypeVar("Score", recall.Recall, billing.Bill, highlights.Placing)


@dataclass(frozen=True)
class Broadcast:
    cases: Collection[str]
    size: str
    """The option that says how large it is."""
    check: Callable[[Sequence[Clip], int], None]
    build: Callable[[Sequence[Clip], Path, Random, int, Collection[str]], object]
    truth: Any
    """The type of what `build` returns."""


BROADCASTS = {
    "recall": Broadcast(EDITS, "copies", disguises.check, disguises.build, disguises.Truth),
    "desk": Broadcast(adverts.CASES, "campaigns", desk.check, desk.build, list[desk.Airing]),
    "highlights": Broadcast(highlights.CASES, "rounds", highlights.check, highlights.build, list[Copy]),
}


def main(argv: Sequence[str] | None = None) -> None:
    options = _parse(argv)
    cv2.setNumThreads(1)
    note(f"cutting the videos in {options.folder} into clips")
    clips = gather(options.folder, options.work, options.clips)
    _check(clips, options)
    print(f"# Accuracy\n\n{len(clips)} clips, {sum(clip.seconds for clip in clips) / 60:.0f} minutes in all.", end=" ")
    print(f"Seeds: {', '.join(map(str, options.seeds))}.")

    def each(table: str, scorer: Callable[..., Score]) -> dict[int, Score]:
        scores = {}
        for seed, folder, truth in _built(table, clips, options):
            note(f"watching {folder}")
            scores[seed] = scorer(truth, watch(folder))
            for line in tables.mistakes(scores[seed]) if options.details else ():
                note(f"  {line}")
        return scores

    if "recall" in options.tables:
        monitors = {tables.OURS: recall.pooled(list(each("recall", recall.score).values()))}
        if options.vpdq and peer.installed():
            note("watching with vPDQ")
            scores = [recall.score(truth, peer.watch(folder)) for _, folder, truth in _built("recall", clips, options)]
            monitors[tables.PEER] = recall.pooled(scores)
        tables.print_recall(monitors)
    if "desk" in options.tables:
        tables.print_desk(each("desk", billing.score))
    if "highlights" in options.tables:
        tables.print_highlights(each("highlights", highlights.score))


def _check(clips: Sequence[Clip], options: argparse.Namespace) -> None:
    """Every table is checked before any is built."""
    errors = []
    for table in options.tables:
        try:
            BROADCASTS[table].check(clips, getattr(options, BROADCASTS[table].size))
        except TooLittleFootage as error:
            errors.append(f"Error: {error}")
    if errors:
        limit = [f"--clips lets only {options.clips} be cut."] if options.clips < _CLIPS else []
        raise SystemExit("\n".join([*errors, *limit]))


def _built(table: str, clips: Sequence[Clip], options: argparse.Namespace) -> Iterator[tuple[int, Path, Any]]:
    """For each seed, the broadcast's folder and the truth about it."""
    broadcast = BROADCASTS[table]
    size, cases = getattr(options, broadcast.size), [case for case in broadcast.cases if case in options.only]
    for seed in options.seeds:

        def build(out: Path, seed: int = seed) -> None:
            note(f"building the broadcast for {table}, seed {seed}")
            (out / "truth.json").write_bytes(
                msgspec.json.encode(broadcast.build(clips, out, Random(seed), size, cases))
            )

        folder = made(options.work, f"{table}-{seed}", ([clip.name for clip in clips], size, cases), build)
        yield seed, folder, msgspec.json.decode((folder / "truth.json").read_bytes(), type=broadcast.truth)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    cases = [case for broadcast in BROADCASTS.values() for case in broadcast.cases]
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="any folder of videos, no two of which share footage")
    add("--work", type=Path, default=Path("build/accuracy"), metavar="DIR", help="keeps what is built (%(default)s)")
    add("--seeds", type=int, nargs="+", default=[1], metavar="N", help="each deals the clips anew (1)")
    add("--tables", nargs="+", choices=BROADCASTS, default=list(BROADCASTS), help="by default all")
    add("--only", nargs="+", choices=cases, default=cases, metavar="CASE", help=f"air only these: {', '.join(cases)}")
    add("--no-vpdq", dest="vpdq", action="store_false", help="leave vPDQ out even if it is installed")
    add("--details", action="store_true", help="list each mistake on stderr")
    add = parser.add_argument_group("size").add_argument
    add("--clips", type=_count, default=_CLIPS, metavar="N", help="the most clips to cut (%(default)s)")
    add("--copies", type=_count, default=10, metavar="N", help="copies with each edit (%(default)s)")
    campaigns = range(1, len(adverts.BRANDS) + 1)
    add("--campaigns", type=int, choices=campaigns, default=4, metavar="N", help="at the desk (%(default)s)")
    add("--rounds", type=_count, default=6, metavar="N", help="highlights of each case (%(default)s)")
    options = parser.parse_args(argv)
    if not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    options.work, options.seeds = options.work.absolute(), list(dict.fromkeys(options.seeds))
    options.tables = [
        name for name, one in BROADCASTS.items() if name in options.tables and {*one.cases} & {*options.only}
    ]
    if not options.tables:
        parser.error("--only names no case of these tables")
    try:
        options.work.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make {options.work}: {error.strerror}")
    return options


if __name__ == "__main__":
    main()
