from types import SimpleNamespace

import pytest

from reelwatch.sources import failover, hls, listing, renditions


@pytest.fixture
def pauses(monkeypatch):
    """The pauses that playlists of video ask for. None is waited out, and only they move the reader's clock."""
    asked = []
    for module in (hls, listing, failover):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: sum(asked), sleep=asked.append))
    for patience in ("LIVE_PATIENCE", "RECORDED_PATIENCE"):
        monkeypatch.setattr(renditions, patience, 30)
    return asked
