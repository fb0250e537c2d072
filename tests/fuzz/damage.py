"""Seeded damage to bytes."""


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 2, 8])):
        start, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        size = chance.choice([1, 1, 4, 60, 1000])
        filling = chance.choice([chance.randbytes(size), data[other : other + size], b"9" * size, b"\xff" * size, b""])
        data[start : start + chance.choice([size, size, 0])] = filling
    return bytes(data)
