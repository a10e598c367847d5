"""bpfgraph diff."""

import json
from pathlib import Path

import pytest

DATA = Path(__file__).parent.parent / "data"

BEFORE = """\
 0)               |  root() {
 0)   1.000 us    |    kept.isra.0();
 0)   1.000 us    |    repeated();
 0)               |    removed() {
 0)   1.000 us    |      beneath();
 0)   1.000 us    |      beneath();
 0)   3.000 us    |    }
 0)   6.000 us    |  }
"""
AFTER = """\
 3)               |  root() {
 3)               |    helper() { /* (inline) */
 3)   9.000 us    |      kept();
 3)               |    } /* helper (inline) */
 3)   1.000 us    |    repeated();
 3) + 50.000 us   |    __sysvec_apic_timer_interrupt();
 3)   1.000 us    |    repeated();
 3)   1.000 us    |    added();
 3) + 62.000 us   |  }
"""


@pytest.fixture
def diff(bpfgraph, tmp_path):
    def run(a, b, *options, status):
        (tmp_path / "a").write_text(a)
        return bpfgraph("diff", tmp_path / "a", "-", *options, stdin=b, status=status).stdout

    return run


def rows(document, key, field="count"):
    return [(" ".join(row["path"]), row["a"][field], row["b"][field]) for row in document[key]]


def test_each_kind_of_difference_largest_first(diff):
    document = json.loads(diff(BEFORE, AFTER, "--json", status=1))
    assert (document["same"], document["calls_a"], document["calls_b"]) == (False, 6, 5)
    assert rows(document, "only_a", "calls_beneath") == [("root removed", 2, 0)]
    assert rows(document, "only_b") == [("root added", 0, 1)]
    assert rows(document, "changed_count") == [("root repeated", 1, 2)]
    assert rows(document, "changed_time", "total_ns") == [
        ("root kept", 1000, 9000),
        ("root", 6000, 12000),
        ("root repeated", 1000, 2000),
    ]
    text = diff(BEFORE, AFTER, "--limit", "1", status=1)
    assert "+8.000  root > kept\n# and 2 more" in text


def test_changed_time_alone_is_no_difference_in_the_calls(diff):
    out = diff(BEFORE, BEFORE.replace("6.000", "7.000").replace(" 0)", " 1)"), status=0)
    assert "the calls are the same" in out and "+1.000  root\n" in out


@pytest.mark.parametrize(
    "kept, path",
    [
        ("cpus", "[CPU 3] root"),
        ("clones", "root kept"),
        ("irqs", "root __sysvec_apic_timer_interrupt"),
        ("inlines", "root helper (inline)"),
    ],
)
def test_what_is_ignored_unless_asked(diff, kept, path):
    document = json.loads(diff(BEFORE, AFTER, "--json", "--keep", kept, status=1))
    assert path in [row[0] for row in rows(document, "only_b")]


def test_any_two_sources(bpfgraph):
    bpfgraph("diff", DATA / "version1.bpfg", DATA / "version1.txt", "--keep", "inlines,ids,cpus")
    bpfgraph(
        "diff",
        DATA / "trace-cmd.txt",
        DATA / "version1.bpfg",
        "-G",
        "shmem_file_read_iter",
        status=1,
    )
    bpfgraph("diff", DATA / "default.txt", DATA / "verbose.txt", "-G", "pipe_read")
    bpfgraph(
        "diff",
        DATA / "default.txt",
        DATA / "verbose.txt",
        "-G",
        "pipe_read",
        "--keep",
        "ids",
        status=1,
    )
    bpfgraph("diff", DATA / "default.txt", DATA / "capture", status=2)
