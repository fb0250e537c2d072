"""A live playlist whose window the test moves by hand."""

import shutil
from datetime import datetime

from reelwatch.model.times import utc_time
from tests.harness import objects

NOON = datetime.fromisoformat("2026-03-01T12:00Z").timestamp()


class Channel:
    """The demo's first stream, in segments of 2 s. It airs balloon-advert at 5-15 s and kite-trailer at 22.6-34.6 s."""

    def __init__(self, web, demo, name="tv"):
        self._web, self._name, self.url = web, name, f"{web.url}/{name}.m3u8"
        for number, file in enumerate(sorted(demo.streams[0].parent.glob(f"{demo.streams[0].stem}-*.ts"))):
            shutil.copy(file, web.folder / f"{name}-{number}.ts")

    def show(self, first, end, *, ended=False):
        """List the segments from `first` to before `end`."""
        head = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MEDIA-SEQUENCE:{first}\n"
        entries = (
            f"#EXT-X-PROGRAM-DATE-TIME:{utc_time(NOON + 2 * number)}\n#EXTINF:2,\n{self._name}-{number}.ts\n"
            for number in range(first, end)
        )
        replace_file(self._web.folder / f"{self._name}.m3u8", head + "".join(entries) + "#EXT-X-ENDLIST\n" * ended)
        return self

    @property
    def fetched(self):
        names = [name.removesuffix(".ts").partition("-") for name in self._web.requests if name.endswith(".ts")]
        return [int(number) for name, _, number in names if name == self._name]


def replace_file(path, text):
    (draft := path.with_suffix(".new")).write_text(text)
    draft.replace(path)


def told(command, kind, stream=None):
    """The data of the events of one kind that a running `watch --json` has printed."""
    events = objects(command.stdout.rpartition("\n")[0])
    return [one["data"] for one in events if one["type"].endswith(kind) and stream in (None, one["data"]["stream"])]
