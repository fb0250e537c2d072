"""Scores as the Markdown tables of docs/accuracy.md, and as lists of what went wrong."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from statistics import fmean, median

from benchmarks.accuracy.billing import Bill
from benchmarks.accuracy.edits import NOTES, TIERS
from benchmarks.accuracy.highlights import CASES, PLACED, Placing
from benchmarks.accuracy.recall import Recall
from benchmarks.measuring import heading, row

_NONE = "n/a"
OURS, PEER = "reelwatch", "vPDQ"


def print_recall(monitors: Mapping[str, Recall]) -> None:
    ours = monitors[OURS]
    aired = [catch.copy.case for catch in ours.caught] + [copy.case for copy in ours.missed]
    print(f"\n## Recall\n\n{len(aired)} copies in {ours.seconds / 60:.0f} minutes of stream.")

    def cells(label: str, edits: Collection[str], form: str = "{}") -> list[str]:
        shares = (_caught(recall, edits) for recall in monitors.values())
        return [form.format(label), form.format(next(shares)), *shares]

    def column(edits: Sequence[str]) -> list[list[str]]:
        return [cells(f"{edit}: {NOTES[edit]}" if edit in NOTES else edit, [edit]) for edit in edits if edit in aired]

    heading(*(cell for tier in TIERS for cell in (f"{tier} edit", *monitors)))
    for everyday, hard in zip_longest(*map(column, TIERS.values()), fillvalue=[""] * (1 + len(monitors))):
        row(*everyday, *hard)
    row(*(cell for tier, edits in TIERS.items() for cell in cells(f"all {tier}", edits, "**{}**")))

    figures: dict[str, Callable[[Recall], str]] = {
        "false alerts for each hour": lambda one: f"{round(3600 * len(one.false) / one.seconds, 1):g}",
        "lookalikes alerted": lambda one: f"{len(one.fooled)} of {one.lookalikes}",
        "caught copies placed within 1 s at both ends of both timelines": lambda one: _mean(
            catch.placed for catch in one.caught
        ),
        "matches per copy": lambda one: _mean(catch.matches for catch in one.caught),
    }
    heading("", *monitors)
    for label, figure in figures.items():
        row(label, *map(figure, monitors.values()))
    delay = f"{median(catch.delay for catch in ours.caught):.1f} s" if ours.caught else _NONE
    row("median delay from a copy's start to its first alert", delay, *["not a live tool"] * (len(monitors) - 1))


def print_desk(bills: Mapping[int, Bill]) -> None:
    print(f"\n## The right version, and what aired\n\n{sum(len(bill.faults) for bill in bills.values())} airings.")
    heading("seed", "right version", "all right", "matches with no airing", "`started` alerts for each airing")
    for seed, bill in bills.items():
        version = _mean(not {"version", "missed"} & set(faults) for _, faults in bill.faults)
        started = f"{bill.started / len(bill.faults):.2f}" if bill.faults else _NONE
        row(seed, version, _mean(not faults for _, faults in bill.faults), len(bill.phantoms), started)


def print_highlights(placings: Mapping[int, Placing]) -> None:
    print(f"\n## Highlights\n\nThe share of moments on air that `parts` places within {PLACED} s.")
    aired = {copy.case for placing in placings.values() for copy, _ in placing.moments}
    cases = [case for case in CASES if case in aired]
    heading("seed", *cases, "false parts")
    for seed, placing in placings.items():
        shares = (_mean(placed for copy, placed in placing.moments if copy.case == case) for case in cases)
        row(seed, *shares, len(placing.false))


def mistakes(score: Recall | Bill | Placing) -> Iterator[str]:
    if isinstance(score, Recall):
        yield from (f"{copy.where}: missed {copy.reference} ({copy.case})" for copy in score.missed)
        misplaced = (catch.copy for catch in score.caught if not catch.placed)
        yield from (f"{copy.where}: misplaced {copy.reference} ({copy.case})" for copy in misplaced)
        yield from (f"{match.where}: false alert of {match.reference}" for match in score.false)
        yield from (f"{trap.where}: alerted the lookalike of {trap.reference}" for trap in score.fooled)
    elif isinstance(score, Bill):
        yield from (f"{one.where}: {', '.join(faults)} ({one.case})" for one, faults in score.faults if faults)
        yield from (f"{match.where}: no airing of {match.reference}" for match in score.phantoms)
    else:
        unplaced = dict.fromkeys(copy for copy, placed in score.moments if not placed)
        yield from (f"{copy.where}: did not place all of {copy.reference} ({copy.case})" for copy in unplaced)
        yield from (f"{part.where}: false part of {part.reference}" for part in score.false)


def _caught(recall: Recall, edits: Collection[str]) -> str:
    caught = [True for catch in recall.caught if catch.copy.case in edits]
    return _mean(caught + [False for copy in recall.missed if copy.case in edits])


def _mean(values: Iterable[float]) -> str:
    values = list(values)
    return f"{fmean(values):.2f}" if values else _NONE
