"""MPEG-TS in RTP, as networks deliver it."""

import random
import socket
import struct
from pathlib import Path

import pytest

from reelwatch.model.errors import VideoError
from reelwatch.sources.rtp import MAX_REORDER, transport_stream
from tests.harness import until
from tests.sources.following import Following, placed
from tests.sources.servers import free_port
from tests.video import numbered

PAYLOADS = [(b"G" + number.to_bytes(2)).ljust(188, b"x") * 7 for number in range(400)]


def wrapped(payloads, first=65_500, sender=7):
    """With every mix of contributors, an extension and padding. The numbers wrap."""
    datagrams = []
    for index, payload in enumerate(payloads):
        contributors, extension, padding = index % 3, b"\xbe\xde\0\2GGGGGGGG" * (index % 2), b"\0\0\3" * (index % 5 < 2)
        flags = 0x80 | 0x20 * bool(padding) | 0x10 * bool(extension) | contributors
        header = struct.pack(">BBHII", flags, 33, (first + index) % 65_536, index, sender)
        datagrams.append(header + b"GGGG" * contributors + extension + payload + padding)
    return datagrams


def unwrapped(datagrams):
    return list(transport_stream(iter(datagrams)))


@pytest.mark.parametrize("seed", range(20))
def test_what_arrives_comes_out_once_and_in_order(seed):
    chance, datagrams = random.Random(seed), wrapped(PAYLOADS)
    kept = [index for index in range(1, len(PAYLOADS)) if chance.random() > 0.02]
    arrivals = sorted(kept + chance.sample(kept, 40), key=lambda index: index + chance.uniform(0, MAX_REORDER / 2))
    assert unwrapped(datagrams[index] for index in [0, *arrivals]) == [PAYLOADS[index] for index in [0, *kept]]


@pytest.mark.parametrize(("first", "sender"), [(100, 8), (40_000, 7), (9_000, 7)])
def test_a_sender_that_restarts_loses_nothing(first, sender):
    assert unwrapped(wrapped(PAYLOADS[:200], 0) + wrapped(PAYLOADS[200:], first, sender)) == PAYLOADS


def test_reports_on_the_same_port_are_passed_over():
    report, datagrams = b"\x80\xc8\0\6" + bytes(24), wrapped(PAYLOADS)
    assert unwrapped([report, *datagrams[:50], report, b"", *datagrams[50:]]) == PAYLOADS


def test_bare_mpegts_is_untouched_even_where_it_looks_like_rtp():
    datagrams = [wrapped(PAYLOADS)[0], *PAYLOADS]
    assert unwrapped(datagrams) == datagrams


def test_other_payloads_are_refused_by_name():
    with pytest.raises(VideoError, match="its RTP does not carry MPEG-TS"):
        unwrapped(wrapped([b"\x7c\x85" + bytes(1000)] * 20))


@pytest.mark.parametrize("address", ["rtp://127.0.0.1", "udp://127.0.0.1", "rtp://239.255.42.42"])
def test_a_feed_is_watched_and_its_loss_is_a_gap(tmp_path, address):
    data = numbered.write(tmp_path / "clip.ts", range(300), gop=25).read_bytes()
    datagrams = wrapped([data[at : at + 1316] for at in range(0, len(data), 1316)])
    count, port, host = len(datagrams), free_port(socket.SOCK_DGRAM), address.partition("://")[2]
    datagrams[3:6] = datagrams[5], datagrams[4], datagrams[3], datagrams[4]
    del datagrams[count // 2 : 3 * count // 4]
    with Following(f"{address}:{port}?localaddr=127.0.0.1", 2) as source, socket.socket(type=socket.SOCK_DGRAM) as out:
        out.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton("127.0.0.1"))
        out.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, 0)
        joined = socket.inet_aton(host)[::-1].hex().upper()
        until(lambda: f":{port:04X} " in Path("/proc/net/udp").read_text())
        until(lambda: host == "127.0.0.1" or joined in Path("/proc/net/igmp").read_text())
        for datagram in datagrams:
            out.sendto(datagram, (host, port))
        source.until_up(1)
        source.until_down()
    places = placed(source.segments)
    assert places[:2] == [(0, 0, 2), (2, 0, 2)]
    assert sum(unseen for _, unseen, _ in places) > 2.5
    assert sum(unseen + seconds for _, unseen, seconds in places) == pytest.approx(12, abs=0.1)
