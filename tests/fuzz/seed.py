"""Fill the fuzzers' first corpora from tests/data: seed.py TEXT RECORDING EXPRESSION."""

import sys
from pathlib import Path

import bpfg

DATA = Path(__file__).parent.parent / "data"
texts, recordings, expressions = map(Path, sys.argv[1:])

for choice in range(13):
    for path in DATA.glob("*.txt"):
        (texts / f"{choice}-{path.name}").write_bytes(bytes([choice]) + path.read_bytes()[:4000])
    for path in DATA.glob("*.bpfg"):
        whole = path.read_bytes()
        unpacked = b"".join(bytes([c.kind]) + bpfg.section(c.raw) for c in bpfg.split(whole))
        (recordings / f"{choice}-{path.stem}-whole").write_bytes(bytes([choice]) + whole)
        (recordings / f"{choice}-{path.stem}-unpacked").write_bytes(bytes([choice]) + unpacked)
for number, text in enumerate(
    (
        'count == 4096 && file->f_path.dentry->d_name.name ~ "[a-c]*.lo?"',
        "ret == -ECONNREFUSED || !(duration > 10ms) && (u8)*pos >> 2 & 1",
        "((struct sock *)buf)->__sk_common.skc_v6_daddr != ::1 && arg1 | 127.0.0.1",
        "vfs_*:file->f_inode->i_sb->s_id[cpu] == PIDTYPE_PID || comm !~ 'a\\x41'",
    )
):
    (expressions / str(number)).write_text(text)
