"""Measure what a call costs beneath a root that is rejected, and a flight recorder's memory."""

from __future__ import annotations

import re

from guest import Guest
from machines import ask, calls_traced, counting_guest, on_kernels, print_table

POLLS, ROUNDS, PIPES = 100, 3, 200
WORKLOAD = f"chrt -f 50 workload timed-polls {POLLS} {ROUNDS}"
BPFGRAPH = "bpfgraph --no-inline -G do_sys_poll -T pipe_poll"
# Runs a command, and prints the time that its parent spent on a CPU meanwhile.
AGENT_TIME = """sh -c 'read before _ </proc/$PPID/schedstat; "$@" >/dev/null; sleep 0.05
    read after _ </proc/$PPID/schedstat; echo $((after - before))' -"""


def kernel_costs(guest: Guest) -> dict[str, str]:
    bare = float(ask(guest, WORKLOAD).out)

    def added(options: str, sent: bool) -> float:
        result = ask(guest, f"{BPFGRAPH} -o /dev/null {options} -- {WORKLOAD}")
        if (calls_traced(result.err) > 0 and "kept 0" not in result.err) != sent:
            raise SystemExit(f"{options}: the wrong calls were traced: {result.err}")
        return (float(result.out) - bare) / (PIPES + 1)

    filtered, traced = added("-p 1", False), added("", True)
    with_retval = added("--graph-opts retval", True)
    rows = {
        "Rejected at entry, to a filtered-out task's": ("--where 'nfds == 1'", filtered),
        "Rejected by `--where 'ret > 0'`, to a traced call's": ("--where 'ret > 0'", traced),
        "Rejected by `--slower-than`, to a traced call's": ("--slower-than 1s", traced),
        "Rejected by `--errors`, to a call's with `retval`": ("--errors", with_retval),
    }
    costs = {name: (added(options, False), to) for name, (options, to) in rows.items()}
    return {name: f"{cost:,.0f} ({cost / to:.2f})" for name, (cost, to) in costs.items()}


def agent_cost(guest: Guest) -> dict[str, str]:
    """Two lengths of run, so that what the agent spends on starting drops out."""

    def per_call(options: str) -> float:
        script = f"{BPFGRAPH} -o /tmp/out {options} -- {AGENT_TIME} workload pollers 1"
        few, many = (int(ask(guest, f"{script} {polls}").out) for polls in (100, 2100))
        return (many - few) / (2000 * (PIPES + 1))

    printed, rejected = per_call(""), per_call("--where 'ret > 0'")
    return {
        "The agent, to what it spends on printing": f"{rejected:.1f} ({rejected / printed:.3f})"
    }


def flight_memory(series: str) -> dict[str, str]:
    script = f"""
        {BPFGRAPH.replace("bpfgraph", "bpfgraph record")} -m 1M --last 1s -o /tmp/flight -- sh -c '
            while workload pollers 1 50; do sleep 0.02; done &
            for seconds in 5 45; do sleep $seconds; grep RssAnon /proc/$PPID/status; done
            kill $!'"""
    with Guest(series) as guest:
        early, late = map(int, re.findall(r"\d+", ask(guest, script).out))
    return {"Flight recorder, KB after 5 s and 50 s": f"{early:,}; {late:,} ({late / early:.2f})"}


def measure(series: str) -> dict[str, str]:
    with counting_guest(series) as guest:
        costs = {**kernel_costs(guest), **agent_cost(guest)}
    return {**costs, **flight_memory(series)}


if __name__ == "__main__":
    print_table("Instructions per call beneath a root", on_kernels(measure, ("6.12", "7.3")))
