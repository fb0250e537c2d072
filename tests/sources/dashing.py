"""DASH as FFmpeg packages it, and manifests written around its segments."""

import re
from datetime import UTC, datetime

import av

from tests.video import sounds

TEMPLATE = 'initialization="init-stream$RepresentationID$.m4s" media="chunk-stream$RepresentationID$-$Number%05d$.m4s"'
BY_NUMBER = f'<SegmentTemplate {TEMPLATE} duration="1"/>'


def remux(source, target, format, options, kinds=("video", "audio")):
    with av.open(str(source)) as clip, av.open(str(target), "w", format, container_options=options) as output:
        tracks = {one: output.add_stream_from_template(one, opaque=True) for one in clip.streams if one.type in kinds}
        for packet in clip.demux(*tracks):
            if packet.size:
                packet.stream = tracks[packet.stream]
                output.mux(packet)
    return target


def package(folder, *tracks, seconds=6, video="libx264", **options):
    """In segments of 1 s."""
    folder.mkdir(exist_ok=True)
    clip = folder / ("clip.mp4" if video == "libx264" else "clip.webm")
    sounds.write(clip, *tracks, seconds=seconds, video=video)
    return remux(clip, folder / "tv.mpd", "dash", {"seg_duration": "1"} | options)


def adaptation(addressing=BY_NUMBER, kind="video", representations='<Representation id="0"/>'):
    return f'<AdaptationSet contentType="{kind}">{addressing}{representations}</AdaptationSet>'


def recorded(body, seconds=6):
    body = body if "<Period" in body else f"<Period>{body}</Period>"
    return f'<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" mediaPresentationDuration="PT{seconds}S">{body}</MPD>'


def live(body, origin, more='minimumUpdatePeriod="PT1S"'):
    return re.sub("mediaPres[^>]*", f'type="dynamic" availabilityStartTime="{iso(origin)}" {more}', recorded(body))


def iso(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat()


def timeline(first, end):
    """Lists the segments of `package` from one second up to another."""
    steps = f'<SegmentTimeline><S t="{first}" d="1" r="{end - first - 1}"/></SegmentTimeline>'
    return f'<SegmentTemplate {TEMPLATE} startNumber="{first + 1}">{steps}</SegmentTemplate>'
