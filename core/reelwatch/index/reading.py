"""Reading a video file into blocks."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice, takewhile
from pathlib import Path
from threading import Event

import av

from reelwatch.fingerprint import sound
from reelwatch.fingerprint.block import Block
from reelwatch.fingerprint.stills import Still, StillChooser
from reelwatch.index.codebook import Codebooks
from reelwatch.index.encoder import BlockEncoder
from reelwatch.model.errors import VideoError
from reelwatch.video.decode import RATE, Video, open_video
from reelwatch.video.faults import head_and_size, note_assumed_rate, truncation
from reelwatch.video.picture import Picture
from reelwatch.video.sound import read_sound


class FileReader:
    """Iterate over it for the blocks. After the last, `duration` and `aspect` are the reference's."""

    def __init__(
        self,
        path: Path,
        codebooks: Codebooks,
        threads: int,
        most_hours: float,
        progress: Callable[[float], None],
        stopped: Event,
    ) -> None:
        self.duration, self.aspect = 0.0, 1.0
        self._path, self._codebooks, self._threads, self._most_hours = path, codebooks, threads, most_hours
        self._progress, self._stopped = progress, stopped

    def __iter__(self) -> Iterator[Block]:
        encoder, stills = None, list[Still]()
        with open_video(self._path, self._threads, deblock=True) as video:
            if cause := truncation(video.container, *head_and_size(self._path)):
                raise VideoError(cause)
            note_assumed_rate(video.container, str(self._path))
            self._check_length(video.length)
            heard = self._hear(video.origin())
            with closing(_read_ahead(_pictures_and_stills(video))) as items:
                for item in takewhile(lambda _: not self._stopped.is_set(), items):
                    if isinstance(item, Still):
                        stills.append(item)
                        continue
                    self._check_length(item.time)
                    if encoder is None:
                        encoder, self.aspect = BlockEncoder(self._codebooks, item.aspect, heard.rows), item.aspect
                    while stills:
                        encoder.push_still(stills.pop(0))
                    if block := encoder.push(item):
                        yield block
                    if video.length and encoder.count % (4 * RATE) == 0:
                        self._progress(item.time / video.length)
        if encoder is None or encoder.count < 2:
            raise VideoError("is a still picture, not a video")
        self.duration = encoder.count / RATE
        if block := encoder.flush():
            yield block

    def _hear(self, origin: float) -> sound.SoundPrint:
        pieces = takewhile(lambda _: not self._stopped.is_set(), read_sound(self._path, origin, sound.MAX_TRACKS))
        return sound.SoundPrint(piece for piece in pieces if piece.start < self._most_hours * 3600)

    def _check_length(self, seconds: float) -> None:
        if seconds > self._most_hours * 3600:
            raise VideoError(f"is longer than the limit of {self._most_hours:g} hours")


def _pictures_and_stills(video: Video) -> Iterator[Picture | Still]:
    chooser, taken = StillChooser(video.length or None), list[Still]()

    def consider(frame: av.VideoFrame, time: float) -> None:
        if time >= 0 and chooser.wants(time, video.rough(frame)) and (still := chooser.take(video.sharp(frame, time))):
            taken.append(still)

    for picture in video.sample(every=chooser.dense, tap=consider):
        while taken:
            yield taken.pop(0)
        yield picture


def _read_ahead(items: Iterator[Picture | Still]) -> Generator[Picture | Still, None, None]:
    """Decode the next two seconds in another thread while these are fingerprinted."""

    def take() -> list[Picture | Still]:
        return list(islice(items, 2 * RATE))

    with ThreadPoolExecutor(1, "reelwatch-decode") as pool:
        coming = pool.submit(take)
        while taken := coming.result():
            coming = pool.submit(take)
            yield from taken
