"""bpfgraph diff."""

import json
from pathlib import Path

import pytest

import bpfg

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


def differences(document):
    return [row[0] for key in ("only_a", "only_b", "changed_count") for row in rows(document, key)]


def lost(events):
    return f"CPU:0 [LOST {events} EVENTS]\n"


@pytest.mark.parametrize("gap", [lost(12), "CPU:0 [LOST EVENTS]\n"])
def test_what_one_side_lost_is_no_difference(diff, gap):
    document = json.loads(diff(BEFORE * 2, BEFORE + gap, "--json", status=0))
    assert (document["same"], document["certain"]) == (True, False)
    assert "lost_a" not in document and document["lost_b"]
    assert not differences(document) and not document["changed_time"]
    assert ("root", 2, 1) in rows(document, "uncertain_count")
    out = diff(BEFORE + gap, BEFORE * 2, status=0)
    assert "no call is known to differ\n# A: 6 calls; lost: " in out


def test_a_loss_explains_no_more_than_its_size_and_no_extra_call(diff):
    diff(BEFORE * 2, BEFORE + lost(10), status=1)
    document = json.loads(diff(BEFORE * 4, BEFORE + lost(8), "--json", status=1))
    assert differences(document) == ["root removed beneath"]
    document = json.loads(diff(BEFORE, AFTER + lost(1000), "--json", status=1))
    assert differences(document) == ["root added", "root repeated"]


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("skipped", range(1, 8))
def test_text_that_starts_in_mid_stack_does_not_differ(diff, skipped, named):
    whole = BEFORE
    if named:
        whole = whole.replace("|    }", "|    } /* removed */").replace("|  }", "|  } /* root */")
    part = "".join(whole.splitlines(keepends=True)[skipped:])
    for a, b in ((part + whole, whole * 2), (whole * 2, part + whole)):
        document = json.loads(diff(a, b, "--json", status=0))
        assert not differences(document)
        assert not any("?" in row["path"] for row in document["changed_time"])


def test_a_missed_start_hides_no_difference_in_other_calls(diff):
    part = "".join(BEFORE.splitlines(keepends=True)[5:])
    document = json.loads(diff(part + BEFORE * 3, BEFORE + AFTER * 3, "--json", status=1))
    assert sorted(differences(document)) == [
        "root added",
        "root removed",
        "root removed beneath",
        "root repeated",
    ]


def test_callees_of_a_call_that_the_guard_skipped_are_no_difference(bpfgraph, tmp_path):
    """The recording lacks one function's calls, as if their entries had been skipped."""
    whole, part = DATA / "version1.bpfg", tmp_path / "part.bpfg"
    bpfgraph("record", "-i", whole, "-N", "shmem_file_read_iter", "-o", part)
    document = json.loads(bpfgraph("diff", "--json", whole, part, status=1).stdout)
    assert any(a < b for _, a, b in rows(document, "changed_count"))
    skipped = document["calls_a"] - document["calls_b"]
    data = part.read_bytes()
    for bound, status in ((skipped, 0), (skipped - 1, 1), (2**64 - 1, 0)):
        part.write_bytes(bpfg.with_guard_bound(data, bound))
        bpfgraph("diff", whole, part, status=status)
