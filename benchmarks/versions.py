"""The CPU that one airing of a 20 s advert costs, against one version of it and against sixty."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from reelwatch import Monitor
from tests.adverts import Desk, card, priced, sounding, standing
from tests.airing import cut, footage, hold


def main() -> None:
    cv2.setNumThreads(1)
    shots, filler = footage(1, 17), sounding(footage(2, 2), 9)

    def version(number: int) -> list:
        """Ten prices in each of six towns."""
        middle = priced(cut(shots, 6, 11), f"{20 + number % 10}.99")
        end = hold(card(f"Visit us in hall {number // 10}"), 3)
        return sounding(cut(shots, 0, 6) + middle + cut(shots, 11, 17) + end, 1)

    with TemporaryDirectory() as folder, (desk := Desk(Path(folder))).catalog:
        stream = desk.record(filler + version(0) + filler)
        for numbers in (range(1), range(1, 60)):
            for number in numbers:
                desk.add(**{f"v{number}": version(number)})
            list(Monitor(desk.catalog).watch(stream))  # compiles the kernels if need be
            monitor, costs = Monitor(desk.catalog), []
            for airing in range(4):
                start = time.process_time()
                (match,) = standing(monitor.watch(stream, f"airing{airing}"))
                costs.append(time.process_time() - start)
                assert (match.reference, match.ambiguous) == ("v0", False)
            print(f"{numbers.stop} versions: {costs[0]:.2f} s at first, {min(costs[1:]):.2f} s later")


if __name__ == "__main__":
    main()
