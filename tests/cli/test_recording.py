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
    data = bpfg.join(bpfg.split(VERSION_1.read_bytes()), (2, 3))
    assert b"version 2.3" in bpfgraph("-i", "-", stdin=data, text=False, status=2).stderr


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
