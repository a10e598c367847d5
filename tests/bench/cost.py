"""Measure what tracing adds to one call in the kernel, beside function_graph and empty programs.

The unit is guest instructions or, with BENCH_HOST=1, nanoseconds on the running kernel.
"""

from __future__ import annotations

import os
import platform

from guest import KERNELS, Guest
from machines import (
    READ,
    READ_FUNCTIONS,
    Host,
    ask,
    calls_traced,
    counting_guest,
    on_kernels,
    print_table,
)

READS = 2000
CASES = {
    "Default options": "",
    "`--attach fentry --copies 3`": "--attach fentry --copies 3",
    "`--copies 1`": "--copies 1",
    "`--copies 1`, `retval`": "--copies 1 --graph-opts retval",
    "`--copies 1`, `args` and `retval`": "--copies 1 --graph-opts args,retval",
    "`--copies 1`, `--pretty`": "--copies 1 --pretty",
    "`--attach kprobe.multi`": "--attach kprobe.multi",
}
TRACEFS_IS_IDLE = """
    cd /sys/kernel/tracing && [ "$(cat current_tracer)" = nop ] &&
        ! grep -qvE '^(#|no pid)' set_ftrace_{filter,notrace,pid} set_graph_function set_event
"""


def under_monitor(workload: str) -> str:
    """A script that prints the workload's result, and on standard error the calls counted."""
    return f"""
        coproc {{ exec bpfgraph monitor {READ} --listen 127.0.0.1:19713 2>&1; }}
        trap 'kill $COPROC_PID; wait' EXIT
        grep -q 'bpfgraph: tracing' <&${{COPROC[0]}} || exit 1
        {workload} && sleep 2 && curl -sf http://127.0.0.1:19713/metrics |
            awk '/^bpfgraph_calls_total/ {{ n += $NF }} END {{ print n }}' >&2
    """


def measure(machine: Guest | Host, rounds: int) -> dict[str, str]:
    workload = f"chrt -f 50 workload timed-reads {READS} {rounds}"
    calls = READS * rounds * len(READ_FUNCTIONS)
    bare = float(ask(machine, workload).out)

    def added(per_read: str) -> float:
        return (float(per_read) - bare) / len(READ_FUNCTIONS)

    def under(tracer: str) -> float:
        return added(ask(machine, f"{tracer} {workload}").out)

    def under_bpfgraph(options: str, traced: bool = True) -> float:
        result = ask(machine, f"bpfgraph --no-inline -o /dev/null {READ} {options} -- {workload}")
        if (calls_traced(result.err) >= calls) != traced:
            raise SystemExit(f"{options}: the wrong calls were traced: {result.err}")
        return added(result.out)

    reference = under(f"tracefs-graph /dev/null '{' '.join(READ_FUNCTIONS)}' '' ''")
    costs = {"function_graph": reference}
    for name, options in CASES.items():
        # Not every kernel has every kind of link.
        if not machine.run(f"bpfgraph --dry-run {READ} {options}", 300).status:
            costs[name] = under_bpfgraph(options)
    watched = ask(machine, under_monitor(workload))
    if int(watched.err) < calls:
        raise SystemExit(f"monitor counted {watched.err} of {calls} calls")
    costs["`monitor`"] = added(watched.out)
    functions = ",".join(READ_FUNCTIONS)
    costs["Empty programs, one copy"] = under(f"empty-probes 1 1 {functions}")
    costs["A task that is filtered out"] = under_bpfgraph("-p 1", traced=False)
    costs["The same, `--copies 1`"] = under_bpfgraph("-p 1 --copies 1", traced=False)
    return {name: f"{cost:,.0f} ({cost / reference:.2f})" for name, cost in costs.items()}


def in_guest(series: str) -> dict[str, str]:
    with counting_guest(series) as guest:
        return measure(guest, 3)


def main() -> None:
    if os.environ.get("BENCH_HOST") != "1":
        columns = on_kernels(in_guest, (*KERNELS, "6.12-arm64", "7.3-arm64"))
        print_table("Instructions added per call, and the ratio to function_graph's", columns)
        return
    if os.geteuid():
        raise SystemExit("BENCH_HOST=1 traces this machine's kernel, and so needs root")
    if Host().run(TRACEFS_IS_IDLE, 10).status:
        raise SystemExit(
            "BENCH_HOST=1 runs function_graph, so /sys/kernel/tracing must be mounted and have no "
            "tracer, filter or event set"
        )
    columns = {platform.release(): measure(Host(), 8)}
    print_table("Nanoseconds added per call, and the ratio to function_graph's", columns)


if __name__ == "__main__":
    main()
