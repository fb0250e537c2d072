"""What `watch` reports of a CDN that fails."""

from itertools import repeat

from reelwatch.synthetic import scene, write_video
from tests.harness import invoke, objects
from tests.video.clips import SIZE


def test_a_refused_segment_is_a_gap_with_its_cause_even_at_either_end(tmp_path, web, demo_catalog, pauses):
    write_video(tmp_path / "tv.m3u8", scene(1, 10, SIZE))
    web.answers.update({f"tv-0000{number}.ts": repeat(403) for number in (0, 2, 4)})
    result = invoke("watch", f"{web.url}/tv.m3u8?token=s3cret", "--data", demo_catalog, "--json", "--no-metrics")
    gaps = [event["data"] for event in objects(result.stdout) if event["type"].endswith(".gap")]
    assert [(gap["stream_start"], gap["stream_end"], gap["reason"], gap["cause"]) for gap in gaps] == [
        (2 * n, 2 * n + 2, "missing", f"{web.url}/tv-0000{n}.ts: the server answered 403") for n in (0, 2, 4)
    ]
    assert "s3cret" not in result.stdout + result.stderr
