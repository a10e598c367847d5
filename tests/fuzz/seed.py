"""Fill the fuzzers' first corpora from tests/data: seed.py TEXT-FOLDER RECORDING-FOLDER."""

import sys
from pathlib import Path

import bpfg

DATA = Path(__file__).parent.parent / "data"
texts, recordings = map(Path, sys.argv[1:])

for choice in range(10):
    for path in DATA.glob("*.txt"):
        (texts / f"{choice}-{path.name}").write_bytes(bytes([choice]) + path.read_bytes()[:4000])
    for path in DATA.glob("*.bpfg"):
        whole = path.read_bytes()
        unpacked = b"".join(bytes([c.kind]) + bpfg.section(c.raw) for c in bpfg.split(whole))
        (recordings / f"{choice}-{path.stem}-whole").write_bytes(bytes([choice]) + whole)
        (recordings / f"{choice}-{path.stem}-unpacked").write_bytes(bytes([choice]) + unpacked)
