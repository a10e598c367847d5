"""Modules that are loaded while a trace runs."""

import re

import pytest

from graphtext import Graph, losses
from helpers import in_background, run

LOAD = "/busybox insmod /modules/dummy.ko numdummies=0"
USE = "/busybox ip link add d0 type dummy; /busybox ip link del d0"


@pytest.fixture(autouse=True)
def unload(guest):
    yield
    run(guest, "for try in $(seq 100); do /busybox rmmod dummy && break; sleep 0.2; done")


def test_the_first_calls_of_a_module_that_the_command_loads_are_traced(guest):
    options = "--no-inline -T 'dummy:*' -T ether_setup --graph-opts retaddr,args"
    result = run(guest, f"bpfgraph {options} -- bash -c '{LOAD}; {USE}'")
    (setup,) = Graph(result.out).nodes("dummy_setup [dummy]")
    assert setup.args.startswith("dev=0x") and losses(result.err) == 0
    assert re.match(r"<-dummy_setup\+.* \[dummy\]", setup.children[0].comment)
    assert "the module 'dummy' is not loaded; it will be traced once it is" in result.err


@pytest.mark.kernels("6.12")
def test_expressions_apply_to_a_module_that_is_loaded_later(guest):
    options = """-T 'dummy:dummy_dev_init' --where 'dev->name == "d1"' --show 'dev->mtu'"""
    script = f"{LOAD}; {USE}; {USE.replace('d0', 'd1')}"
    out = run(guest, f"bpfgraph --no-inline {options} -- bash -c '{script}'").out
    assert [root.comment for root in Graph(out).roots] == ["dev->mtu=1500"]


@pytest.mark.kernels("6.1", "7.3")
def test_a_glob_takes_in_a_module_that_another_task_loads(guest):
    script = f"""
        {in_background("agent", "-T '[de][ut][mh][me][yr]_setup'")}
        {LOAD}; until grep -q 'now tracing 1 function' /tmp/agent.err; do sleep 0.2; done
        {USE}; kill $agent; wait $agent; cat /tmp/agent.out
    """
    shapes = [root.shape() for root in Graph(run(guest, script, timeout=60).out).roots]
    assert shapes == [("dummy_setup [dummy]", (("ether_setup", ()),))]


@pytest.mark.kernels("6.12")
def test_the_kernels_own_modprobe_waits_for_a_wide_trace(guest):
    script = f"""
        printf '#!/bin/sh\\nexec {LOAD}\\n' >/tmp/modprobe; chmod +x /tmp/modprobe
        echo /tmp/modprobe >/proc/sys/kernel/modprobe
        bpfgraph --no-inline -G rtnl_newlink -- bash -c '{USE}'; status=$?
        echo /sbin/modprobe >/proc/sys/kernel/modprobe; exit $status
    """
    assert len(Graph(run(guest, script).out).nodes("dummy_setup [dummy]")) == 1


@pytest.mark.kernels("6.12")
def test_the_monitor_and_latency_count_a_new_module(guest):
    script = f"""
        bpfgraph latency -T dummy:dummy_setup -- bash -c '{LOAD}; {USE}; {USE}' | grep count:
        until /busybox rmmod dummy; do sleep 0.2; done
        bpfgraph monitor -T dummy:dummy_setup --listen 127.0.0.1:9799 2>/tmp/log & monitor=$!
        until grep -qs 'bpfgraph: tracing' /tmp/log; do sleep 0.2; done
        {LOAD}; until grep -q 'now tracing' /tmp/log; do sleep 0.2; done
        {USE}; sleep 2; curl -sf http://127.0.0.1:9799/metrics | grep ^bpfgraph_calls_total
        kill $monitor; wait
    """
    out = run(guest, script, timeout=120).out
    assert re.search(r"count: +2\n", out) and re.search(r'function="dummy_setup.* 1\n', out)


@pytest.mark.kernels("6.12")
def test_a_stopped_loader_goes_on_when_the_agent_is_killed(guest):
    script = f"""
        rm -f /tmp/done
        bpfgraph --no-inline -T 'dummy:*' -- bash -c 'kill -STOP $PPID; {LOAD}; touch /tmp/done' &
        until ps -eo stat,args | grep -q '^T.* /busybox insmod'; do sleep 0.2; done
        kill -9 $!
        until [ -e /tmp/done ]; do sleep 0.2; done
    """
    run(guest, script, timeout=25)


@pytest.mark.kernels("6.12")
def test_a_module_that_never_comes_is_an_error(guest):
    result = run(guest, f"bpfgraph --no-inline -T 'dumy:*' -- {LOAD}", status=2)
    assert "the module 'dumy' is not loaded, or has none of those functions" in result.err
