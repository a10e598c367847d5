"""No call goes missing without being counted."""

import re

import pytest

from graphtext import losses, totals
from helpers import READ, in_background, run, trace

STEERING = "/sys/class/net/lo/queues/rx-0/rps_cpus"
TO_CPU_1 = f"echo 2 >{STEERING}; trap 'echo 0 >{STEERING}' EXIT"
SYSCTL = "/proc/sys/kernel/ftrace_enabled"
# Later kernels no longer let it be switched off.
with_the_sysctl = pytest.mark.kernels("6.1", "6.12")


@pytest.fixture
def ftrace_restored(guest):
    yield
    guest.run(f"echo 1 >{SYSCTL}")


@with_the_sysctl
def test_nothing_starts_while_ftrace_is_off(guest, ftrace_restored):
    run(guest, f"echo 0 >{SYSCTL}")
    for command in ("-T vfs_read -- touch /tmp/started", "monitor -T vfs_read", "doctor"):
        result = run(guest, f"timeout 100 bpfgraph {command}", status=2)
        assert "sysctl kernel.ftrace_enabled=1" in result.err
    assert re.search(r"^GAP +ftrace", result.out, re.M)
    run(guest, "test ! -e /tmp/started")


@with_the_sysctl
def test_a_trace_fails_if_ftrace_was_off_even_while_the_agent_was_stopped(guest, ftrace_restored):
    script = (
        in_background("agent", f"{READ} --comm workload")
        + f"""
        workload reads 5; kill -STOP $agent
        echo 0 >{SYSCTL}; workload reads 7; echo 1 >{SYSCTL}
        kill -CONT $agent; wait $agent; status=$?
        cat /tmp/agent.out; cat /tmp/agent.err >&2; exit $status"""
    )
    result = run(guest, script, status=2)
    assert "ftrace was switched off" in result.err
    assert totals(result.err)["calls"] == 20 and "[LOST EVENTS]" in result.out


@with_the_sysctl
def test_a_trace_fails_as_ftrace_goes_off_and_ftrace_survives(guest, ftrace_restored):
    """Were its links closed meanwhile, ftrace would warn at the next detach, and stop for good."""
    script = (
        in_background("agent", READ) + f"echo 0 >{SYSCTL}; wait $agent; echo $?; cat /tmp/agent.err"
    )
    out = run(guest, script).out
    assert out.startswith("2\n") and "ftrace is switched off" in out
    holder = re.search(r"process (\d+) keeps the idle probes", out)[1]
    run(
        guest,
        f"echo 1 >{SYSCTL}; for try in $(seq 300); do "
        f"grep -qs '^State:.[RSD]' /proc/{holder}/status || exit 0; sleep 0.1; done; exit 1",
    )
    assert trace(guest, f"{READ} -- workload reads 1").counts()["vfs_read"] == 1
    assert run(guest, "cat /sys/kernel/tracing/enabled_functions").out == ""


@pytest.mark.kernels("6.1", "6.12")
def test_interrupts_that_land_on_the_agent_are_traced(guest):
    """CPU 0 keeps the agent busy on CPU 1, and steers its datagrams there."""
    result = run(
        guest,
        f"""{TO_CPU_1}
        taskset -c 1 bpfgraph --no-inline -a -m 64M -T udp_rcv,pipe_poll,vfs_write \\
            --graph-opts verbose -o /tmp/out -- workload datagrams 500 2 &&
        grep -v pipe_poll /tmp/out""",
    )
    calls = re.findall(r"^.*?(\S+)-\d+ .*\| +(\w+)\(", result.out, re.M)
    assert [name for _, name in calls].count("udp_rcv") == 500 and losses(result.err) == 0
    # Its own writes stay out.
    assert {name for task, name in calls if task.startswith("bpfgra")} == {"udp_rcv"}


@pytest.mark.kernels("7.3", "6.12-preempt")
def test_a_kernel_that_preempts_loses_no_call_of_busy_tasks(guest):
    for options in ("", "--copies 4"):
        assert "fentry" not in run(guest, f"bpfgraph --dry-run -T pipe_poll {options}").out
    log = run(
        guest,
        "bpfgraph record --no-inline -m 64M -T pipe_poll -o /tmp/polls -- workload pollers 6 300",
    ).err
    assert totals(log)["calls"] == 6 * 300 * 200 and losses(log) == totals(log)["guard"] == 0


@pytest.mark.kernels("6.12", "7.3")
def test_the_guards_bound_leaves_out_what_the_trace_would_not_have_held(guest):
    """The timer lands in probes all the time, but in another task and outside the root."""
    timers = "hrtimer_interrupt,'update_*',pipe_poll,do_sys_poll"
    options = f"--no-inline --attach kprobe.multi -G pread64 -T {timers}"
    # A faster machine takes fewer ticks for the same work, so it goes on until there are enough.
    script = f"""
        chrt --idle 0 workload pollers 2 999999999 & disown
        cat >/tmp/load <<'END'
            for round in $(seq 20); do
                workload pollers 1 500
                misses=$(bpftool prog | sed -n 's/.*on_session.*recursion_misses //p')
                [ $(($(printf '%s+' $misses 0)0)) -gt 1000 ] && break
            done
            echo $misses
END
        bpfgraph {options} -o /dev/null -- sh /tmp/load
        pkill workload"""
    result = run(guest, script)
    assert sum(map(int, result.out.split())) > 1000 and totals(result.err)["guard"] < 100


@pytest.mark.kernels("6.12", "7.3")
def test_the_guards_bound_covers_roots_in_interrupts_that_land_inside_a_kprobe(guest):
    script = f"""{TO_CPU_1}
        bpfgraph --no-inline --attach kprobe.multi -a -G udp_rcv -T pipe_poll -o /dev/null -- \\
            sh -c 'workload pollers 2 999999999 & workload datagrams 200 10; pkill workload'"""
    figures = totals(run(guest, script).err)
    missing = 200 - figures["calls"]
    # 6.12 counts a skipped exit too.
    assert 0 < missing <= figures["guard"] <= 2 * missing


@pytest.mark.kernels("6.12", "7.3")
def test_the_guards_bound_covers_interrupts_beneath_a_root(guest):
    """The kernel's function tracer counts the task's timer ticks. A few fall between its polls."""
    script = """
        cd /sys/kernel/tracing; trap 'echo nop >current_tracer; echo >set_ftrace_filter' EXIT
        echo hrtimer_interrupt >set_ftrace_filter; echo function >current_tracer
        bpfgraph --no-inline --attach kprobe.multi -G do_sys_poll -T hrtimer_interrupt,pipe_poll \\
            -m 64M -o /tmp/out -- workload pollers 1 1500
        grep -c 'hrtimer_interrupt(' /tmp/out; grep -c '^ *workload-.* hrtimer_interrupt' trace"""
    result = run(guest, script)
    shown, made = map(int, result.out.split())
    guard = totals(result.err)["guard"]
    assert 0.1 * made < guard <= 2 * (made - shown) and shown + guard > 0.8 * made


@pytest.mark.kernels("6.12")
def test_counters_that_cannot_be_read_are_not_taken_for_zero(guest):
    script = (
        in_background("agent", READ)
        + """
        strace -p $agent -e trace=bpf -e inject=bpf:error=EIO -o /dev/null 2>/tmp/strace &
        until grep -qs attached /tmp/strace; do sleep 0.1; done
        kill $agent; wait $agent; status=$?; cat /tmp/agent.err >&2; exit $status"""
    )
    log = run(guest, script, status=2).err
    assert "cannot read the kernel's count of skipped calls" in log
    assert "an unknown number to the recursion guard" in log
