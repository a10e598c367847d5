"""Recordings of live traces, replayed outside the guest, and verify."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from graphtext import Graph, totals
from guest import BUILD, kernel_folder
from helpers import READ, READ_SHAPE, run, vmlinux

NOBODY = 65534
OVERFLOWING = "-T schedule,hrtimer_interrupt -m 16K"
CROWD = "workload migrate & workload busy 3 5000; wait"


def replay_without_privilege(recording):
    """With nothing at hand but the program and the file."""
    with tempfile.TemporaryDirectory() as folder:
        for path in (recording, BUILD / "bpfgraph"):
            Path(shutil.copy(path, folder)).chmod(0o755)
        os.chmod(folder, 0o755)
        return subprocess.run(
            ["./bpfgraph", "-i", recording.name],
            cwd=folder,
            env={},
            check=True,
            capture_output=True,
            **({"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}),
        )


@pytest.mark.parametrize(
    "options, workload",
    [
        (OVERFLOWING, CROWD),
        (f"{OVERFLOWING} --inline", CROWD),
        (
            "-G openat -T do_sys_openat2 --errors --pretty --srcline --stack "
            "--graph-opts verbose,retaddr,nosleep-time",
            "workload values",
        ),
    ],
)
@pytest.mark.needs("dwarf")
def test_a_replay_prints_byte_for_byte_what_the_live_run_printed(guest, options, workload):
    live = run(guest, f"bpfgraph {READ} {options} --record r.bpfg -o r.txt -- bash -c '{workload}'")
    replayed = replay_without_privilege(guest.share / "r.bpfg")
    assert replayed.stdout == (guest.share / "r.txt").read_bytes()
    if options != OVERFLOWING:  # that ring is full before DWARF has loaded, and nothing waits
        assert b"(inline)" in replayed.stdout
    if "--errors" not in options:
        assert totals(replayed.stderr.decode()) == totals(live.err)


def without_sites(text):
    return re.sub(r" /\* <-\S+ \*/", "", text)


@pytest.mark.needs("dwarf")
def test_vmlinux_adds_the_live_runs_inline_frames_to_text_and_to_a_recording(guest, bpfgraph):
    functions = "-G sendto,pread64 -T vfs_read,touch_atime,tcp_sendmsg,tcp_write_xmit,ip_output"
    run(
        guest,
        f"taskset -c 0 bpfgraph {functions} --record with.bpfg -o live.txt -- "
        "bash -c 'workload reads 2; workload tcp 2'",
    )
    live = (guest.share / "live.txt").read_text()
    plain, bare = guest.share / "plain.txt", guest.share / "bare.bpfg"
    bpfgraph("-i", guest.share / "with.bpfg", "--no-inline", "--graph-opts", "retaddr", "-o", plain)
    assert "(inline)" not in plain.read_text() and live.count("(inline)") > 10
    assert without_sites(bpfgraph("-i", plain, "-k", vmlinux(guest)).stdout) == live

    run(guest, f"bpfgraph record --no-inline {READ} -o bare.bpfg -- workload reads 1")
    assert "(inline)" not in bpfgraph("-i", bare).stdout
    (atime,) = Graph(bpfgraph("-i", bare, "-k", vmlinux(guest)).stdout).nodes("touch_atime")
    assert atime.parent.name == "file_accessed"

    other = kernel_folder("6.1" if guest.series != "6.1" else "6.12")
    other = next((other / "debug/lib/modules").glob("*/vmlinux"))
    for trace in (plain, bare):
        result = bpfgraph("-i", trace, "-k", other, status=2)
        assert "belongs to another kernel" in result.stderr and result.stdout == ""


@pytest.mark.kernels("6.1")
def test_a_recording_whose_writer_was_killed_keeps_all_but_its_last_second(guest, bpfgraph):
    run(
        guest,
        f"bpfgraph record --no-inline {READ} -o killed.bpfg --comm workload -- "
        "bash -c 'workload reads 10; sleep 3; kill -9 $PPID'",
        status=137,
    )
    result = bpfgraph("-i", guest.share / "killed.bpfg")
    assert [root.shape() for root in Graph(result.stdout).roots] == [READ_SHAPE] * 10
    assert "writer was killed" in result.stderr


@pytest.mark.kernels("6.12")
def test_recording_stops_before_the_file_system_is_full(guest, bpfgraph):
    result = run(
        guest,
        f"""
        mkdir -p /tmp/small; mount -t tmpfs -o size=300k t /tmp/small
        bpfgraph record --no-inline {READ} -o /tmp/small/r.bpfg -- workload reads 100000 || exit
        echo room >/tmp/small/other && cp /tmp/small/r.bpfg full.bpfg && umount /tmp/small
    """,
    )
    replayed = bpfgraph("-i", guest.share / "full.bpfg", "-o", "/dev/null")
    assert "nearly full" in result.err and "cut short" not in replayed.stderr
    assert totals(replayed.stderr)["calls"] == totals(result.err)["calls"] > 10000


@pytest.mark.kernels("7.3")
def test_a_commands_output_stays_out_of_a_recording_on_standard_output(guest, bpfgraph):
    result = run(guest, f"bpfgraph record --no-inline {READ} -o - -- cat /tmp/file >piped.bpfg")
    assert "contents" in result.err
    assert "damaged" not in bpfgraph("-i", guest.share / "piped.bpfg").stderr


SETTINGS = """
    settings() {
        cd /sys/kernel/tracing
        cat current_tracer tracing_on set_ftrace_filter set_ftrace_pid trace_clock options/* trace
        ls instances; cat buffer_size_kb
        cd /share
    }
    echo 1410 >/sys/kernel/tracing/buffer_size_kb
    settings >/tmp/before
"""
UNCHANGED = """
    for try in $(seq 100); do settings | cmp -s /tmp/before - && exit $status; sleep 0.3; done
    settings | diff /tmp/before - >&2; exit 99
"""


def verify(guest, script, status):
    """Also checks that tracefs is left as it was found."""
    return run(guest, f"{SETTINGS}\n{script}\nstatus=$?\n{UNCHANGED}", status)


def test_verify_agrees_with_function_graph_on_selected_functions(guest):
    out = verify(
        guest,
        f"bpfgraph verify {READ} -T schedule -G execve -- "
        "bash -c 'workload family; workload migrate; workload reads 100'",
        0,
    ).out
    assert re.fullmatch(
        r"100.00% agreement: function_graph saw (\d{3}) calls, bpfgraph \1, .*\n", out
    )


@pytest.mark.kernels("6.1", "7.3")
def test_verify_fails_when_one_side_misses_a_function_and_gives_reasons(guest):
    hide = (
        "cd /sys/kernel/tracing; cd instances/* 2>/dev/null; "
        "echo \\!touch_atime >>set_ftrace_filter; workload reads 7"
    )
    glob = "*_read_unlock"  # RCU's is denied
    out = verify(guest, f"bpfgraph verify {READ} -T '{glob}' -- bash -c '{hide}'", 1).out
    assert re.search(
        r"^unexplained +0 +7  vfs_read > shmem_file_read_iter > touch_atime$", out, re.M
    )
    assert re.search(r"^denied +\d+ +0  __rcu_read_unlock: .*RCU", out, re.M)
    assert "100.00%" not in out


@pytest.mark.kernels("6.1", "6.12")
def test_verify_restores_tracefs_even_after_kill_9(guest):
    verify(guest, "bpfgraph verify -T vfs_read -- bash -c 'kill -9 $PPID'", 137)


@pytest.mark.kernels("6.1", "6.12")
def test_verify_refuses_while_somebody_else_filters_function_graph(guest):
    setting = "set_ftrace_filter" if guest.series == "6.1" else "set_graph_function"
    result = run(
        guest,
        f"""
        echo vfs_write >/sys/kernel/tracing/{setting}
        bpfgraph verify -T vfs_read -- true; status=$?
        cat /sys/kernel/tracing/{setting}; echo >/sys/kernel/tracing/{setting}; exit $status
    """,
        status=2,
    )
    assert f"{setting} is in use" in result.err and result.out == "vfs_write\n"
