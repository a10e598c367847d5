"""bpfgraph monitor, scraped on the guest's loopback."""

import json
import re
import shlex

import pytest

from containers import HOSTILE, HOSTILE_SHOWN, in_cgroup, inside, start
from graphtext import Graph, totals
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
        for i in {{20..59}}; do eval "exec $i<>/dev/tcp/127.0.0.1/9713"; printf GET >&$i; done
        {GET}/healthz >&2; if read -t 0 -u 20; then exit 1; fi  # it has not had to time out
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


@pytest.mark.kernels("6.12")
def test_a_call_that_hangs_shows_and_is_saved_once(guest, bpfgraph):
    hung = f"{CGROUPS}/hung.service"
    options = "-G vfs_read -T pipe_read --comm head --slower-than 1s --keep hung"
    result = run(
        guest,
        f"""
        {monitor(options)}
        mkfifo /tmp/silent; exec 4<>/tmp/silent; began=$EPOCHREALTIME
        {in_cgroup(hung, "head -c 1")} <&4 >/dev/null &
        reader=$!
        await 'saved.* 1$'; cp hung/* running.bpfg
        # The call keeps its container's name, though the cgroup is gone.
        echo $reader >{CGROUPS}/cgroup.procs; rmdir {hung}
        await 'oldest.*pipe_read.*hung.service.* [6-9]\\.'; cp /tmp/metrics during
        echo $began $EPOCHREALTIME; echo >&4; wait $reader
        await 'calls_total.*pipe_read.*hung.service.* 1$'; await 'flight.*pipe_read.*hung.* 0$'
        {STOP}; cp /tmp/metrics after; rm /tmp/silent; chmod -R a+rX hung running.bpfg
        """,
    )
    began, scraped = map(float, result.out.split())
    during, after = (
        re.sub('.*function="vfs_read".*', "", (guest.share / name).read_text())
        for name in ("during", "after")
    )
    assert samples(during, "calls_in_flight") == {"hung.service": 1, "(overflow)": 0}
    assert 6 <= samples(during, "oldest_call_age_seconds")["hung.service"] < scraped - began
    assert set(samples(after, "oldest_call_age_seconds").values()) == {0}
    assert samples(after, "recordings_total", "outcome")["saved"] == 1
    running = bpfgraph("-i", guest.share / "running.bpfg")
    assert "pipe_read" in running.stdout and totals(running.stderr)["unfinished"] == 2
    (whole,) = (guest.share / "hung").iterdir()
    (call,) = Graph(bpfgraph("-i", whole).stdout, one_stack=True).nodes("vfs_read")
    assert call.shape() == ("vfs_read", (("pipe_read", ()),)) and call.us > 6e6


@pytest.mark.kernels("6.12")
def test_it_ends_with_an_error_when_ftrace_was_switched_off(guest):
    switch = "/proc/sys/kernel/ftrace_enabled"
    result = run(
        guest,
        f"""
        {monitor("-T vfs_read")}
        {GET}/healthz
        kill -STOP $monitor; echo 0 >{switch}; sleep 0.1; echo 1 >{switch}; kill -CONT $monitor
        timeout 30 tail -s 0.1 --pid $monitor -f /dev/null || kill $monitor
        wait $monitor || echo $?
        """,
    )
    assert result.out.split() == ["ok", "2"] and "ftrace was switched off" in result.err


CHURN = """
import os, sys
file = os.memfd_create("small")
open("/proc/self/comm", "w").write("churn")
def move(path):
    procs = os.open(path + "/cgroup.procs", os.O_WRONLY)
    os.write(procs, b"0")
    os.close(procs)
for number in range(int(sys.argv[1])):
    path = f"/sys/fs/cgroup/brief-{os.getpid()}-{number}"
    os.mkdir(path)
    move(path)
    os.pread(file, 1, 0)
    move("/sys/fs/cgroup")
    os.rmdir(path)
for path in sys.argv[2:]:
    os.mkdir(path)
    move(path)
    os.pread(file, 1, 0)
"""


@pytest.mark.kernels("6.12")
def test_brief_containers_leave_room_for_a_live_one(guest):
    """They are more than the series, and more than the kernel's table holds."""
    (guest.share / "churn.py").write_text(CHURN)
    text = run(
        guest,
        f"""
        {monitor(f"-T {READ},vfs_read --comm churn --max-series 4")}
        python3 churn.py 400 {CGROUPS}/live.service
        for try in {{1..60}}; do
            {GET}/metrics | grep 'calls_total.*{READ}' | tee /tmp/metrics
            grep -q live.service /tmp/metrics && break; sleep 0.4
        done
        bpftool map dump name call_stats >table.json; rmdir {CGROUPS}/live.service; {STOP}
        """,
    ).out
    calls = samples(text, "calls_total")
    assert calls["live.service"] == 1 and sum(calls.values()) == 401
    table = json.loads((guest.share / "table.json").read_text())
    assert [row["value"]["total"] for row in table if row["key"]["cgroup"] == 2**64 - 1] == [0, 0]


@pytest.mark.slow
def test_a_root_that_is_too_long_to_hold_is_kept_with_a_gap(guest, bpfgraph):
    options = "-G vfs_read -T handle_mm_fault,up_read --comm workload --slower-than 250ms"
    text = run(
        guest,
        f"""
        echo never >/sys/kernel/mm/transparent_hugepage/enabled
        {monitor(f"{options} --keep long")}
        workload long-read; await 'calls_total.*vfs_read.* 1$'; await 'left_out.* [1-9]'
        sleep 2; await 'saved.* 1$'; {STOP}; cat /tmp/metrics; chmod -R a+rX long
        """,
    ).out
    (recording,) = (guest.share / "long").iterdir()
    closing = bpfgraph("-i", recording).stderr
    left_out = int(re.search(r"(\d+) left out", closing)[1])
    assert left_out == samples(text, "lost_calls_total", "cause")["left_out"]
    made = sum(map(int, re.findall(r"^bpfgraph_calls_total.* (\d+)$", text, re.M)))
    assert totals(closing)["calls"] + left_out == made


@pytest.mark.slow
@pytest.mark.kernels("6.12")
def test_a_hung_disk_stops_neither_the_metrics_nor_the_end(guest):
    result = run(
        guest,
        f"""
        {monitor("-T vfs_read --comm workload --errors --keep /tmp/disk")}
        # A FUSE mount that nobody serves.
        exec 5<>/dev/fuse; mount -it fuse -o fd=5,rootmode=40000,user_id=0,group_id=0 none /tmp/disk
        workload opens /tmp 1 2>/dev/null || true
        await 'errors_total.* 1$'; workload reads 6; await 'calls_total.* 7$'; {GET}/healthz
        {STOP}; exec 5>&-; umount -c /tmp/disk
        """,
    )
    assert result.out == "ok\n" and "the last recordings are not saved" in result.err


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
                $(bpftool -j map dump name call_stats | grep -o '"key":\\[' | wc -l) \
                $(awk '/RssAnon/ {{ print $2 }}' /proc/$monitor/status)
        }}
        state; python3 churn.py 1000
        await '^bpfgraph_series 1000$'; grep -c 'calls_total.*brief.* 1$' /tmp/metrics
        sleep 40; await '^bpfgraph_series 0$'; state; {STOP}
        """,
    )
    print(result.out)
    before, counted, after = ([*map(int, line.split())] for line in result.out.splitlines())
    assert counted == [1000]
    assert after[:3] == before[:3] and before[2] == 1
    assert after[3] - before[3] < 256
