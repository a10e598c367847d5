"""No output harms an input, another output or a recording, or gives addresses away."""

import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from guest import BUILD

DATA = Path(__file__).parent.parent / "data"


@pytest.fixture
def shell(tmp_path):
    """Runs bash among a recording `a`, its copy `a.old`, a text `e`, links to them and a list."""
    for name, source in (("a", "version1.bpfg"), ("a.old", "version1.bpfg"), ("e", "default.txt")):
        shutil.copy(DATA / source, tmp_path / name)
        os.link(tmp_path / name, tmp_path / f"hard-{name}")
        (tmp_path / f"soft-{name}").symlink_to(name)
    (tmp_path / "here").symlink_to(".")
    (tmp_path / "list").write_text("vfs_read\n")
    shutil.copy(BUILD / "tests/synthesize", tmp_path / "vmlinux")  # any ELF file with DWARF

    def run(script, status=0):
        result = subprocess.run(
            ["bash", "-c", f"ulimit -f 1000; PATH={BUILD}/sanitized:$PATH; {script}"],
            cwd=tmp_path,
            capture_output=True,
            start_new_session=True,
            timeout=120,
        )
        assert result.returncode == status, result.stderr
        return result.stderr.decode()

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


INPUT, OUTPUTS, RECORDING = "is the input too", "two outputs", "is a recording"


@pytest.mark.parametrize(
    "command, reason",
    [
        ("record -i a -o a", INPUT),
        ("record -i a.old -o a", INPUT),
        ("record -i soft-a.old -o here/a", INPUT),
        ("record -i soft-a -o ./a", INPUT),
        ("record -i a -o hard-a", INPUT),
        ("record -i - -o a <a", INPUT),
        ("record -i a -o - >>a", INPUT),
        ("record -i a -o /dev/fd/3 3>>a", INPUT),
        ("-i a --record a", INPUT),
        ("-i e >>e", INPUT),
        ("-i - <e >>hard-e", INPUT),
        ("-i e -o soft-e", INPUT),
        ("-i e 2>>e", ""),
        ("-i e &>>e", ""),
        ("profile -i e 1<>e", INPUT),
        ("export -f jsonl -i e >>e", INPUT),
        ("diff e a >>e", INPUT),
        ("diff a e >>e", INPUT),
        ("-i e -G @list -o list", INPUT),
        ("-i e -G @list >>list", INPUT),
        ("record -i a -G @list -o list", INPUT),
        ("-i e -k vmlinux -o vmlinux", INPUT),
        ("-i a -o new --record here/new", OUTPUTS),
        ("-i a -o e --record hard-e", OUTPUTS),
        ("-i a --record e >>e", OUTPUTS),
        ("-i a -o e.old --record e", OUTPUTS),
        ("-i a --record /dev/stdout", OUTPUTS),
        ("-i a --record -", OUTPUTS),
        ("-i e -o a", RECORDING),
        ("-i e >>a", RECORDING),
        ("report -i e -o soft-a", RECORDING),
        ("diff e e -o a", RECORDING),
        ("record -i a.old -o - >>a", RECORDING),
    ],
)
def test_a_harmful_output_is_refused_and_nothing_changes(shell, tmp_path, command, reason):
    before = contents(tmp_path)
    assert reason in shell(f"bpfgraph {command}", status=2)
    assert contents(tmp_path) == before


def test_messages_do_not_go_into_a_recording(shell, tmp_path):
    shell("bpfgraph record -i a -o - >new 2>&1", status=2)
    assert "leave out 2>&1" in (tmp_path / "new").read_text()


def test_a_recording_that_is_moved_aside_or_replaced_is_named(shell, tmp_path):
    assert "earlier" not in shell("bpfgraph record -i a -o b")
    assert "the earlier 'b' is now 'b.old'\n" in shell("bpfgraph record -i a -o b")
    assert "in place of the one before it" in shell("bpfgraph record -i a -o b")
    shell("rm b.old; ln b b.old; bpfgraph record -i a -o b && ! [ b -ef b.old ]")
    shell("rm b; bpfgraph record -i b.old -o b && cmp b b.old")


def test_a_name_for_standard_output_keeps_what_the_shell_appends_to(shell, tmp_path):
    shell("bpfgraph -i a -o /dev/stdout >>list")
    assert (tmp_path / "list").read_text() == "vfs_read\n" + (DATA / "version1.txt").read_text()


@pytest.mark.parametrize(
    "command, new, existing",
    [
        ("-i a", 0o600, 0o600),
        ("export -i a -f jsonl", 0o600, 0o600),
        ("export -i a -f chrome", 0o600, 0o600),
        (f"-i {DATA}/default.txt", 0o664, 0o644),
        ("profile -i a", 0o664, 0o644),
        ("report -i a", 0o664, 0o644),
        ("latency -i a -T vfs_read", 0o664, 0o644),
        ("export -i a -f flamegraph", 0o664, 0o644),
    ],
)
def test_only_a_file_with_addresses_is_private(shell, tmp_path, command, new, existing):
    shell(f"chmod 644 e; umask 002; bpfgraph {command} -o new && bpfgraph {command} -o e")
    modes = [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("new", "e")]
    assert modes == [new, existing]


def test_a_recording_through_a_descriptor_is_private(shell, tmp_path):
    shell("umask 022; bpfgraph record -i a -o /dev/fd/3 3>new")
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == 0o600
