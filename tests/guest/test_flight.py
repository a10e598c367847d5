"""The flight recorder on a live kernel."""

import re

import pytest

from graphtext import Graph
from helpers import in_background, run

AWAIT = """await() {
    for i in $(seq 1000); do grep -qs "wrote '$1'" /tmp/rec.err && return; sleep 0.1; done
    exit 1
}"""


def recording(options):
    start = in_background("rec", f"--show count {options} -o /tmp/flight/f.bpfg")
    return f"""rm -rf /tmp/flight; mkdir /tmp/flight; {AWAIT}
        {start.replace("bpfgraph --no-inline", "bpfgraph record --no-inline")}"""


@pytest.mark.also("7.3-arm64")
def test_snapshots_come_by_signal_by_call_and_at_the_end(guest, bpfgraph):
    """The trigger is called by a task that is not traced. One read sleeps through it all."""
    options = "--last 4s -G vfs_read -T schedule --comm workload --snapshot-on proc_do_uts_string"
    script = f"""{recording(options)}
        workload sleeper /tmp/flight/go & workload reads 111; sleep 5
        workload reads 22; ls /tmp/flight >&2
        kill -USR2 $rec; await /tmp/flight/f-1.bpfg; sleep 5
        workload reads 5; for i in 1 2 3; do echo >/proc/sys/kernel/domainname; done
        await /tmp/flight/f-2.bpfg
        sleep 5; touch /tmp/flight/go; wait $!; kill $rec; wait $rec
        cp /tmp/flight/*.bpfg .; cat /tmp/rec.err"""
    result = run(guest, script)
    assert result.err == "" and "2 calls of --snapshot-on's functions made no" in result.out

    def roots(name):
        found = Graph(bpfgraph("-i", guest.share / name, "--by-task").stdout, one_stack=True).roots
        sleeper = [root for root in found if "count=77" in root.comment]
        assert [[child.name for child in root.children] for root in sleeper] == [["schedule"]]
        return len(found) - 1, sleeper[0].us

    assert roots("f-1.bpfg") == (22, None) and roots("f-2.bpfg") == (5, None)
    others, slept = roots("f.bpfg")
    assert others == 0 and slept > 15e6
    assert not (guest.share / "f-3.bpfg").exists()


@pytest.mark.kernels("6.12")
def test_snapshots_stop_at_their_total_size_and_replace_nothing(guest):
    script = f"""{recording("--last 1m --max-size 128K -T vfs_read --comm workload")}
        echo precious >/tmp/flight/f-1.bpfg; workload reads 20000
        for i in $(seq 20); do kill -USR2 $rec; sleep 0.3; done; kill $rec; wait $rec
        cat /tmp/flight/f-1.bpfg /tmp/rec.err; cat /tmp/flight/f-[2-9].bpfg | wc -c"""
    out = run(guest, script).out
    assert out.startswith("precious\n") and 50000 < int(out.split()[-1]) <= 128 << 10
    assert re.search(r"\d snapshots were not written", out) and "fit in a quarter" in out
