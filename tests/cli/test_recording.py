"""Recordings, away from any kernel."""

import os
import stat
import subprocess
from pathlib import Path

import pytest

import bpfg
from graphtext import Graph, totals
from guest import BUILD

DATA = Path(__file__).parent.parent / "data"
VERSION_1 = DATA / "version1.bpfg"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """400,000 calls, in several chunks."""
    path = tmp_path_factory.mktemp("large") / "large.bpfg"
    subprocess.run([BUILD / "tests/synthesize", "400000", path], check=True)
    return path


def test_a_recording_of_version_1_opens_whole(bpfgraph):
    assert bpfgraph("-i", VERSION_1).stdout == (DATA / "version1.txt").read_text()


def test_a_recording_of_version_2_opens_whole(bpfgraph):
    assert (DATA / "version2.bpfg").read_bytes()[8:12] == bytes([2, 0, 0, 0])
    assert bpfgraph("-i", DATA / "version2.bpfg").stdout == (DATA / "version1.txt").read_text()


UNKNOWN = "that this bpfgraph does not know"
PLACE = [
    (bytes([bpfg.TASK, 7, 7, 1]) + b"cat\0", None),
    (bytes([bpfg.PLACE, 1, 0, 0, 0]), None),
]
CALLS = [
    (bytes([bpfg.ENTRY, 1, 0]), 1000),
    (bytes([bpfg.ENTRY, 2, 0]), 3000),
    (bytes([bpfg.EXIT]), 7000),
    (bytes([bpfg.EXIT]), 20000),
]


def written(operations, names=b"", chunks=(), version=(2, 0), more=b""):
    names += bpfg.function(1, b"outer", more) + bpfg.function(2, b"inner", more)
    return bpfg.join(
        [
            bpfg.Chunk.of(bpfg.INFO, b"option.no-inline\x001\0option.verbose\x001\0"),
            bpfg.Chunk.of(bpfg.NAMES, names),
            *chunks,
            bpfg.events(operations),
            bpfg.Chunk.of(bpfg.END, bpfg.numbers(50000, 0) + more),
        ],
        version,
    )


def replayed(bpfgraph, data):
    result = bpfgraph("-i", "-", stdin=data, text=False)
    return result.stdout.decode(), result.stderr.decode()


@pytest.mark.parametrize("optional", [0, bpfg.OPTIONAL])
@pytest.mark.parametrize("code", [bpfg.SIZED, bpfg.DETAIL])
def test_unknown_things_change_no_call_and_no_time(bpfgraph, code, optional):
    operations = []
    for operation, time in PLACE + CALLS:
        if code == bpfg.SIZED:
            timed = bpfg.sized(16, b"\0\1\xff", code | optional | bpfg.TIMED)
            operations.append((timed, (time or 0) + 123))
        # Details number their kinds apart from operations.
        kind = 300 if code == bpfg.SIZED else bpfg.TASK_END
        operations += [(bpfg.sized(kind, b"\1" * 200, code | optional), None), (operation, time)]
    newer = written(
        operations,
        names=bpfg.number(77) + bpfg.section(b"\1an expression\0"),
        chunks=[bpfg.Chunk.of(99, b"an index")],
        version=(2, 9),
        more=b"\0later fields",
    )
    (plain, plain_log), (out, log) = (
        replayed(bpfgraph, d) for d in (written(PLACE + CALLS), newer)
    )
    assert out == plain and "4.000 us" in out and "19.000 us" in out
    assert log.count(UNKNOWN) == (0 if optional else 1)
    assert [line for line in log.splitlines() if UNKNOWN not in line] == plain_log.splitlines()


def rare_operations(encode):
    """One of each kind, and a loss of each cause."""
    return [
        *PLACE,
        (encode(bpfg.OPEN_CALLS, bytes([1, 1, 0, 0, 0])), None),
        (encode(bpfg.OPEN_CALL, b"\2"), 100),
        (encode(bpfg.TOO_DEEP, b"\1"), 200),
        (encode(bpfg.UNWIND, b"\1"), 300),
        (encode(bpfg.STRAY_EXIT, b"\2"), 400),
        *[(encode(bpfg.LOSS, bytes([0, cause, 10 + cause, 2])), 500) for cause in range(6)],
        (bytes([bpfg.TICK]), 600),
        *CALLS[:3],
        (encode(bpfg.TASK_END, b""), 30000),
    ]


def test_rare_operations_mean_the_same_in_both_versions_and_in_a_copy(bpfgraph):
    def with_later_fields(kind, fields):
        timed = 0 if kind == bpfg.OPEN_CALLS else bpfg.TIMED
        return bpfg.sized(kind, fields + b"\1later", bpfg.SIZED | timed)

    old = written(rare_operations(lambda kind, fields: bytes([kind]) + fields), version=(1, 0))
    copy = rerecord(bpfgraph, "-", "-", stdin=old, text=False).stdout
    out, log = replayed(bpfgraph, old)
    assert "too deep" in out and "entry was not seen" in out and "(unfinished)" in out
    assert "10 ring full, 11 no slot, 13 too deep, 13 no exit, at most 14" in log
    assert "15 to damage" in log and "damaged" not in log
    assert replayed(bpfgraph, written(rare_operations(with_later_fields))) == (out, log)
    assert replayed(bpfgraph, copy) == (out, log)


@pytest.mark.parametrize("cause, counted", [(6, "5 left out"), (40, "5 to damage")])
def test_a_loss_is_counted_whatever_its_cause(bpfgraph, cause, counted):
    loss = bpfg.sized(bpfg.LOSS, bytes([0, cause, 5, 10]))
    _, log = replayed(bpfgraph, written([(loss, 1), *PLACE, *CALLS]))
    assert counted in log and totals(log)["calls"] == 2 and (UNKNOWN in log) == (cause == 40)


@pytest.mark.parametrize(
    "bad", [bytes([bpfg.SIZED, 16, 99]), bpfg.sized(bpfg.LOSS, b"\0"), bytes([15])]
)
def test_a_malformed_operation_is_damage(bpfgraph, bad):
    _, log = replayed(bpfgraph, written([*PLACE, *CALLS[:3], (bad, 8000), CALLS[3]]))
    assert "is damaged" in log and UNKNOWN not in log and totals(log)["calls"] == 1


def test_the_command_line_overrides_the_recorded_options(bpfgraph):
    out = bpfgraph(
        "-i", VERSION_1, "--no-inline", "--graph-opts", "verbose=0,args=0", "-G", "vfs_read"
    ).stdout
    graph = Graph(out)
    assert {root.name for root in graph.roots} == {"vfs_read"} and "(inline)" not in out
    assert not any(node.args or node.opened["tid"] for node in graph.nodes())
    assert graph.roots[-1].ret == "1"


def test_chunks_are_as_specified_and_names_stand_again_at_the_end(large):
    chunks = bpfg.split(large.read_bytes())
    kinds = [chunk.kind for chunk in chunks]
    last_events = len(kinds) - 1 - kinds[::-1].index(bpfg.EVENTS)
    assert kinds.count(bpfg.EVENTS) > 2 and kinds[-1] == bpfg.END
    assert all(len(chunk.raw) == chunk.raw_size <= 1 << 20 for chunk in chunks)
    assert [c.packed for c in chunks[last_events + 1 : -1]] == [
        c.packed for c in chunks[:last_events] if c.kind in (bpfg.INFO, bpfg.NAMES)
    ]
    assert chunks[-1].calls_before == 400000


def test_unknown_chunks_and_newer_minor_versions_are_read(bpfgraph):
    chunks = bpfg.split(VERSION_1.read_bytes())
    chunks.insert(1, bpfg.Chunk.of(99, b"from the future"))
    result = bpfgraph("-i", "-", stdin=bpfg.join(chunks, (1, 7)), text=False)
    assert result.stdout == (DATA / "version1.txt").read_bytes() and b"damaged" not in result.stderr


def test_a_newer_major_version_is_refused_by_name(bpfgraph):
    data = bpfg.join(bpfg.split(VERSION_1.read_bytes()), (3, 3))
    assert b"version 3.3" in bpfgraph("-i", "-", stdin=data, text=False, status=2).stderr


def test_an_oversized_chunk_is_refused(bpfgraph):
    data = bpfg.join([bpfg.Chunk(bpfg.INFO, b"small", 1 << 30)])
    assert b"over 8 MB" in bpfgraph("-i", "-", stdin=data, text=False, status=2).stderr


@pytest.mark.parametrize("kind", [bpfg.INFO, bpfg.NAMES, bpfg.EVENTS])
def test_damage_is_counted_and_costs_no_names_even_through_a_pipe(bpfgraph, large, kind):
    data = bytearray(large.read_bytes())
    chunks = bpfg.split(data)
    index = [chunk.kind for chunk in chunks].index(kind)
    data[chunks[index].offset + 45] ^= 0xFF
    lost = chunks[index + 1].calls_before - chunks[index].calls_before
    result = bpfgraph("-i", "-", "--graph-opts", "depth=2", stdin=bytes(data), text=False)
    assert f"{lost} calls are missing" in result.stderr.decode()
    assert (f"{lost} to damage" in result.stderr.decode()) == (kind == bpfg.EVENTS)
    assert b"unnamed" not in result.stdout and Graph(result.stdout.decode()).roots


def rerecord(bpfgraph, source, path, *options, **keywords):
    return bpfgraph("record", "-i", source, "-o", path, *options, **keywords)


def test_a_new_file_is_private_and_the_old_one_is_kept(bpfgraph, tmp_path):
    path = tmp_path / "out.bpfg"
    path.write_text("precious")
    path.chmod(0o666)
    rerecord(bpfgraph, VERSION_1, path, umask=0)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert (tmp_path / "out.bpfg.old").read_text() == "precious"
    assert bpfgraph("-i", path).stdout == (DATA / "version1.txt").read_text()


@pytest.mark.parametrize("target", ["victim", "absent"])
def test_a_planted_symlink_is_refused(bpfgraph, tmp_path, target):
    (tmp_path / "victim").write_text("precious")
    (tmp_path / "out.bpfg").symlink_to(target)
    assert "symbolic link" in rerecord(bpfgraph, VERSION_1, tmp_path / "out.bpfg", status=2).stderr
    assert sorted(os.listdir(tmp_path)) == ["out.bpfg", "victim"]
    assert (tmp_path / "victim").read_text() == "precious"


def test_standard_output_a_pipe_and_a_device_are_written_in_place(bpfgraph, tmp_path):
    data = rerecord(bpfgraph, VERSION_1, "-", text=False).stdout
    assert (
        bpfgraph("-i", "-", stdin=data, text=False).stdout == (DATA / "version1.txt").read_bytes()
    )

    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(["cat", tmp_path / "pipe"], stdout=subprocess.PIPE) as reader:
        rerecord(bpfgraph, VERSION_1, tmp_path / "pipe")
        assert reader.stdout.read() == data
    assert os.listdir(tmp_path) == ["pipe"]
    assert "No space left" in rerecord(bpfgraph, VERSION_1, "/dev/full", status=2).stderr


def test_max_size_ends_the_recording_cleanly(bpfgraph, large, tmp_path):
    path = tmp_path / "small.bpfg"
    first = bpfgraph("-i", large, "--record", path, "--max-size", "100K")
    second = bpfgraph("-i", path)
    assert "--max-size" in first.stderr and 50 << 10 < path.stat().st_size <= 100 << 10
    assert second.stdout == first.stdout and "cut short" not in second.stderr


def test_a_root_test_saves_only_the_roots_that_pass(bpfgraph, large, tmp_path):
    path = tmp_path / "slow.bpfg"
    first = bpfgraph("-i", large, "--record", path, "--slower-than", "80us")
    second = bpfgraph("-i", path)
    assert second.stdout == first.stdout and len(Graph(first.stdout).roots) > 3
    assert totals(second.stderr)["calls"] == sum(Graph(first.stdout).counts().values()) < 40000
