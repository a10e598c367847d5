"""Measure how much whole jobs slow down in the kernel, beside function_graph on the same calls."""

from __future__ import annotations

from machines import ask, calls_traced, counting_guest, on_kernels, print_table

ROOTS = "vfs_read do_sys_openat2 vfs_write tcp_sendmsg tcp_recvmsg"
NAMED = f"{ROOTS} path_openat shmem_file_write_iter shmem_file_read_iter tcp_write_xmit tcp_v4_rcv"
JOBS = {
    "Reading a tmpfs file": "workload reads 10000",
    "Unpacking a tar file": "tar -C /tmp/unpacked -xf /tmp/headers.tar",
    "Loopback TCP": "workload tcp 500",
}
# The best of three runs, in microseconds. Real-time priority keeps the agent out of it.
TIMER = "\n".join(
    f"""
    for run in 1 2 3; do
        rm -rf /tmp/unpacked; mkdir /tmp/unpacked; sleep 1.5
        start=${{EPOCHREALTIME/./}}; {job} || exit; end=${{EPOCHREALTIME/./}}
        echo $((end - start))
    done | sort -n | head -1"""
    for job in JOBS.values()
)
TIMED = "chrt -f 50 bash /tmp/timer"


def measure(series: str) -> dict[str, dict[str, str]]:
    with counting_guest(series) as guest:
        ask(
            guest,
            f"tar -C /usr/include -cf /tmp/headers.tar linux; cat >/tmp/timer <<'.'{TIMER}\n.",
        )
        bare = [int(word) for word in ask(guest, TIMED).out.split()]
        columns: dict[str, dict[str, str]] = {"function_graph": {}, "bpfgraph": {}}
        for name, functions in (("ten functions", NAMED), ("whole subtrees", "")):
            theirs = ask(guest, f"tracefs-graph /dev/null '{functions}' '{ROOTS}' '' {TIMED}")
            chosen = f"-G '{ROOTS}'" + (f" -T '{functions}'" if functions else "")
            ours = ask(guest, f"bpfgraph --no-inline -m 256M -o /dev/null {chosen} -- {TIMED}")
            if calls_traced(ours.err) < 20000:
                raise SystemExit(f"too few calls were traced: {ours.err}")
            for cells, result in zip(columns.values(), (theirs, ours)):
                for job, alone, traced in zip(JOBS, bare, result.out.split(), strict=True):
                    cells[f"{job}, {name}"] = f"{int(traced) / alone:.2f}"
        return columns


if __name__ == "__main__":
    print_table(
        "Times the instructions of the job alone",
        {
            f"{tracer}, {series}": cells
            for series, columns in on_kernels(measure, ("6.12", "7.3")).items()
            for tracer, cells in columns.items()
        },
    )
