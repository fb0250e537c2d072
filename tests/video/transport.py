"""Transport packets by hand, after ISO/IEC 13818-1."""


def crc(data):
    value = 0xFFFFFFFF
    for byte in data:
        value ^= byte << 24
        for _ in range(8):
            value = (value << 1 ^ (0x04C11DB7 if value >> 31 else 0)) & 0xFFFFFFFF
    return value.to_bytes(4)


def table(pid, kind, number, body):
    section = bytes([kind]) + (0xB000 | len(body) + 9).to_bytes(2) + number.to_bytes(2) + b"\xc1\0\0" + body
    payload = b"\0" + section + crc(section)
    return b"".join(
        packet(pid, count, payload[at : at + 184], starts=not at)
        for count, at in enumerate(range(0, len(payload), 184))
    )


def packet(pid, count, payload, starts=False):
    return b"G" + (starts << 14 | pid).to_bytes(2) + bytes([0x10 | count % 16]) + payload.ljust(184, b"\xff")


def association(programs):
    return table(0, 0, 1, b"".join(number.to_bytes(2) + (0xE000 | pid).to_bytes(2) for number, pid in programs.items()))


def program_map(number, pid, tracks, padding=0):
    """`tracks` gives each PID's stream type. `padding` adds a private descriptor of so many bytes."""
    descriptors = bytes([0xF0, padding]) + bytes(padding) if padding else b""
    head = (0xE000 | min(tracks)).to_bytes(2) + (0xF000 | len(descriptors)).to_bytes(2) + descriptors
    entries = (bytes([kind]) + (0xE000 | track).to_bytes(2) + b"\xf0\0" for track, kind in tracks.items())
    return table(pid, 2, number, head + b"".join(entries))


def filler(pid, count):
    return b"".join(packet(pid, number, b"") for number in range(count))
