"""What must never harm the kernel."""

import re

import pytest

from graphtext import Graph, losses, totals
from helpers import READ, READ_SHAPE, run, trace

FORK = "-- sh -c '/bin/true; /bin/true'"
WRONG_PROTOTYPE = "BTF has another function's prototype under this name"


@pytest.mark.kernels("6.1")
def test_a_function_with_a_namesakes_prototype_gets_no_trampoline(guest):
    """BTF gives mm_init() no arguments. A trampoline clobbered them, and the kernel panicked."""
    assert WRONG_PROTOTYPE in run(guest, f"bpfgraph -T mm_init {FORK}", status=2).err
    result = run(guest, f"bpfgraph --no-inline -T 'mm_ini[t-u]' -T copy_process {FORK}")
    assert f"leaving out mm_init: {WRONG_PROTOTYPE}" in result.err
    assert Graph(result.out).counts() == {"copy_process": 2}

    planned = run(guest, "bpfgraph --dry-run -G copy_process --callees 2").out.split()
    assert "copy_process" in planned and "mm_init" not in planned
    names = "copy_array bq_enqueue buffer_io_error deflate_decompress"
    assert run(guest, f"bpfgraph list --no-inline {names}").out.count(WRONG_PROTOTYPE) == 4


@pytest.mark.kernels("6.1")
def test_a_system_call_that_btf_repeats_with_the_same_types_is_traced(guest):
    """Its weak stand-in for kernels without it is in BTF too."""
    graph = trace(guest, "-T __x64_sys_epoll_ctl -- workload nested-epolls 1")
    assert graph.counts() == {"__x64_sys_epoll_ctl": 4}


@pytest.mark.kernels("6.12")
def test_a_kprobe_takes_a_function_whose_prototype_is_short(guest):
    """BTF gives hash() three arguments, and its code takes four."""
    out = run(guest, "bpfgraph list --no-inline hash; bpfgraph --dry-run -T hash").out
    assert f"no prototype; by kprobe.multi only, as {WRONG_PROTOTYPE}" in out
    assert re.search(r"^kprobe.multi +traced +hash$", out, re.M)


@pytest.mark.kernels("6.1")
def test_a_modules_function_is_not_attached_at_its_namesakes_address(guest):
    """This kernel looks a module's function up by its name alone, and tries its own image first."""
    text = run(guest, "grep ' [tT] ' /proc/kallsyms").out
    image = set(re.findall(r" (\w+)$", text, re.M))
    shared = [pair for pair in re.findall(r" (\w+)\t\[(\w+)\]$", text, re.M) if pair[0] in image]
    listed = " ".join(f"{name}:mod:{module}" for name, module in shared)
    lines = run(guest, f"bpfgraph list --no-inline {listed}").out.splitlines()
    assert any("a function outside its module has this name too" in line for line in lines)
    assert all("cannot be traced" in line for line in lines)


def test_what_runs_after_an_interrupt_has_left_its_context_is_denied(guest):
    out = run(guest, "bpfgraph list --no-inline '*idle_cpu' tick_nohz_irq_exit").out
    exits = re.findall(r"^(?:(?:sched_core_)?idle_cpu|tick_nohz_irq_exit) +(\w+)", out, re.M)
    assert len(exits) >= 2 and set(exits) == {"denied"}


@pytest.mark.kernels("6.1-rt", "6.12-rt", "7.3-rt")
def test_a_real_time_kernel_survives_batches_sent_from_the_scheduler(guest):
    """Each sleep sends a batch with the run queue locked, and the timer's with interrupts off."""
    result = run(
        guest,
        "bpfgraph --no-inline --by-task -G vfs_read -G hrtimer_interrupt -T schedule "
        "--comm workload -- workload sleepers 200",
    )
    reads = [root for root in Graph(result.out, one_stack=True).roots if root.name == "vfs_read"]
    assert len(reads) == 200 and losses(result.err) == 0


@pytest.mark.kernels("6.16")
def test_kprobes_find_their_exits_where_the_kernel_gives_no_stack_pointer(guest):
    for options in ("", "--graph-opts retval"):
        result = run(
            guest,
            f"bpfgraph --no-inline --attach kprobe.multi {READ} {options} -- workload reads 1000",
        )
        assert [root.shape() for root in Graph(result.out).roots] == [READ_SHAPE] * 1000
        assert totals(result.err)["calls"] == 4000 and losses(result.err) == 0


@pytest.mark.kernels("6.12-lockdown")
def test_lockdown_is_named_as_the_cause(guest):
    for command in ("-T vfs_read -- true", "doctor"):
        assert "lockdown=confidentiality" in run(guest, f"bpfgraph {command}", status=2).err
