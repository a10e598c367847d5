"""bpfgraph monitor, scraped on the guest's loopback."""

import json
import re
import shlex

import pytest

from containers import HOSTILE, HOSTILE_SHOWN, in_cgroup, inside, start
from graphtext import Graph
from helpers import in_background, run

READ = "shmem_file_read_iter"
CGROUPS = "/sys/fs/cgroup"
GET = "curl -sf --max-time 20 http://127.0.0.1:9713"
STOP = "kill -TERM $monitor; wait $monitor"


def monitor(arguments):
    """Shell lines that start it, and define `await PATTERN`, which scrapes until that shows."""
    launch = in_background("monitor", arguments).replace("--no-inline", "monitor --no-inline")
    return f"""{launch}
        set -e
        trap 'kill $(jobs -p) 2>/dev/null || true; cat /tmp/monitor.err >&2' EXIT
        await() {{
            for try in {{1..60}}; do
                {GET}/metrics >/tmp/metrics; grep -q "$1" /tmp/metrics && return; sleep 0.4
            done
            grep -v _bucket /tmp/metrics | head -n 50 >&2; return 1
        }}
    """


def samples(text, name, label="container"):
    found = re.findall(rf'^bpfgraph_{name}{{.*{label}=("(?:[^"\\]|\\.)*")}} (\S+)$', text, re.M)
    return {json.loads(key): float(value) for key, value in found}


def test_calls_and_errors_are_counted_by_container(guest):
    a, b, c = (f"{CGROUPS}/{name}.service" for name in "abc")
    text = run(
        guest,
        f"""
        {monitor("-T vfs_read --comm workload --max-series 2")}
        for idle in 4 5 6; do eval "exec $idle<>/dev/tcp/127.0.0.1/9713"; printf GET >&$idle; done
        {in_cgroup(a, "workload reads 30")}; {in_cgroup(a + "/child", "workload reads 4")}
        {in_cgroup(b, "workload opens /tmp 1")} 2>/dev/null || true
        await 'errors_total.*b.service.* 1$'
        {in_cgroup(c, "workload reads 9")}
        await 'calls_total.*overflow.* 9$'
        {GET}/healthz >&2; cat /tmp/metrics
        grep -q ' 0100007F:25F1 00000000:0000 0A' /proc/net/tcp
        rmdir {a}/child {a} {b} {c}; {STOP}
        """,
    ).out
    calls = {"a.service": 34, "b.service": 1, "(overflow)": 9}
    assert samples(text, "calls_total") == samples(text, "call_duration_seconds_count") == calls
    assert samples(text, "errors_total") == {"a.service": 0, "b.service": 1, "(overflow)": 0}
    assert 0 < samples(text, "call_duration_seconds_sum")["a.service"] < 1
    assert set(samples(text, "lost_calls_total", "cause").values()) == {0}
    assert "ffff" not in text


@pytest.mark.kernels("6.12")
def test_one_slow_call_among_thousands_leaves_one_recording(guest, bpfgraph):
    options = "-G vfs_read -T rw_verify_area --comm workload --slower-than 250ms --keep slow"
    text = run(
        guest,
        f"""
        {monitor(options)}
        workload reads 2500; {in_cgroup(f"{CGROUPS}/slow.service", "workload migrate")}
        workload reads 2500
        await 'calls_total.*vfs_read.*"/".* 5000$'; await 'saved.* 1$'
        {STOP}; cat /tmp/metrics; chmod -R a+rX slow; rmdir {CGROUPS}/slow.service
        """,
    ).out
    (recording,) = (guest.share / "slow").iterdir()
    (call,) = Graph(bpfgraph("-i", recording).stdout, one_stack=True).nodes("vfs_read")
    assert call.shape() == ("vfs_read", (("rw_verify_area", ()),))
    assert call.us > 250_000 and "container=slow.service" in call.comment
    buckets = dict(re.findall(r'"vfs_read",container="slow.service",le="(.*)"} (\d+)', text))
    assert (buckets["0.262144"], buckets["1.048576"]) == ("0", "1")


@pytest.mark.kernels("6.12")
def test_recordings_keep_to_their_rate_and_size(guest):
    old = "/tmp/kept/bpfgraph-2020010%dT000000.000000000Z.bpfg"
    options = "-T vfs_read --comm workload --errors --keep /tmp/kept --keep-size 64K --keep-rate 2"
    result = run(
        guest,
        f"""
        mkdir /tmp/kept; truncate -s 32K {old % 1} {old % 2} /tmp/kept/other.bpfg
        {monitor(options)}
        for i in 1 2 3 4 5; do workload opens /tmp 1 2>/dev/null || true; done
        await 'rate_limited.* 3$'; {STOP}; ls -d /tmp/kept/*
        """,
    )
    files = result.out.split()
    assert len(files) == 4 and files[0] == old % 2 and files[-1] == "/tmp/kept/other.bpfg"


@pytest.mark.slow
def test_a_root_that_is_too_long_to_hold_is_counted(guest):
    options = "-G vfs_read -T handle_mm_fault,up_read --comm workload --slower-than 250ms"
    run(
        guest,
        f"""
        echo never >/sys/kernel/mm/transparent_hugepage/enabled
        {monitor(f"{options} --keep /tmp/long")}
        workload long-read; await 'too_long.* 1$'
        workload migrate; await 'saved.* 1$'; {STOP}
        """,
    )


@pytest.mark.slow
@pytest.mark.kernels("6.12")
def test_prometheus_gets_the_known_counts(guest):
    target = {"job_name": "bpfgraph", "static_configs": [{"targets": ["127.0.0.1:9713"]}]}
    config = {"global": {"scrape_interval": "2s"}, "scrape_configs": [target]}
    (guest.share / "prometheus.yml").write_text(json.dumps(config))
    hostile = shlex.quote(f"{CGROUPS}/{HOSTILE}")
    start(guest, "web", "db")
    result = run(
        guest,
        f"""
        {monitor(f"-T {READ} --comm workload")}
        {inside("web", "workload reads 300")}; {inside("db", "workload reads 50")}
        {in_cgroup(hostile, "workload reads 2")}; rmdir {hostile}
        await 'calls_total.*31m.* 2$'
        promtool check metrics </tmp/metrics >&2
        prometheus --config.file=prometheus.yml --storage.tsdb.path=/tmp/tsdb \
            --web.listen-address=127.0.0.1:9090 >/tmp/prometheus.log 2>&1 &
        for try in {{1..90}}; do
            curl -s 'http://127.0.0.1:9090/api/v1/query?query=bpfgraph_calls_total' >/tmp/answer &&
                grep -q web /tmp/answer && break
            sleep 1
        done
        cat /tmp/answer; runc delete -f web; runc delete -f db; {STOP}
        """,
    )
    rows = json.loads(result.out)["data"]["result"]
    counts = {row["metric"]["container"]: int(row["value"][1]) for row in rows}
    assert counts == {"web": 300, "db": 50, "/" + HOSTILE_SHOWN: 2, "(overflow)": 0}


CHURN = """
import os
file = os.memfd_create("small")
open("/proc/self/comm", "w").write("churn")
def move(path):
    procs = os.open(path + "/cgroup.procs", os.O_WRONLY)
    os.write(procs, b"0")
    os.close(procs)
for number in range(1000):
    path = f"/sys/fs/cgroup/brief-{os.getpid()}-{number}"
    os.mkdir(path)
    move(path)
    os.pread(file, 1, 0)
    move("/sys/fs/cgroup")
    os.rmdir(path)
"""


@pytest.mark.slow
@pytest.mark.kernels("6.12")
def test_a_thousand_brief_cgroups_leave_nothing_behind(guest):
    (guest.share / "churn.py").write_text(CHURN)
    result = run(
        guest,
        f"""
        {monitor(f"-T {READ} --comm churn --expire 40s")}
        state() {{
            await '^bpfgraph_cgroups [1-9]'
            echo $(wc -l </tmp/metrics) $(awk '/^bpfgraph_cgroups/ {{ print $2 }}' /tmp/metrics) \
                $(bpftool -j map dump name meters | grep -o '"key":\\[' | wc -l) \
                $(awk '/RssAnon/ {{ print $2 }}' /proc/$monitor/status)
        }}
        state; python3 churn.py
        await '^bpfgraph_series 1000$'; grep -c 'calls_total.*brief.* 1$' /tmp/metrics
        sleep 40; await '^bpfgraph_series 0$'; state; {STOP}
        """,
    )
    print(result.out)
    before, counted, after = ([*map(int, line.split())] for line in result.out.splitlines())
    assert counted == [1000]
    assert after[:3] == before[:3] and before[2] == 1
    assert after[3] - before[3] < 256
