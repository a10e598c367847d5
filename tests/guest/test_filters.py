"""Choosing tasks and functions."""

import re

import pytest

from graphtext import Graph, totals
from helpers import READ, READ_SHAPE, in_background, run, trace

PREADS = "-G pread64 -T pread64"

# The filters do not depend on the kernel, so each kernel runs a share of them.
on_6_1, on_6_12, on_7_3 = (pytest.mark.kernels(series) for series in ("6.1", "6.12", "7.3"))


def test_a_command_is_followed_into_its_children_and_no_further(guest):
    noise = "(while [ ! -e /tmp/quiet ]; do workload reads 100; done) &"
    graph = trace(
        guest,
        f"{READ} -- workload family; touch /tmp/quiet; wait; rm /tmp/quiet",
        before=noise,
        one_stack=True,
    )
    assert [root.shape() for root in graph.roots] == [READ_SHAPE] * 15


@on_6_1
def test_no_inherit_keeps_threads_and_drops_children(guest):
    assert len(trace(guest, f"{PREADS} --no-inherit -- workload family").roots) == 3


@pytest.mark.parametrize("option, calls", [("-p $pid", 8), ("--tid $tid", 5)])
def test_running_tasks_are_traced_until_they_end(guest, option, calls):
    script = (
        "rm -f /tmp/go; read pid tid < <(workload waiters /tmp/go)\n"
        + in_background("agent", f"{PREADS} {option}")
        + "workload reads 9; touch /tmp/go; wait $agent; cat /tmp/agent.out"
    )
    assert len(Graph(run(guest, script).out).roots) == calls


@on_6_12
def test_a_pid_inside_a_namespace(guest):
    script = (
        "rm -f /tmp/go; read pid tid < <(workload waiters /tmp/go)\n"
        + in_background("agent", f"{PREADS} --tid $tid")
        + "touch /tmp/go; wait $agent; cat /tmp/agent.out"
    )
    (guest.share / "inner.sh").write_text(script)
    assert len(Graph(run(guest, "unshare -pf --mount-proc bash inner.sh").out).roots) == 5


@on_6_12
def test_cpus(guest):
    graph = trace(guest, f"{PREADS} -C 1 --comm workload -- workload busy 3 10")
    assert [root.opened["cpu"] for root in graph.roots] == ["1"] * 10


@on_7_3
@pytest.mark.parametrize("option, calls", [("--comm other", 4), ("--comm 'work*' --comm x", 1)])
def test_comm_follows_a_rename(guest, option, calls):
    assert len(trace(guest, f"{PREADS} -a {option} -- workload renamed other 4").roots) == calls


@on_6_1
def test_a_hostile_task_name_stays_text(guest):
    name = r"$'\e[2J\n\xff}'"
    result = run(guest, f"bpfgraph {PREADS} --graph-opts verbose -- workload renamed {name} 1")
    assert [root.opened["comm"] for root in Graph(result.out).roots] == ["workloa", "?[2J??}"]


@on_6_1
def test_the_agent_never_traces_itself(guest):
    graph = trace(
        guest, "-a -T vfs_write --graph-opts verbose -- bash -c 'echo >/dev/null; sleep 1'"
    )
    assert {root.opened["comm"] for root in graph.roots} == {"bash"}


@on_6_12
def test_delay_and_duration_cut_out_a_window(guest):
    command = "bash -c 'workload reads 1; sleep 4; workload reads 2; sleep 4; workload reads 4'"
    assert (
        len(trace(guest, f"{PREADS} --comm workload -D 2500 --duration 4 -- {command}").roots) == 2
    )


@pytest.mark.parametrize(
    "options, shape",
    [
        ("-N shmem_file_read_iter", ("vfs_read", (("rw_verify_area", ()), ("touch_atime", ())))),
        ("-g shmem_file_read_iter", ("vfs_read", (("rw_verify_area", ()),))),
        (
            "--graph-opts depth=2",
            ("vfs_read", (("rw_verify_area", ()), ("shmem_file_read_iter", ()))),
        ),
    ],
)
@pytest.mark.kernels("6.1", "7.3")
def test_function_filters(guest, options, shape):
    result = run(guest, f"bpfgraph --no-inline {READ} {options} -- workload reads 5")
    graph = Graph(result.out)
    assert [root.shape() for root in graph.roots] == [shape] * 5 and not graph.notes
    assert totals(result.err)["calls"] == 15 - 5 * options.startswith("-g")


@on_6_12
def test_without_a_root_every_traced_function_starts_a_graph(guest):
    graph = trace(
        guest, "-T rw_verify_area -T touch_atime --comm workload -- workload opens /tmp/file 1"
    )
    assert [root.name for root in graph.roots][-2:] == ["rw_verify_area", "touch_atime"]


@on_6_12
def test_thresh_keeps_the_tree_above_slow_calls(guest):
    graph = trace(
        guest,
        "-G vfs_read -T schedule -T rw_verify_area --graph-opts thresh=400000 "
        "--by-task -- workload slow-reads",
        one_stack=True,
    )
    assert [root.shape() for root in graph.roots] == [("vfs_read", (("schedule", ()),))] * 2


@on_6_1
def test_a_list_of_functions_as_people_save_it(guest):
    (guest.share / "list").write_bytes(
        b"\xef\xbb\xbf# a note\r\n rw_verify_area \r\n\r\nshmem_file_read_iter(),\ttouch_atime"
        b"\r\nnot_in_this_kernel"
    )
    result = run(guest, "bpfgraph --no-inline -G vfs_read -T @list -- workload reads 1")
    assert Graph(result.out).roots[0].shape() == READ_SHAPE
    assert "cannot trace not_in_this_kernel" in result.err


@on_6_12
def test_perf_ftrace_command_lines(guest):
    flat = run(
        guest, "bpfgraph ftrace -T vfs_read --func-opts irq-info,call-graph -- workload family"
    )
    calls = [line for line in flat.out.splitlines() if "vfs_read <-" in line]
    assert flat.out.startswith("# tracer: function\n") and len(calls) == 3
    assert calls[0].split()[2] == "....." and calls[0].endswith(": vfs_read <-__x64_sys_pread64")
    assert flat.out.count("<stack trace>\n => vfs_read\n => __x64_sys_pread64\n") == 3

    graph = run(
        guest,
        "bpfgraph ftrace trace --inherit -m 1M -G vfs_read -T touch_atime "
        "--graph-opts tail,noirqs=1,depth=5 --no-inline -- workload family",
    ).out
    assert graph.count("} /* vfs_read */") == 15


@on_6_12
def test_a_filter_means_the_same_live_and_on_a_file(guest):
    # getpid(), stat() and sched_getaffinity(), which are 39, 4 and 204.
    calls = '$b = " " x 200; $p = "/tmp"; syscall 39; syscall 4, $p, $b; syscall 204, 0, 128, $b'
    command = f"perl -e '{calls}'"
    everything = "*_sys_getpid,__x64_sys_*stat,*sched_getaffinity,getname_flags*,vfs_statx,vfs_read"
    run(guest, f"bpfgraph record --no-inline -o all.bpfg -T '{everything}' -- {command}")
    for options, expected in (
        ("-G stat,getpid -T getname_flags", "__x64_sys_newstat getname_flags.part.0"),
        ("-T 'sched_getaffinity,vfs_statx|vfs_read' -T '!vfs_read'", "sched_getaffinity vfs_statx"),
        (
            "-G sys_stat -T getname_flags,vfs_statx -g vfs_statx --graph-opts depth=2",
            "getname_flags",
        ),
    ):
        live, saved = trace(guest, f"{options} -- {command}"), trace(
            guest, f"{options} -i all.bpfg"
        )
        # A call without arguments has several names.
        shapes = [str([root.shape() for root in graph.roots]) for graph in (live, saved)]
        assert shapes[0] == shapes[1].replace("__do_sys_getpid", "__x64_sys_getpid")
        assert set(expected.split()) <= set(live.counts()) and "vfs_read" not in live.counts()


@on_6_12
def test_a_thread_on_a_file_is_followed_into_its_children(guest):
    run(guest, f"bpfgraph record --no-inline -o family.bpfg {PREADS} -- workload family")
    tid = trace(guest, "-i family.bpfg --graph-opts verbose").roots[0].opened["tid"]
    assert len(trace(guest, f"-i family.bpfg --tid {tid}").roots) == 1 + 4 + 8


@on_6_12
def test_spellings_of_modules_and_exceptions(guest):
    def names(arguments):
        out = run(guest, f"bpfgraph {arguments}").out
        return {line.split()[0] for line in out.splitlines()}

    assert "the module 'dummy' is not loaded" in run(guest, "bpfgraph -T '*[dummy]'", 2).err
    run(guest, "/busybox insmod /modules/dummy.ko")
    try:
        symbols = run(guest, "grep -F '[dummy]' /proc/kallsyms").out
        expected = set(re.findall(r" [tT] (dummy_\w+)\t", symbols))
        assert "dummy_xmit" in expected
        listed = names("ftrace --no-inline --funcs='dummy_*[dummy]&!dummy:dummy_xmit'")
        assert listed == expected - {"dummy_xmit"}
    finally:
        run(guest, "/busybox rmmod dummy")
    assert "vfs_raed" in run(guest, "bpfgraph -T 'vfs_r*' -T '!vfs_raed' -- true", 2).err


@on_6_12
def test_rings_that_do_not_fit_in_memory_are_refused(guest):
    refused = run(guest, "bpfgraph ftrace -m 2G -T vfs_read -- true", 2)
    assert "ask for less with -m" in refused.err


@on_6_12
def test_perf_profiles_every_function_unless_told_otherwise(guest):
    assert " vfs_read\n" in run(guest, "bpfgraph ftrace profile --no-inline -p 1 --dry-run").out
