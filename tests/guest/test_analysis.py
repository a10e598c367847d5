"""profile, latency, report and export, on workloads whose calls are known."""

import json
import re
from collections import Counter

import pytest

import results
from helpers import READ, run

READS = {"vfs_read": 300, "rw_verify_area": 300, "shmem_file_read_iter": 300, "touch_atime": 300}


def counts(text):
    return {row["function"]: row["count"] for row in json.loads(text) if row["frame"] == "call"}


def test_counts_and_a_known_sleep(guest):
    live = run(guest, f"bpfgraph profile --no-inline --json {READ} -- workload reads 300")
    assert counts(live.out) == READS

    # Under emulation a sleep overruns by some milliseconds, so it starts low in its bucket.
    sleeps = "sh -c 'sleep 0.14; sleep 0.14; sleep 0.6'"
    out = run(guest, f"bpfgraph latency -T hrtimer_nanosleep -- {sleeps}").out
    assert results.histogram(out) == {"128 - 256 ms": 2, "512 - 1024 ms": 1}
    assert int(re.search(r"total time: +(\d+)", out)[1]) >= 880000


@pytest.mark.kernels("6.12")
def test_counts_equal_function_graphs(guest):
    functions = "rw_verify_area shmem_file_read_iter touch_atime do_filp_open do_dentry_open"
    roots, workload = "vfs_read do_sys_openat2", "workload opens /tmp/file 40"
    run(guest, f"tracefs-graph kernel.txt '{roots} {functions}' '{roots}' '' {workload}")
    # function_graph also shows the exec's open, before the first root.
    text = (guest.share / "kernel.txt").read_text()
    kernel = Counter(re.findall(r"(\w+)\(\)", text[text.index("do_sys_openat2") :]))
    assert len(kernel) == 7 and set(kernel.values()) == {40}
    assert counts(run(guest, f"bpfgraph profile --json -G '{roots}' -i kernel.txt").out) == kernel
    ours = f"bpfgraph profile --no-inline --json -G '{roots}' -T '{functions}' -- {workload}"
    assert counts(run(guest, ours).out) == kernel


@pytest.mark.kernels("6.12")
def test_latency_leaves_out_the_roots(guest):
    out = run(guest, "bpfgraph latency -n -G vfs_read -T touch_atime -- workload reads 300").out
    assert sum(results.histogram(out).values()) == 300
    slow = run(guest, "bpfgraph latency -T vfs_read --slower-than 400ms -- workload slow-reads")
    assert sum(results.histogram(slow.out).values()) == 2


@pytest.mark.kernels("6.12")
def test_latency_counts_each_call_of_what_it_is_given_once(guest):
    def count(options):
        return sum(results.histogram(run(guest, f"bpfgraph latency {options}").out).values())

    many = "-n --bucket-range 10 --max-latency 100000 --hide-empty"
    assert count(f"{many} -G vfs_read --callees 1 -T touch_atime -- workload reads 30") == 30

    # statx() calls getname_flags(), which goes on in getname_flags.part.0. openat() calls the part.
    stat = "-G statx -T 'getname_flags*' -- stat --printf= /tmp /run /mnt"
    both = counts(run(guest, f"bpfgraph profile --no-inline --json {stat}").out)
    assert both["getname_flags"] == both["getname_flags.part.0"] == 3
    assert count(stat) == 3
    assert count("-G openat -T getname_flags -- workload opens /tmp/file 20") == 20


@pytest.mark.kernels("6.12")
def test_tasks_and_their_names(guest, bpfgraph):
    name = r"""$'"<script>;\n\e[m\xff'"""
    run(
        guest,
        f"""
        bpfgraph record --no-inline -o tasks.bpfg -T vfs_read -- \\
            bash -c 'workload family; workload renamed "$0" 2; true' {name}
        chmod a+r tasks.bpfg
    """,
    )

    def output(*arguments):
        data = bpfgraph(*arguments, "-i", guest.share / "tasks.bpfg", text=False).stdout
        if "pprof" in arguments:
            return data
        results.assert_is_text(data)
        return data.decode()

    shown = '"<script>;??[m?'
    assert re.findall(r"\|(.*)", output("report", "--tasks")) == [
        "bash",
        " workload",
        "  workload",
        "  workload",
        "   workload",
        f" {shown}",
    ]
    assert results.report_entries(output("report", "--sort", "comm"))[shown][0][2] == 2
    assert shown in [json.loads(line)["comm"] for line in output("export", "-fjsonl").splitlines()]
    events = json.loads(output("export", "-fchrome"))["traceEvents"]
    assert {"name": shown} in [event.get("args") for event in events]
    samples = results.pprof_samples(output("export", "--per-task", "-f", "pprof"))
    assert shown in [tags["comm"] for _, _, tags in samples]
    for format, label in (("flamegraph", shown), ("folded", shown.replace(";", ":"))):
        text = output("export", "--per-task", "-f", format)
        paths = getattr(results, f"{format}_self_times")(text)
        assert (label, "vfs_read") in [(path[0].rsplit("-", 1)[0], *path[1:]) for path in paths]
