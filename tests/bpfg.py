"""Takes recordings apart and puts them together, from docs/recording-format.md alone."""

import struct
import subprocess
import zlib
from dataclasses import dataclass

MAGIC = b"\x89BPFG\r\n\x1a"
CHUNK = struct.Struct("<4sIIIQIII")
INFO, NAMES, EVENTS, END = 1, 2, 3, 4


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
    assert data[:16] == sealed(MAGIC + struct.pack("<HH", 1, 0))
    chunks, at = [], 16
    while at < len(data):
        magic, kind, number, raw_size, calls, size, checksum, _ = CHUNK.unpack_from(data, at)
        packed = data[at + 40 : at + 40 + size]
        assert (magic, number, checksum) == (b"\x89CNK", len(chunks), zlib.crc32(packed))
        assert data[at : at + 40] == sealed(data[at : at + 36])
        chunks.append(Chunk(kind, packed, raw_size, calls, at))
        at += 40 + size
    return chunks


def join(chunks, version=(1, 0)):
    data, events = sealed(MAGIC + struct.pack("<HH", *version)), 0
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
                    events,
                )
            )
            + chunk.packed
        )
        events += chunk.kind == EVENTS
    return data


def number(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + number(value >> 7)
