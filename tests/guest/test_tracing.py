"""The main path, against known call counts and the kernel's own function_graph."""

import re

import pytest

from graphtext import Graph, losses, totals
from helpers import READ, READ_SHAPE, in_background, links_of, run, syscall, trace

FUNCTIONS = "vfs_read rw_verify_area shmem_file_read_iter touch_atime"


def masked(text):
    """The lines of a trace with the figures that vary from run to run made equal."""
    text = re.sub(r"[ +!#*@$] \d[\d.]{4,7} us +(?=\|)", lambda m: "D" * len(m[0]), text)
    return [re.sub(r"^ \d\)", " C)", line) for line in text.splitlines()]


def test_known_calls_print_exactly_as_function_graph_prints_them(guest):
    workload = "taskset -c 1 workload reads 50"
    ours = run(guest, f"taskset -c 1 bpfgraph --no-inline {READ} -- workload reads 50")
    assert [root.shape() for root in Graph(ours.out).roots] == [READ_SHAPE] * 50
    assert totals(ours.err)["calls"] == 200 and losses(ours.err) == 0

    # One function_graph run sees taskset's own calls first, and the workload's at the end.
    run(guest, f"tracefs-graph kernel.txt '{FUNCTIONS}' vfs_read '' {workload}")
    theirs, ours = masked((guest.share / "kernel.txt").read_text()), masked(ours.out)
    assert ours[:4] == theirs[:4]
    assert ours[4:] == theirs[4 - len(ours) :]


def test_durations_nest_and_time_runs_forward_across_cpus(guest):
    result = run(guest, f"bpfgraph --no-inline {READ} --graph-opts verbose -- workload busy 4 3000")
    graph = Graph(result.out)
    assert len(graph.nodes("vfs_read")) + totals(result.err)["guard"] >= 12000
    assert {root.opened["cpu"] for root in graph.roots} == {"0", "1"}
    for node in graph.nodes():
        if node.us is not None:
            assert sum(child.us or 0 for child in node.children) <= node.us * 1.001
    times = [float(time) for time in re.findall(r"^ *(\d+\.\d{6}) \|", result.out, re.M)]
    assert times == sorted(times)


def test_by_task_keeps_each_root_in_one_piece(guest):
    graph = trace(guest, f"{READ} --by-task -- workload busy 4 2000", one_stack=True)
    assert [root.shape() for root in graph.roots] == [READ_SHAPE] * 8000


def test_a_hardirq_nests_in_the_call_that_it_interrupts(guest):
    arguments = "-G vfs_read -T hrtimer_interrupt -T update_process_times -- workload long-read"
    (root,) = trace(guest, f"--graph-opts verbose {arguments}").roots
    ticks = [node for node in root.walk() if node.name == "update_process_times"]
    assert len(ticks) > 5
    assert {tick.path() for tick in ticks} == {
        ("vfs_read", "hrtimer_interrupt", "update_process_times")
    }
    assert {tick.opened["flags"][2] for tick in ticks} <= {"h", "H"}
    assert root.opened["flags"][2] == "."

    (root,) = trace(guest, f"--graph-opts noirqs {arguments}").roots
    assert root.children == []


def test_a_softirq_nests_in_the_call_that_raises_it(guest):
    graph = trace(
        guest,
        "--graph-opts verbose -G tcp_sendmsg -T net_rx_action -T tcp_v4_rcv -- workload tcp 20",
    )
    assert len(graph.roots) == 40
    for root in graph.roots:
        received = [node for node in root.walk() if node.name == "tcp_v4_rcv"]
        assert received[0].path() == ("tcp_sendmsg", "net_rx_action", "tcp_v4_rcv")
        assert received[0].opened["flags"][2] == "s"


def test_a_call_that_sleeps_and_migrates_stays_one_call(guest):
    (root,) = trace(guest, "--graph-opts verbose -G vfs_read -T schedule -- workload migrate").roots
    assert root.shape() == ("vfs_read", (("schedule", ()),))
    assert (root.opened["cpu"], root.closed["cpu"]) == ("0", "1")
    assert root.us > 200_000


def test_exec_from_a_thread_keeps_its_stack_under_the_new_id(guest):
    graph = trace(
        guest,
        "--by-task --graph-opts verbose -G execve -G vfs_read -T begin_new_exec -T setup_new_exec "
        "-- workload thread-exec",
        one_stack=True,
    )
    start, leader, second, *reads = graph.roots
    pid = start.opened["tid"]
    assert (leader.name, leader.opened["tid"]) == ("vfs_read", pid)
    assert second.shape() == (
        syscall(guest, "execve"),
        (("begin_new_exec", ()), ("setup_new_exec", ())),
    )
    assert second.opened["tid"] != pid and second.closed["tid"] == pid and second.us
    assert [(read.name, read.opened["tid"]) for read in reads] == [("vfs_read", pid)] * 3


@pytest.mark.needs("debian")
def test_thread_ids_above_a_million(guest):
    graph = trace(
        guest,
        f"--graph-opts verbose {READ} -- workload family",
        before="echo 4194304 >/proc/sys/kernel/pid_max; "
        "echo 4190000 >/proc/sys/kernel/ns_last_pid;",
    )
    run(guest, "echo 2000 >/proc/sys/kernel/ns_last_pid")
    assert [root.shape() for root in graph.roots] == [READ_SHAPE] * 15
    tids = {int(root.opened["tid"]) for root in graph.roots}
    assert len(tids) == 4 and min(tids) > 4190000


def test_a_reused_thread_id_is_not_traced_for_its_earlier_owner(guest):
    script = """
        rm -f /tmp/id /tmp/done; mkfifo /tmp/id /tmp/done
        bpfgraph --no-inline -G pread64 -T touch_atime --comm workload -- bash -c \
            'workload reads 2 & wait $!; echo $! >/tmp/id; read </tmp/done' &
        read id </tmp/id
        echo $((id - 1)) >/proc/sys/kernel/ns_last_pid
        workload reads 7 & wait $!
        [ $! = $id ] || exit 1
        echo >/tmp/done; wait
    """
    assert len(Graph(run(guest, script).out).roots) == 2


def test_inside_a_pid_namespace_ids_are_local(guest):
    graph = trace(
        guest,
        f"--graph-opts verbose {READ} --comm workload -- unshare -pf workload family",
        before="unshare -pf --mount-proc",
    )
    assert len(graph.roots) == 15
    assert {root.opened["tid"] for root in graph.roots} == {"3", "4", "5", "6"}


def test_two_runs_at_once_both_see_everything(guest):
    script = (
        in_background("one", f"{READ} --comm workload")
        + in_background("two", "-G vfs_read -T touch_atime --comm workload")
        + "workload reads 100; kill -TERM $one $two; wait; cp /tmp/{one,two}.out /share"
    )
    run(guest, script)
    one, two = (Graph((guest.share / f"{name}.out").read_text()) for name in ("one", "two"))
    assert [root.shape() for root in one.roots] == [READ_SHAPE] * 100
    assert [root.shape() for root in two.roots] == [("vfs_read", (("touch_atime", ()),))] * 100


def test_kill_9_leaves_nothing_attached_and_tracefs_was_never_touched(guest):
    script = f"""
        objects() {{ bpftool prog; bpftool link; bpftool map | grep -E 'slots|ring'; }}
        settings() {{ cd /sys/kernel/tracing; cat current_tracer tracing_on set_ftrace_filter \
            set_graph_function set_ftrace_pid set_event trace_options; ls instances; }}
        before=$(settings)
        mkfifo /tmp/started
        bpfgraph --no-inline {READ} -- bash -c 'echo $$ >/tmp/started; exec sleep 60' >/dev/null &
        read child </tmp/started
        objects | grep -qE 'on_fast_entry|on_session|on_kprobe_entry' || exit 1
        grep -q vfs_read /sys/kernel/tracing/enabled_functions || exit 1
        [ "$before" = "$(settings)" ] || exit 3
        kill -9 $!; wait
        for try in $(seq 100); do [ -z "$(objects)" ] && break; sleep 0.2; done
        objects; cat /sys/kernel/tracing/enabled_functions
        kill $child
    """
    assert run(guest, script).out == ""


def test_ctrl_c_prints_all_that_was_collected(guest):
    script = (
        "set -m\n"
        + in_background("agent", f"{READ} --comm workload")
        + """kill -STOP $agent; workload reads 3000; kill -INT $agent; kill -CONT $agent
             set +m; until grep -q lost: /tmp/agent.err; do sleep 0.2; done
             while kill -0 $agent 2>/dev/null; do sleep 0.2; done
             cat /tmp/agent.out; cat /tmp/agent.err >&2"""
    )
    result = run(guest, script)
    assert [root.shape() for root in Graph(result.out).roots] == [READ_SHAPE] * 3000
    assert totals(result.err)["calls"] == 12000


@pytest.mark.kernels("6.12")
@pytest.mark.parametrize("gap, status", [(0, 0), (2, 143)])
def test_a_signal_ends_a_blocked_run_only_when_it_is_repeated_later(guest, gap, status):
    """timeout(1) sends its signal twice: to its child, and then to the child's group."""
    script = f"""
        rm -f /tmp/pipe /tmp/go /tmp/agent.err; mkfifo /tmp/pipe
        {{ until [ -e /tmp/go ]; do sleep 0.2; done; cat; }} </tmp/pipe &
        bpfgraph --no-inline {READ} --comm workload >/tmp/pipe 2>/tmp/agent.err & agent=$!
        until grep -qs 'bpfgraph: tracing' /tmp/agent.err; do sleep 0.2; done
        workload reads 3000; kill $agent; sleep {gap}; kill $agent
        touch /tmp/go; wait $agent; status=$?; wait; exit $status"""
    out = run(guest, script, status).out
    assert (out.count("touch_atime()") == 3000) == (status == 0)


@pytest.mark.parametrize("workload", ["reads 20000", "busy 4 5000"])
def test_with_a_tiny_ring_printed_plus_lost_is_the_known_total(guest, workload):
    result = run(guest, f"bpfgraph --no-inline {READ} -m 4K --by-task -- workload {workload}")
    graph, figures = Graph(result.out, one_stack=True), totals(result.err)
    whole = [node for node in graph.nodes() if node.us is not None]
    assert figures["ring_full"] > 0 and graph.lost_events > 0
    assert len(whole) == figures["calls"]
    assert len(whole) + losses(result.err) == 80000
    assert {node.path() for node in graph.nodes()} == {
        ("vfs_read",),
        ("vfs_read", "rw_verify_area"),
        ("vfs_read", "shmem_file_read_iter"),
        ("vfs_read", "shmem_file_read_iter", "touch_atime"),
    }
    for node in graph.nodes():
        assert (node.us is None) == ("(no e" in node.comment + node.closing)


def busy_tasks(guest, options, tasks, reads):
    """Returns how many calls are missing, and the closing line's figures."""
    log = run(guest, f"bpfgraph {READ} {options} -o /dev/null -- workload busy {tasks} {reads}").err
    figures, known = totals(log), 4 * tasks * reads
    missing = known - figures["calls"]
    print(f"{missing} of {known} calls missing: {figures}")
    assert missing >= losses(log)
    return missing, figures


@pytest.mark.kernels("6.12", "7.3", "6.12-preempt")
@pytest.mark.also("6.12-rt", "7.3-rt", "7.3-arm64", when_all=True)
def test_six_busy_tasks_on_two_cpus_lose_nothing(guest):
    missing, figures = busy_tasks(guest, "", 6, 20000)
    assert missing == figures["guard"] == 0


@pytest.mark.kernels("7.3")
@pytest.mark.also("6.1-rt", when_all=True)
def test_with_copies_six_busy_tasks_lose_next_to_nothing(guest):
    options = "--attach fentry.multi" if "fentry.multi" in links_of(guest) else ""
    missing, figures = busy_tasks(guest, options, 6, 20000)
    assert missing < 0.001 * 4 * 6 * 20000
    assert missing <= figures["no_exit"] + figures["guard"]


@pytest.mark.kernels("7.3")
def test_one_copy_under_preemption_loses_calls_and_says_so(guest):
    result = run(guest, "bpfgraph --no-inline -T vfs_read --copies 1 -- workload busy 6 30000")
    figures = totals(result.err)
    missing = 6 * 30000 - figures["calls"]
    assert 0 < missing <= figures["no_exit"] + figures["guard"] and not figures["unfinished"]
    assert result.out.count("(no exit)") == figures["no_exit"]


@pytest.mark.kernels("7.3")
def test_the_bound_covers_the_calls_beneath_a_root_that_was_missed(guest):
    missing, figures = busy_tasks(guest, "--no-inline --copies 1", 8, 10000)
    assert 0 < missing <= figures["no_exit"] + figures["guard"] + figures["unfinished"]


def test_many_threads_asleep_in_traced_calls(guest):
    graph = trace(
        guest, "--by-task -G vfs_read -T vfs_read -- workload sleepers 300", one_stack=True
    )
    assert len(graph.roots) == 300 and all(root.us for root in graph.roots)


def test_a_task_that_dies_inside_a_call_leaves_it_unfinished(guest):
    result = run(guest, "bpfgraph --no-inline -T get_signal -- bash -c 'kill -9 $$'", status=137)
    (root,) = Graph(result.out).roots
    assert root.closing == "get_signal (unfinished)" and root.us is None
    assert totals(result.err)["unfinished"] == 1


@pytest.mark.kernels("6.12")
def test_the_live_path_is_clean_under_the_sanitizers(guest):
    result = run(
        guest,
        "/build/sanitized/bpfgraph -G pread64,openat --callees 2 -T touch_atime --pretty --stack "
        "--srcline -m 8K --record /tmp/r.bpfg -o /tmp/r.txt -- workload busy 3 500",
    )
    assert totals(result.err)["calls"] > 0 and "Sanitizer" not in result.err
