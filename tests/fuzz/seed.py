"""Fill the fuzzers' first corpora from tests/data: seed.py TEXT-FOLDER RECORDING-FOLDER."""

import sys
from pathlib import Path

import bpfg

DATA = Path(__file__).parent.parent / "data"
texts, recordings = map(Path, sys.argv[1:])
whole = (DATA / "version1.bpfg").read_bytes()
unpacked = b"".join(
    bytes([chunk.kind]) + bpfg.number(chunk.raw_size) + chunk.raw for chunk in bpfg.split(whole)
)
for choice in range(10):
    for path in DATA.glob("*.txt"):
        (texts / f"{choice}-{path.name}").write_bytes(bytes([choice]) + path.read_bytes()[:4000])
    (recordings / f"{choice}-whole").write_bytes(bytes([choice]) + whole)
    (recordings / f"{choice}-unpacked").write_bytes(bytes([choice]) + unpacked)
