"""The command that a trace runs: what may end it, and where its output goes."""

import json
import re

import pytest

from graphtext import Graph
from helpers import READ, READ_SHAPE, run

pytestmark = pytest.mark.kernels("6.12")

# Reads until bpfgraph has detached, then prints, leaves a mark and exits with its argument.
MIGRATION = """
    rm -f /tmp/done /tmp/err
    cat >/tmp/migrate <<'END'
        while grep -q vfs_read /sys/kernel/tracing/enabled_functions; do workload reads 2000; done
        until grep -q 'runs on untraced' /tmp/err; do sleep 0.1; done
        echo migrated; touch /tmp/done; exit $1
END
    mkdir -p /tmp/tiny; mountpoint -q /tmp/tiny || mount -t tmpfs -o size=4k t /tmp/tiny
"""


@pytest.mark.parametrize(
    "options, rest, own, status",
    [
        ("record --max-size 64K -o /tmp/sized.bpfg", "", 7, 7),
        ("trace", "| head -n 1", 0, 0),
        ("trace -o /tmp/tiny/out", "", 0, 2),
        ("trace -o /tmp/tiny/out", "", 7, 7),
    ],
)
def test_a_command_outlives_its_trace_and_keeps_its_status(guest, options, rest, own, status):
    script = f"""{MIGRATION}
        bpfgraph {options} --no-inline {READ} -- bash /tmp/migrate {own} 2>/tmp/err {rest}
        status=${{PIPESTATUS[0]}}; cat /tmp/err; ls /tmp/done; exit $status"""
    out = run(guest, script, status).out
    assert "migrated" in out and "/tmp/done" in out and "SIGTERM" not in out


def test_a_command_outlives_a_failure_to_learn(guest):
    command = "bash -c 'until grep -q untraced /tmp/err; do sleep 0.1; done; echo finished'"
    options = "--no-inline -G do_mount -T path_mount --learn 100ms -o /dev/null"
    assert run(guest, f"bpfgraph {options} -- {command} 2>/tmp/err", 2).out == "finished\n"


@pytest.mark.parametrize(
    "options, then, status, reason",
    [
        ("--duration 3s", "true", 2, "--duration is over"),
        (
            "",
            "until grep -q untraced /tmp/err; do sleep 0.1; done; kill $PPID",
            143,
            "bpfgraph was interrupted",
        ),
    ],
)
def test_the_user_can_still_end_a_command_after_its_trace(guest, options, then, status, reason):
    script = f"""
        bpfgraph --no-inline {READ} {options} -o /dev/full 2>/tmp/err -- \
            bash -c 'workload reads 1000; {then}; exec sleep 600'
        status=$?; cat /tmp/err; exit $status"""
    assert f"{reason}, so 'bash' gets SIGTERM" in run(guest, script, status).out


def test_a_commands_output_stays_out_of_results_in_a_file_or_pipe(guest):
    command = f"--no-inline {READ} --comm workload -- bash -c 'printf noise; workload reads 3'"
    result = run(
        guest,
        f"""
        bpfgraph profile --json {command} | cat >profile.json
        bpfgraph -o /dev/fd/1 {command} >trace.txt
        bpfgraph -o /dev/null {command}
    """,
    )
    rows = json.loads((guest.share / "profile.json").read_text())
    assert [row["count"] for row in rows] == [3] * 4
    graph = Graph((guest.share / "trace.txt").read_text())
    assert [root.shape() for root in graph.roots] == [READ_SHAPE] * 3
    assert result.err.count("noise") == 2 and result.out == "noise"


def test_lines_stay_whole_where_the_user_merges_both_outputs(guest):
    command = "bash -c 'workload reads 5000; for i in {1..3000}; do echo noise; done'"
    script = f"bpfgraph --no-inline {READ} --comm workload -- {command} 2>&1 | (sleep 3; cat)"
    lines = run(guest, script).out.splitlines(keepends=True)
    assert lines.count("noise\n") == 3000
    graph = Graph("".join(line for line in lines if not line.startswith(("noise", "bpfgraph:"))))
    assert [root.shape() for root in graph.roots] == [READ_SHAPE] * 5000


def test_a_daemon_that_is_left_behind_is_named(guest):
    start = f"bpfgraph --no-inline {READ} -o /dev/null --"
    result = run(
        guest, f"{start} bash -c '(setsid sleep 600 & echo $!)' >pid; cat pid; kill $(<pid)"
    )
    assert re.search(rf"left process {result.out.strip()} \(\w+\) running, untraced", result.err)

    # Neither an orphan that has ended nor a child that bpfgraph inherited is a daemon.
    orphan = "pid=$(true & echo $!); while kill -0 $pid 2>/dev/null; do sleep 0.1; done"
    script = f"(sleep 600 & echo $! >pid; exec {start} bash -c '{orphan}'); kill $(<pid)"
    assert "left process" not in run(guest, script).err


@pytest.mark.parametrize(
    "arguments, reason",
    [
        ("-o program -- ./program", "is the input too"),
        ("-o data -- cat <data", "is the input too"),
        ("--learn 1s --save-list new --record new -- true", "two outputs"),
        ("--learn 1s --save-list data -o data -- true", "two outputs"),
    ],
)
def test_outputs_keep_off_the_commands_files_and_each_other(guest, arguments, reason):
    script = f"""
        echo true >program; chmod +x program; echo precious >data
        bpfgraph --no-inline {READ} {arguments}; echo $?; cat program data; [ ! -e new ]"""
    result = run(guest, script)
    assert result.out == "2\ntrue\nprecious\n" and reason in result.err


def test_a_dry_run_of_record_leaves_the_recording_alone(guest):
    script = f"echo precious >data; bpfgraph record --dry-run {READ} -o data >plan; cat data plan"
    out = run(guest, script).out
    assert out.startswith("precious\n") and "fentry" in out
