"""Takes recordings apart and puts them together, from docs/recording-format.md alone."""

import struct
import subprocess
import zlib
from dataclasses import dataclass

MAGIC = b"\x89BPFG\r\n\x1a"
CHUNK = struct.Struct("<4sIIIQIII")
INFO, NAMES, EVENTS, END = 1, 2, 3, 4
ENTRY, EXIT, PLACE, TASK, TICK, SIZED, DETAIL = 0, 1, 2, 3, 12, 13, 14
OPEN_CALLS, OPEN_CALL, UNWIND, STRAY_EXIT, TOO_DEEP, TASK_END, LOSS = range(5, 12)
TIMED, OPTIONAL = 0x10, 0x20


def sealed(data):
    return data + struct.pack("<I", zlib.crc32(data))


def zstd(data, *flags):
    return subprocess.run(
        ["zstd", "-q", *flags], input=data, capture_output=True, check=True
    ).stdout


@dataclass
class Chunk:
    kind: int
    packed: bytes
    raw_size: int
    calls_before: int = 0
    offset: int = 0

    @classmethod
    def of(cls, kind, raw, calls_before=0):
        return cls(kind, zstd(raw), len(raw), calls_before)

    @property
    def raw(self):
        return zstd(self.packed, "-d")


def split(data):
    assert data[:16] in [sealed(MAGIC + struct.pack("<HH", major, 0)) for major in (1, 2)]
    chunks, at = [], 16
    while at < len(data):
        magic, kind, number, raw_size, calls, size, checksum, _ = CHUNK.unpack_from(data, at)
        packed = data[at + 40 : at + 40 + size]
        assert (magic, number, checksum) == (b"\x89CNK", len(chunks), zlib.crc32(packed))
        assert data[at : at + 40] == sealed(data[at : at + 36])
        chunks.append(Chunk(kind, packed, raw_size, calls, at))
        at += 40 + size
    return chunks


def join(chunks, version=(2, 0)):
    data, event_chunks = sealed(MAGIC + struct.pack("<HH", *version)), 0
    for number, chunk in enumerate(chunks):
        data += (
            sealed(
                CHUNK.pack(
                    b"\x89CNK",
                    chunk.kind,
                    number,
                    chunk.raw_size,
                    chunk.calls_before,
                    len(chunk.packed),
                    zlib.crc32(chunk.packed),
                    event_chunks,
                )
            )
            + chunk.packed
        )
        event_chunks += chunk.kind == EVENTS
    return data


def number(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + number(value >> 7)


def numbers(*values):
    return b"".join(map(number, values))


def section(data):
    return number(len(data)) + data


def sized(kind, fields=b"", first=SIZED | TIMED):
    return bytes([first]) + number(kind) + section(fields)


def function(identifier, name, more=b""):
    """The description of a function that has only a name."""
    return number(1) + section(number(identifier) + name + b"\0" + bytes(5) + more)


def events(operations, calls_before=0):
    """A chunk from pairs of an operation and its time, which is None if it has none."""
    times = [time for _, time in operations if time is not None]
    steps = [time - before for before, time in zip([0, *times], times)]
    zigzag = [2 * step if step >= 0 else -2 * step - 1 for step in steps]
    raw = section(b"".join(operation for operation, _ in operations)) + numbers(*zigzag)
    return Chunk.of(EVENTS, raw, calls_before)


def with_guard_bound(data, bound):
    """The recording, with one more chunk that holds only a loss to the recursion guard."""
    *chunks, end = split(data)
    return join([*chunks, events([(sized(LOSS, numbers(0, 4, bound, 0)), 0)]), end])
