"""Kinds of attachment, ways to narrow a subtree, and the commands that explain them."""

import re

import pytest

from graphtext import Graph, losses, totals
from guest import TABLE
from helpers import READ, READ_SHAPE, in_background, links_of, preempts, run, trace

CONSOLE = "CONSOLE=/dev/$(cat /sys/class/tty/console/active)"
with_kprobes = pytest.mark.needs("kprobe.multi")


def plan(guest, arguments):
    """The functions of a dry run with their kinds of link, its notes, and its standard error."""
    result = run(guest, f"bpfgraph --dry-run {arguments}")
    lines = result.out.splitlines()
    links = {line.split(None, 2)[2]: line.split()[0] for line in lines if line[0] != "#"}
    return links, "\n".join(line for line in lines if line[0] == "#"), result.err


def test_the_best_link_that_the_kernel_has_is_the_default(guest):
    links, notes, _ = plan(guest, READ)
    lossless = preempts(guest) and "kprobe.multi" in links_of(guest)
    assert set(links.values()) == {"kprobe.multi" if lossless else "fentry"}
    assert (
        f"copies: {3 if preempts(guest) and not lossless else 1}" in notes
        and "kernel memory" in notes
    )
    links, _, _ = plan(guest, f"{READ} --copies 1")
    assert set(links.values()) == {
        "fentry.multi" if "fentry.multi" in links_of(guest) else "fentry"
    }
    _, notes, _ = plan(guest, f"{READ} --attach fentry")
    assert f"copies: {3 if preempts(guest) else 1}" in notes


@with_kprobes
def test_every_kind_of_link_gives_the_same_graph(guest):
    for kind in ("fentry", "kprobe.multi"):
        graph = trace(guest, f"--attach {kind} {READ} -- workload reads 200")
        assert [root.shape() for root in graph.roots] == [READ_SHAPE] * 200


@with_kprobes
@pytest.mark.needs("debian")
def test_a_clone_between_two_fentry_functions_nests_correctly(guest):
    arguments = "--copies 1 -G vfs_write -T file_tty_write -T n_tty_write"
    links, _, _ = plan(guest, arguments)
    (clone,) = (name for name in links if name.startswith("file_tty_write."))
    assert links[clone] == "kprobe.multi" and links["n_tty_write"].startswith("fentry")

    graph = trace(
        guest,
        "--copies 1 -G vfs_write -T tty_write,file_tty_write,n_tty_write --graph-opts retaddr "
        "-- taskset -c 1 chrt -f 99 bash -c 'for i in 1 2 3; do echo; done >$CONSOLE'",
        # With one copy, no task may be preempted in a program on the writer's CPU.
        before=f"{CONSOLE} taskset -c 0",
    )
    shape = ("vfs_write", (("tty_write", ((clone, (("n_tty_write", ()),)),)),))
    assert [root.shape() for root in graph.roots] == [shape] * 3
    if guest.arch == "x86_64":
        # tty_write ends in a jump, so as in function_graph the clone returns to its caller.
        assert graph.nodes(clone)[0].comment == graph.nodes("tty_write")[0].comment
    else:
        assert graph.nodes(clone)[0].comment.startswith("<-tty_write+")


@with_kprobes
def test_tail_calls_between_kprobes_nest(guest):
    graph = trace(
        guest,
        "--attach kprobe.multi -G tty_write -T file_tty_write,n_tty_write "
        "-- bash -c 'echo >$CONSOLE'",
        before=CONSOLE,
    )
    assert [len(node.path()) for node in graph.nodes()] == [1, 2, 3]


@pytest.mark.kernels("6.12")
def test_sleepers_do_not_empty_the_pool_of_kprobe_returns(guest):
    """Each holds one for as long as it sleeps. Left to the kernel, there would be four."""
    arguments = "--no-inline --attach kprobe.multi -G vfs_read -T vfs_read -o /dev/null"
    figures = totals(run(guest, f"bpfgraph {arguments} -- workload sleepers 1300").err)
    assert figures["calls"] == 1300 and figures["guard"] == 0


def test_callees_follows_direct_calls_only(guest):
    one, _, _ = plan(guest, "-G vfs_read --callees 1")
    two, _, _ = plan(guest, "-G vfs_read --callees 2")
    assert "rw_verify_area" in one and "security_file_permission" not in one
    assert set(one) < set(two) and "security_file_permission" in two
    assert "shmem_file_read_iter" not in two

    graph = trace(guest, "-G vfs_read --callees 1 -T touch_atime -- workload reads 3")
    assert graph.counts()["rw_verify_area"] == graph.counts()["touch_atime"] == 3


@pytest.mark.kernels("6.1")
def test_without_batch_attach_a_root_alone_falls_back_to_the_likeliest_callees(guest):
    links, _, log = plan(guest, "-G openat")
    assert "no batch attach" in log and "likeliest" in log and "--callees" in log
    assert {"__x64_sys_openat", "do_sys_openat2"} < set(links)
    assert len(links) + log.count("leaving out ") == 500


@pytest.mark.kernels("6.12-128cpus")
def test_many_possible_cpus_fall_back_within_the_memory_limit(guest):
    script = """
        free_kb() { awk '/MemAvailable/ { print $2 }' /proc/meminfo; }
        export -f free_kb
        free_kb
        bpfgraph --no-inline -G vfs_read -o out.txt -- bash -c 'free_kb; exec workload reads 1'
    """
    result = run(guest, script)
    before, during = map(int, result.out.split())
    print(f"{(before - during) // 1024} MB in all: {result.err}")
    assert re.search(
        r"would take \d{4,} MB .* 128 possible CPUs.*Tracing only the \d+ that are likeliest",
        result.err,
    )
    assert before - during < 256 * 1024
    root = Graph((guest.share / "out.txt").read_text()).roots[-1]
    assert root.name == "vfs_read" and root.children[0].name == "rw_verify_area"
    assert re.match(r" {3}\d\) ", (guest.share / "out.txt").read_text().splitlines()[4])


@pytest.mark.kernels("6.12")
def test_learn_narrows_to_what_ran_and_saves_the_list(guest):
    script = """
        rm -f /tmp/stop
        /build/sanitized/bpfgraph --no-inline -G pread64 -T 'vfs_*,shmem_*,touch_*' \
            --learn 3 --save-list list \
            --duration 2 -- bash -c 'while true; do workload reads 1; sleep 0.2; done'
    """
    result = run(guest, script)
    learned = (guest.share / "list").read_text().split()
    assert {"vfs_read", "shmem_file_read_iter", "touch_atime"} <= set(learned) and len(learned) < 15
    assert f"learned {len(learned)} functions" in result.err
    assert Graph(result.out).counts()["touch_atime"] >= 1
    assert set(plan(guest, "-T @list")[0]) == set(learned)


@with_kprobes
def test_a_wide_attach_is_announced_and_ctrl_c_ends_it_cleanly(guest):
    script = """
        set -m
        bpfgraph --no-inline -G vfs_read --attach kprobe.multi -- touch /tmp/ran 2>/tmp/log &
        until grep -q 'attaching to' /tmp/log; do sleep 0.1; done
        kill -INT $!; wait $!; echo $?
        cat /tmp/log >&2; cat /sys/kernel/tracing/enabled_functions; ls /tmp/ran 2>/dev/null || true
    """
    result = run(guest, script)
    assert result.out == "130\n"
    assert re.search(
        r"attaching to \d{5} functions.*slows every task.*--callees.*--learn", result.err
    )


@pytest.mark.kernels("6.12")
def test_unloading_a_module_during_a_trace_does_no_harm(guest):
    script = (
        "/busybox insmod /modules/dummy.ko\n"
        + in_background("agent", "-T :mod:dummy -T ether_setup")
        + """/busybox rmmod dummy && echo unloaded while traced
             kill $agent; wait $agent
             for try in $(seq 50); do /busybox rmmod dummy && break; sleep 0.2; done
             /busybox insmod /modules/dummy.ko"""
        + in_background(
            "agent", "-T ether_setup -T unregister_netdevice_many --graph-opts retaddr,verbose"
        )
        + """/busybox ip link add d1 type dummy; /busybox rmmod dummy || exit
             kill $agent; wait $agent; cat /tmp/agent.out; cat /tmp/agent.err >&2"""
    )
    result = run(guest, script)
    assert Graph(result.out).nodes("ether_setup")[0].comment.endswith("[dummy]")
    assert losses(result.err) == 0


def test_list_gives_prototypes_and_reasons(guest):
    out = run(guest, "bpfgraph list vfs_read rcu_sched_clock_irq seq_printf --no-inline").out
    assert re.search(r"^vfs_read +ssize_t vfs_read\(struct file \*file, char \*buf, ", out, re.M)
    assert re.search(r"^rcu_sched_clock_irq +denied: .*RCU", out, re.M)
    assert re.search(r"^seq_printf .*variable number of arguments", out, re.M)


@pytest.mark.kernels("6.12")
def test_list_names_the_hosts_of_an_inlined_function(guest):
    out = run(guest, "bpfgraph -F 'new_sync_*'").out
    assert re.search(r"^new_sync_read +cannot be traced: inlined into vfs_read$", out, re.M)


def test_doctor_reports_each_gap_with_its_fix(guest):
    out = run(guest, "bpfgraph doctor").out
    gaps = re.findall(r"^GAP +(\S+).*\n +fix: ", out, re.M)
    expected = [link for link in ("fentry.multi", "kprobe.multi") if link not in links_of(guest)]
    expected += ["preemption"] * (preempts(guest) and "kprobe.multi" in expected)
    assert gaps == expected + ["DWARF"] * (TABLE[guest.series].dwarf == "no")
    assert re.search("lazy|full" if preempts(guest) else "voluntary", out)

    out = run(guest, "setpriv --reuid 1000 bpfgraph doctor", status=2).out
    assert re.search(r"^GAP +privilege .*CAP_BPF.*\n +fix: .*sudo", out, re.M)


@pytest.mark.kernels("6.12")
def test_a_failed_load_of_a_cloned_program_shows_the_verifiers_log(guest):
    """Programs and links take descriptors in turn, so one of two limits falls on a program."""
    command = "bpfgraph -v --no-inline --attach fentry -T 'vfs_*' -- true"
    logs = [run(guest, f"ulimit -n {limit}; {command}", status=2).err for limit in (60, 61)]
    assert any(re.search(r"cannot load on_fast_e(.|\n)*processed \d+ insns", log) for log in logs)
